"""The stone sorter's head, as a scikit-learn classifier."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from edge.core.arrays import Array
from training.stone.elm import MAX_CENTRES, Samples
from training.stone.tuning import GENERATIONS, POPULATION, Tuner
from training.validation.folds import stratified_folds


class WaveletKernelELM(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A kernel extreme learning machine with the kernel cos(ratio d) exp(-d² / width).

    `fit` standardises the features, and a genetic algorithm chooses `ratio_`, `width_` and
    `penalty_` on inner folds. Past `max_centres` samples, that many of them become the centres.
    """

    def __init__(
        self,
        population: int = POPULATION,
        iterations: int = GENERATIONS,
        folds: int = 10,
        max_centres: int = MAX_CENTRES,
        random_state: Any = 0,
    ) -> None:
        self.population = population
        self.iterations = iterations
        self.folds = folds
        self.max_centres = max_centres
        self.random_state = random_state

    def fit(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None
    ) -> "WaveletKernelELM":
        """Samples that share a value of `groups` stay in one inner fold."""
        features, y = validate_data(self, X, y, dtype=[np.float64, np.float32])
        check_classification_targets(y)
        check_consistent_length(y, groups)
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y holds one class; give samples of two or more")
        if self.folds < 2 or self.max_centres < 1:
            raise ValueError("folds must be 2 or more, and max_centres 1 or more")
        rows, seed = (
            np.arange(len(labels)),
            check_random_state(self.random_state).randint(2**31 - 1),
        )
        folds = stratified_folds(
            labels, rows if groups is None else np.asarray(groups), seed, self.folds
        )
        samples = Samples(features, labels, seed, self.max_centres)
        chosen = Tuner(samples, folds, seed).tune(None, self.population, self.iterations)
        self.ratio_, self.width_, self.penalty_ = chosen.ratio, chosen.width, chosen.penalty
        self.model_ = samples.fit(rows, chosen)
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores

    def predict(self, X: ArrayLike) -> Array:
        best = self._scores(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def _scores(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self.model_.scores(
            validate_data(self, X, reset=False, dtype=[np.float64, np.float32])
        )
