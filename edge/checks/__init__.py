"""The questions that are asked of a part, their findings, and the one verdict."""
