"""Cameras: one small protocol, and a driver for each kind."""
