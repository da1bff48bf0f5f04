"""Colorimetry, with no input or output."""
