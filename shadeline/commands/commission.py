"""Commands that set a station up and check it."""
