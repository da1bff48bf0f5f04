"""The learnt correction on top of a colour-difference formula."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np

from edge.checks.shade.comparison import (
    Comparison,
    at_standard,
    direction_features,
    features,
    paper_features,
)
from edge.colour.difference import GRADE_LIMITS, Difference
from edge.core.arrays import Array, Arrays
from edge.models.rvfl import Rvfl

__all__ = ["Comparison", "Difference", "Grader", "Method", "TaughtRegion", "paper_features"]

Method = Literal["rvfl", "paper"]

MOST_GAIN = 3.0  # No teaching makes a sample score under a third of what the formula says.
GRADE_FLOORS = np.array([0, *GRADE_LIMITS])
GRADE_CEILINGS = np.array([*GRADE_LIMITS, np.inf])
_NETWORKS = ("shift", "gain", "classes")


@dataclass(frozen=True, eq=False)
class TaughtRegion:
    """An ellipsoid round the features of the taught samples."""

    centre: Array
    whitening: Array  # To coordinates in which the ellipsoid is the unit ball

    def trust(self, values: Array) -> Array:
        """1 inside, falling to 0 at twice the radius."""
        radius = np.hypot.reduce((values - self.centre) @ self.whitening, axis=1)
        trust: Array = np.minimum(np.maximum(2 - radius, 0), 1)
        return trust


@dataclass(frozen=True, eq=False)
class Grader:
    """A sample equal to its standard scores 0; one unlike all that was taught gets the formula."""

    taught: TaughtRegion
    offset: Array  # The instrument's Lab less the camera's, for the standard
    shift: Rvfl | None = None  # From readings: the camera's error in a difference, as Lab
    gain: Rvfl | None = None  # From grades: by what share the eye sees more than the formula
    classes: Rvfl | None = None  # The paper's network: an output for each grade

    @property
    def method(self) -> Method:
        return "rvfl" if self.classes is None else "paper"

    def score(self, comparison: Comparison, formula: Difference) -> Array:
        """(n,) differences, in the units of the formula that it was fitted with."""
        values = features(comparison)
        plain, score = self._measured(comparison, values, formula)
        if self.gain is not None:
            gain = 1 + self.gain(direction_features(values, score))[:, 0]
            score = score * np.minimum(gain, MOST_GAIN)
        if self.classes is not None:
            # Of all the scores in the network's grade, the one nearest to the formula's.
            grade = self.classes(values[:, :6]).argmax(axis=1)
            score = np.clip(plain, GRADE_FLOORS[grade] * 1.001, GRADE_CEILINGS[grade])
            score = np.minimum(score, plain * MOST_GAIN)
        score = np.maximum(score, plain / MOST_GAIN)
        blended: Array = plain + self.taught.trust(values) * (score - plain)
        return blended

    def _measured(
        self, comparison: Comparison, values: Array, formula: Difference
    ) -> tuple[Array, Array]:
        """The formula on the camera's colours, and on what the instrument would have read."""
        if self.shift is None:
            plain = formula(comparison.standard_lab, comparison.sample_lab)
            return plain, plain
        count = len(values)
        errors = self.shift(np.concatenate([values, at_standard(values)]))
        # One call of the formula serves both, since its cost is nearly all overhead.
        standard, sample = np.empty((2, 2 * count, 3))
        standard[:count], standard[count:] = values[:, -3:], values[:, -3:] + self.offset
        sample[:count] = comparison.sample_lab
        sample[count:] = comparison.sample_lab + self.offset + (errors[:count] - errors[count:])
        both = formula(standard, sample)
        return both[:count], both[count:]

    def to_arrays(self) -> Arrays:
        arrays = {
            "grader_method": np.asarray(self.method),
            "grader_centre": self.taught.centre,
            "grader_whitening": self.taught.whitening,
            "grader_offset": self.offset,
        }
        for name in _NETWORKS:
            if (network := getattr(self, name)) is not None:
                arrays |= network.to_arrays(f"grader_{name}_")
        return arrays

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> "Grader":
        networks = {
            name: Rvfl.from_arrays(arrays, f"grader_{name}_")
            for name in _NETWORKS
            if f"grader_{name}_weights" in arrays
        }
        taught = TaughtRegion(arrays["grader_centre"], arrays["grader_whitening"])
        return cls(taught, arrays["grader_offset"], **networks)
