"""The fabric paper's GWO-HGS-RVFL, as a scikit-learn classifier."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from edge.core.arrays import Array
from training.rvfl.classifier import Tuning, fit_classifier


class RVFLClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A random vector functional link network whose hidden layer an optimiser tunes.

    `activation` is sig, sin, hardlim, tribas, radbas or sign. `optimiser` is any of
    `training.optimisers.search.METHODS`, or None for an untuned network. `device` is "cpu", a CUDA
    device as torch names it, or "auto": CUDA where torch is already loaded and finds it.

    Fitting sets `network_`, the station's own forward pass, and `search_`, with the history.
    """

    def __init__(
        self,
        hidden: int = 80,
        optimiser: str | None = "gwo-hgs",
        population: int = 40,
        iterations: int = 60,
        random_state: int | np.random.RandomState | None = 0,
        activation: str = "sig",
        device: str = "auto",
    ) -> None:
        self.hidden = hidden
        self.optimiser = optimiser
        self.population = population
        self.iterations = iterations
        self.random_state = random_state
        self.activation = activation
        self.device = device

    def fit(self, X: ArrayLike, y: ArrayLike) -> "RVFLClassifier":
        inputs, names = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(names)
        classes, labels = np.unique(names, return_inverse=True)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        tuning = Tuning(
            self.hidden, self.activation, self.optimiser, self.population, self.iterations,
            self.device,
        )  # fmt: skip
        self.network_, self.search_ = fit_classifier(inputs, labels, len(classes), tuning, rng)
        self.classes_ = classes
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """An output for each class; with two classes, the second's lead over the first."""
        outputs = self._outputs(X)
        return outputs[:, 1] - outputs[:, 0] if len(self.classes_) == 2 else outputs

    def predict(self, X: ArrayLike) -> Array:
        winners = self._outputs(X).argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def _outputs(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self.network_(validate_data(self, X, dtype=np.float64, reset=False))
