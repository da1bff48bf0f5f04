"""The three tuned models, as scikit-learn estimators."""

from training.estimators.rvfl import RVFLClassifier

__all__ = ["RVFLClassifier"]
