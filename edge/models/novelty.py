"""How unlike every taught class a sample is, measured in the classes' own scatter."""

from dataclasses import dataclass, fields
from functools import cached_property

import numpy as np

from edge.core.arrays import Array, Arrays
from edge.models.kernel_elm import dot_products, squared_distances, squared_norms


@dataclass(frozen=True, eq=False)
class Novelty:
    """The test for unknown stone. It whitens as a shrinkage LDA does, but keeps every direction."""

    means: Array  # (classes, features)
    scale: Array  # (features,) the inverse of the scatter within a class
    axes: Array  # (few, features) orthonormal: the main ways in which a class varies
    damping: Array  # (few,) the share to take out along each
    limits: Array  # The largest angle and distance of a known sample

    def measures(self, features: Array) -> Array:
        """(n, 2): the angle to the nearest class, seen from the middle of all, and the distance.

        The angle finds a new type that lies between taught ones. Grades of one stone overlap, so
        there it says nothing, and the distance finds another stone.
        """
        points, means = self._whiten(features), self._whitened_means
        lengths = np.sqrt(np.outer(squared_norms(points), squared_norms(means)))
        cosines = (dot_products(points, means) / np.maximum(lengths, 1e-12)).max(axis=1)
        distances = squared_distances(points, means, squared_norms(means)).min(axis=1)
        return np.column_stack([np.arccos(np.clip(cosines, -1, 1)), np.sqrt(distances)])

    def score(self, features: Array) -> Array:
        """(n,): over 1 for an unknown sample."""
        return np.asarray((self.measures(features) / self.limits).max(axis=1))

    def _whiten(self, features: Array) -> Array:
        scaled = (features - self.means.mean(axis=0)) * self.scale
        along = dot_products(scaled, self.axes) * self.damping
        return np.asarray(scaled - dot_products(along, self.axes.T))

    @cached_property
    def _whitened_means(self) -> Array:
        return self._whiten(self.means)

    def to_arrays(self, name: str = "novelty") -> Arrays:
        return {f"{name}_{item.name}": getattr(self, item.name) for item in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, name: str = "novelty") -> "Novelty":
        return cls(*(arrays[f"{name}_{item.name}"] for item in fields(cls)))
