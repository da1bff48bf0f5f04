"""Sorting stone tiles by type or grade."""
