"""The command that reproduces the papers."""
