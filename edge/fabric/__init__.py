"""Shade grading of plain dyed fabric."""
