"""The three tuned models, as scikit-learn estimators."""

from training.estimators.recipe import RecipeRegressor
from training.estimators.rvfl import RVFLClassifier
from training.estimators.wavelet_elm import WaveletKernelELM

__all__ = ["RVFLClassifier", "RecipeRegressor", "WaveletKernelELM"]
