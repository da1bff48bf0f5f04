"""The three papers' experiments, run again."""
