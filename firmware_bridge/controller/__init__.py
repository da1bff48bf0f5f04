"""The firmware, in the subset of Python that MicroPython runs."""
