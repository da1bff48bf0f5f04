"""Colour from a dye recipe, and a recipe from a colour."""
