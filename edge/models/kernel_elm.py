"""The wavelet-kernel extreme learning machine's forward pass (Avci and Sert 2021, eq. 6 and 7)."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from edge.core.arrays import Array, Arrays


def wavelet_kernel(squared_distances: Array, ratio: float, width: float) -> Array:
    """The paper's cos(k d / l) exp(-d² / m), in which only k / l, the ratio, matters."""
    return np.asarray(
        np.cos(ratio * np.sqrt(squared_distances)) * np.exp(-squared_distances / width)
    )


def squared_distances(points: Array, centres: Array, centre_norms: Array) -> Array:
    """(n, m) float64. `centre_norms` holds each centre's squared length."""
    products = dot_products(points, centres).astype(float)
    return np.asarray(np.maximum(squared_norms(points)[:, None] + centre_norms - 2 * products, 0))


def dot_products(points: Array, others: Array) -> Array:
    """(n, m). One point goes without BLAS, whose threads would spin on into the next tile's run."""
    return np.asarray(
        np.einsum("ik,jk->ij", points, others) if len(points) == 1 else points @ others.T
    )


def squared_norms(points: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", points, points, dtype=float))


@dataclass(frozen=True, eq=False)
class KernelELM:
    """A kernel extreme learning machine, on features squashed so that no few rule a distance."""

    offset: Array  # (features,)
    scale: Array  # (features,)
    gain: Array  # Puts two training samples about 1 apart
    centres: Array  # (centres, features), already squashed
    weights: Array  # (centres, classes)
    bias: Array  # (classes,)
    shape: Array  # The kernel's ratio and width

    def scores(self, features: Array) -> Array:
        """(n, classes): least-squares estimates of each class's probability."""
        points = np.tanh((features - self.offset) * self.scale) * self.gain
        distances = squared_distances(points, self.centres, self._centre_norms)
        return np.asarray(wavelet_kernel(distances, *self.shape) @ self.weights + self.bias)

    @cached_property
    def _centre_norms(self) -> Array:
        return squared_norms(self.centres)

    def to_arrays(self) -> Arrays:
        return {f"elm_{item.name}": getattr(self, item.name) for item in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "KernelELM":
        return cls(*(arrays[f"elm_{item.name}"] for item in fields(cls)))
