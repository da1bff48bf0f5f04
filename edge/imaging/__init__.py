"""Frames, and the per-pixel passes over them."""
