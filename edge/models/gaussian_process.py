"""A Gaussian process over warped inputs, with one kernel for all outputs."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.core.arrays import Array

# The deviation is calibrated afterwards, so its shape from this many points is enough.
DEVIATION_POINTS = 500
_BLOCK_VALUES = 1 << 16  # Of the kernel matrix at a time: it then stays in the cache.


def warp(unit: Array, bend: Array) -> Array:
    """Keeps 0 and 1 in place. A positive bend stretches small amounts, where a dye does most."""
    bend = np.where(np.abs(bend) < 1e-6, 1e-6, bend)
    inside = unit.clip(0, 1)
    return np.asarray(np.log1p(np.expm1(bend) * inside) / bend + (unit - inside))


def distances(first: Array, second: Array) -> Array:
    squares = (first**2).sum(axis=1)[:, None] + (second**2).sum(axis=1) - 2 * first @ second.T
    return np.asarray(np.sqrt(np.maximum(squares, 0)))


def kernel(distance: Array) -> Array:
    """Matern 7/2, plus a constant that lets the mean move."""
    polynomial = 1 + distance * (1 + distance * (2 / 5 + distance / 15))
    return np.asarray(polynomial * np.exp(-distance) + 1)


@dataclass(frozen=True)
class GaussianProcess:
    low: Array  # (inputs,)
    span: Array
    bend: Array
    length: Array
    centres: Array  # (points, inputs), embedded, in random order
    weights: Array  # (points, outputs)
    mean: Array  # (outputs,)
    amplitude: Array  # (outputs,)
    noise: Array  # A variance, as a share of the amplitude's square

    def embed(self, amounts: Array) -> Array:
        return np.asarray(warp((amounts - self.low) / self.span, self.bend) / self.length)

    def predict(self, amounts: Array) -> Array:
        blocks = self._blocks(amounts, self.centres)
        parts = [kernel(distances(block, self.centres)) @ self.weights for block in blocks]
        return np.asarray(np.concatenate(parts) + self.mean)

    def deviation(self, amounts: Array) -> Array:
        """(rows, outputs): the standard deviation of a new measurement."""
        centres = self.centres[:DEVIATION_POINTS]
        explained = [
            ((kernel(distances(block, centres)) @ self._whitening) ** 2).sum(axis=1)
            for block in self._blocks(amounts, centres)
        ]
        variance = np.maximum(kernel(np.zeros(1)) - np.concatenate(explained), 0) + self.noise
        return np.asarray(np.sqrt(variance)[:, None] * self.amplitude)

    @cached_property
    def _whitening(self) -> Array:
        centres = self.centres[:DEVIATION_POINTS]
        covariance = kernel(distances(centres, centres)) + self.noise * np.eye(len(centres))
        return np.linalg.inv(np.linalg.cholesky(covariance)).T

    def _blocks(self, amounts: Array, centres: Array) -> list[Array]:
        return np.array_split(self.embed(amounts), 1 + len(amounts) * len(centres) // _BLOCK_VALUES)
