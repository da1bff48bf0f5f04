"""The recipe model as a scikit-learn regressor."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data
from threadpoolctl import threadpool_limits

from edge.core.arrays import Array
from training.recipe.selection import Examples, RecipeOptions, select


class RecipeRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """Colour from amounts, as `shadeline train recipe` learns it.

    `method` is "auto", "gp", "kubelka-munk", "network" or "linear". `neurons` and `optimiser`
    are the network's. Three targets are taken as L*, a* and b*, and scored in dE00; any other
    number is scored by Euclidean distance.

    After `fit`: `method_`, the kind that was chosen, and `cv_error_`, its held-out mean error.
    """

    def __init__(
        self,
        method: str = "auto",
        neurons: int | Sequence[int] | None = None,
        optimiser: str | None = "pso-local",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.method = method
        self.neurons = neurons
        self.optimiser = optimiser
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> "RecipeRegressor":
        amounts, targets = validate_data(
            self, X, y, dtype=np.float64, multi_output=True, y_numeric=True
        )
        neurons = None if self.neurons is None else np.atleast_1d(self.neurons).tolist()
        options = RecipeOptions(self.method, neurons, self.optimiser)
        rng = np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1))
        columns = np.asarray(targets, dtype=float).reshape(len(targets), -1)
        with threadpool_limits(1):
            chosen = select(Examples(amounts, columns), options, rng)
        self.predictor_, self.method_ = chosen.predictor, chosen.method
        self.cv_error_, self._target_shape = chosen.cv_error, targets.shape[1:]
        return self

    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        amounts = validate_data(self, X, dtype=np.float64, reset=False)
        return self.predictor_.predict(amounts).reshape(len(amounts), *self._target_shape)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
