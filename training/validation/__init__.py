"""Folds, and scores on samples that a model has not seen."""
