"""Data sets, fitting and optimisers, for the workstation."""
