"""What a plant says of its samples, as the scores that the station should have given them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import RidgeCV

from edge.checks.shade.comparison import Comparison, at_standard, features
from edge.checks.shade.grader import GRADE_CEILINGS, GRADE_FLOORS, Difference
from edge.colour.difference import grade_of
from edge.core.arrays import Array
from edge.core.errors import InputError

OUTLIER_MEDIANS = 6


@dataclass(frozen=True, eq=False)
class Readings:
    """A spectrophotometer's Lab, under the product's illuminant."""

    sample_lab: Array  # (n, 3); NaN where a sample was not read
    standard_lab: Array | None = None  # None: the samples share one standard, to be estimated


@dataclass(frozen=True, eq=False)
class Truth:
    low: Array  # (n,) the least and the greatest right score; equal where it was measured
    high: Array
    offset: Array  # (n, 3) the instrument's Lab less the camera's, for the standard
    error: Array  # (n, 3) the instrument's difference less the camera's; NaN where not read
    groups: Array

    def take(self, rows: Array) -> "Truth":
        return Truth(*(part[rows] for part in vars(self).values()))

    @property
    def read(self) -> Array:
        return np.asarray(np.isfinite(self.error).all(axis=1))

    @property
    def grades(self) -> Array:
        return grade_of(np.where(self.low == self.high, self.low, np.nextafter(self.low, np.inf)))

    def miss(self, scores: Array) -> Array:
        return np.asarray(np.abs(scores - np.clip(scores, self.low, self.high)))


def gather_truth(
    comparison: Comparison,
    formula: Difference,
    readings: Readings | None,
    grades: ArrayLike | None,
    scores: ArrayLike | None,
    groups: ArrayLike | None,
) -> Truth:
    count = len(comparison)
    exact = np.full(count, np.nan) if scores is None else np.asarray(scores, dtype=float)
    offset, error = np.zeros((count, 3)), np.full((count, 3), np.nan)
    if readings is not None and np.isfinite(readings.sample_lab).all(axis=1).any():
        absolute = readings.sample_lab - comparison.sample_lab
        if readings.standard_lab is None:
            offset += _estimated_offset(features(comparison), absolute)
        else:
            offset += readings.standard_lab - comparison.standard_lab
        error = absolute - offset
        measured = formula(comparison.standard_lab + offset, readings.sample_lab)
        exact = np.where(np.isnan(measured), exact, measured)

    low, high = exact.copy(), exact.copy()
    given = np.full(count, np.nan) if grades is None else np.asarray(grades, dtype=float)
    for row in np.flatnonzero(np.isnan(exact)):
        if given[row] not in range(1, len(GRADE_FLOORS) + 1):
            raise InputError(f"graded sample {row + 1} needs L, a and b, or a grade from 1 to 5")
        low[row], high[row] = GRADE_FLOORS[int(given[row]) - 1], GRADE_CEILINGS[int(given[row]) - 1]
    names = np.arange(count) if groups is None else np.asarray(groups, dtype=str)
    return Truth(low, high, offset, error, names)


def reading_weights(values: Array, error: Array) -> Array:
    """Less for a large difference, whose error is large too; next to none for a mistyped row."""
    size = 1 + np.linalg.norm(values[:, 3:6], axis=1) / 2
    surprise = np.linalg.norm(error - np.median(error, axis=0), axis=1) / size
    usual = OUTLIER_MEDIANS * np.median(surprise) + 0.05
    return np.asarray(1 / (size * np.maximum(surprise / usual, 1) ** 2))


def _estimated_offset(values: Array, absolute: Array) -> Array:
    """The camera's error, extrapolated from the samples to a difference of zero.

    A camera's absolute error is larger than a tolerance, and must never count as a difference.
    """
    read = np.isfinite(absolute).all(axis=1)
    if read.sum() < 4:
        return np.asarray(np.median(absolute[read], axis=0))
    weights = reading_weights(values[read], absolute[read]) ** 2
    line = RidgeCV(alphas=np.logspace(-3, 4, 15)).fit(values[read], absolute[read], weights)
    return np.asarray(line.predict(at_standard(values)))
