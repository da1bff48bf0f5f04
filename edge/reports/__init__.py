"""The report on a roll, a lot or a shift."""
