"""Commands that learn, predict and match dye recipes."""
