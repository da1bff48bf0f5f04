"""The three tuned models, as scikit-learn estimators."""
