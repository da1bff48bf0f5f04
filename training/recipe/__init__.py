"""Learning colour from dye recipes."""
