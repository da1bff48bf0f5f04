"""Fitting the wavelet-kernel ELM, on distances that are worked out once."""

from dataclasses import dataclass

import numpy as np

from edge.core.arrays import Array
from edge.models.kernel_elm import KernelELM, squared_distances, squared_norms, wavelet_kernel

MAX_CENTRES = 1000
_LEAST_EIGENVALUE = 1e-5
_SOLVE_TOLERANCE = 1e-5
_AT_ONCE = 1000  # Rows or columns, so that the features are never copied whole


@dataclass(frozen=True)
class Hyperparameters:
    ratio: float
    width: float
    penalty: float

    def kernel(self, distances: Array) -> Array:
        """The added 1 gives each class an intercept."""
        return wavelet_kernel(distances, self.ratio, self.width) + 1


def inverse_spread(spread: Array, reference: Array) -> Array:
    """A feature that hardly varies is not blown up to the size of the rest."""
    varying = reference[reference > 0]
    return np.asarray(1 / (spread + (0.05 * np.median(varying) if len(varying) else 1)))


def class_by_class(labels: Array, rng: np.random.Generator) -> Array:
    """The rows in a random order in which the classes take turns, so any head of it holds all."""
    shuffled = rng.permutation(len(labels))
    turns = np.empty(len(labels), int)
    for label in np.unique(labels):
        own = labels[shuffled] == label
        turns[own] = np.arange(own.sum())
    return shuffled[np.argsort(turns, kind="stable")]


class Samples:
    """Labelled samples (labels count from 0) with their distances to the rows that may be centres.

    The scaling looks at every sample's features, and at no label.
    """

    def __init__(
        self, features: Array, labels: Array, seed: int = 0, max_centres: int = MAX_CENTRES
    ) -> None:
        self.labels, self.targets = labels, np.eye(labels.max() + 1)[labels]
        columns = [np.s_[at : at + _AT_ONCE] for at in range(0, features.shape[1], _AT_ONCE)]
        spread = np.concatenate([features[:, own].std(axis=0) for own in columns])
        self._offset, self._scale = features.mean(axis=0), inverse_spread(spread, spread)
        scatter = sum(self._squashed(features, own).var(axis=0).sum() for own in columns)
        self._gain = np.asarray(1 / (np.sqrt(2 * scatter) or 1), features.dtype)
        self.pool = class_by_class(labels, np.random.default_rng(seed))[:max_centres]
        self._centres = self._squashed(features[self.pool]) * self._gain
        self.distances, norms = (
            np.empty((len(labels), len(self.pool))),
            squared_norms(self._centres),
        )
        for at in range(0, len(labels), _AT_ONCE):
            points = self._squashed(features[at : at + _AT_ONCE]) * self._gain
            self.distances[at : at + _AT_ONCE] = squared_distances(points, self._centres, norms)
        # Rounding leaves these a little off zero and off symmetry, which a small penalty feels.
        own = self.distances[self.pool]
        self.distances[self.pool] = (own + own.T) / 2 * (1 - np.eye(len(own)))

    def _squashed(self, features: Array, columns: slice = slice(None)) -> Array:
        scaled = (features[:, columns] - self._offset[columns]) * self._scale[columns]
        return np.asarray(np.tanh(scaled))

    def solve(
        self, rows: Array, chosen: Hyperparameters, centres: int | None = None
    ) -> tuple[Array, Array]:
        """Fit to `rows`. Returns the centres, as places in the pool, and their weights."""
        places = np.flatnonzero(np.isin(self.pool, rows))[:centres]
        among = chosen.kernel(self.distances[np.ix_(self.pool[places], places)])
        if len(places) == len(rows):
            weights = _solve_exactly(among, self.targets[self.pool[places]], chosen.penalty)
            if weights is not None:
                return places, weights
        # Nyström's method. It leaves out the kernel's negative directions, so it always solves.
        values, vectors = np.linalg.eigh(among)
        kept = values > _LEAST_EIGENVALUE
        basis = vectors[:, kept] / np.sqrt(values[kept])
        hidden = chosen.kernel(self.distances[np.ix_(rows, places)]) @ basis
        normal = hidden.T @ hidden + chosen.penalty * np.eye(kept.sum())
        return places, basis @ np.linalg.solve(normal, hidden.T @ self.targets[rows])

    def scores(
        self, train: Array, test: Array, chosen: Hyperparameters, centres: int | None = None
    ) -> Array:
        places, weights = self.solve(train, chosen, centres)
        return np.asarray(chosen.kernel(self.distances[np.ix_(test, places)]) @ weights)

    def fit(self, rows: Array, chosen: Hyperparameters, centres: int | None = None) -> KernelELM:
        places, weights = self.solve(rows, chosen, centres)
        shape = np.array([chosen.ratio, chosen.width])
        scaling = self._offset, self._scale, self._gain
        return KernelELM(*scaling, self._centres[places], weights, weights.sum(axis=0), shape)


def _solve_exactly(kernel: Array, targets: Array, penalty: float) -> Array | None:
    """None where the wavelet kernel, which is not always positive definite, gives no sound fit."""
    system = kernel + penalty * np.eye(len(kernel))
    try:
        np.linalg.cholesky(system)
    except np.linalg.LinAlgError:
        return None
    weights = np.linalg.solve(system, targets)
    return weights if np.abs(system @ weights - targets).max() < _SOLVE_TOLERANCE else None
