"""Teach the fabric grader from an instrument's readings or graders' verdicts, and check it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edge.checks.shade.comparison import Comparison, features
from edge.checks.shade.grader import Difference, Grader, Method
from edge.core.arrays import Array
from edge.core.blas import single_threaded_blas
from edge.core.errors import InputError
from training.rvfl.teaching import averaged, teach_correction, teach_paper
from training.rvfl.truth import Readings, Truth, gather_truth
from training.validation.folds import grouped_folds

__all__ = ["LEAST_SAMPLES", "GraderFit", "Readings", "fit_grader"]

LEAST_SAMPLES = 10
FOLDS = 5
LEAST_IMPROVEMENT = 1e-3  # Of the score: below this, only rounding was learnt.


@dataclass(frozen=True)
class GraderFit:
    grader: Grader | None  # None: it did not beat the formula
    formula_error: float
    grader_error: float  # On samples whose group it was not taught
    unit: str
    doubt: str | None  # Why the grader is not to be trusted, as a sentence


def fit_grader(
    comparison: Comparison,
    formula: Difference,
    *,
    readings: Readings | None = None,
    grades: ArrayLike | None = None,
    scores: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    method: Method = "rvfl",
    seed: int = 0,
) -> GraderFit:
    """Each sample needs a reading, else a score (the difference that a panel saw), else a grade.

    NaN stands for what a sample lacks. Samples of one group, such as a lot, are held out together.
    The paper's network is returned even where it loses to the formula, since it was asked for.
    """
    if len(comparison) < LEAST_SAMPLES:
        raise InputError(
            f"{len(comparison)} graded samples are too few to teach a grader and check it; "
            f"give {LEAST_SAMPLES} or more"
        )
    unmeasured = np.flatnonzero(~np.isfinite(features(comparison)).all(axis=1))
    if len(unmeasured):
        raise InputError(f"graded sample {unmeasured[0] + 1} was not measured; photograph it again")
    rng = np.random.default_rng(seed)
    teach = {"rvfl": teach_correction, "paper": teach_paper}[method]
    with single_threaded_blas():
        truth = gather_truth(comparison, formula, readings, grades, scores, groups)
        folds = grouped_folds(truth.groups, FOLDS, rng)
        held_out, partial = np.empty(len(comparison)), []
        for fold in np.unique(folds):
            rest = folds != fold
            partial.append(teach(comparison.take(rest), truth.take(rest), formula, rng))
            held_out[~rest] = partial[-1].score(comparison.take(~rest), formula)
        before = truth.miss(formula(comparison.standard_lab, comparison.sample_lab))
        after = truth.miss(held_out)
        grader, doubt = None, _doubt(before, after, truth)
        if method == "paper" or doubt is None:
            grader = averaged(teach(comparison, truth, formula, rng), partial)
    exact = np.array_equal(truth.low, truth.high)
    unit = "mean error of the score" if exact else "mean distance of the score from its grade"
    return GraderFit(grader, float(before.mean()), float(after.mean()), unit, doubt)


def _doubt(before: Array, after: Array, truth: Truth) -> str | None:
    if not _beyond_luck(before - after):
        return "The correction is no better than the formula, beyond luck."
    # Against rows out of order, ignoring the sample beats the formula, and would pass bad goods.
    blind = np.quantile([truth.low, truth.high], 0.5, method="lower")
    if not _beyond_luck(truth.miss(np.full(len(after), blind)) - after):
        return (
            "The correction is no better than one score for all; check that each row belongs to "
            "its sample, and that the table has good and bad ones."
        )
    return None


def _beyond_luck(improvement: Array) -> bool:
    """A mean improvement of more than its own standard error."""
    luck = improvement.std(ddof=1) / np.sqrt(len(improvement))
    return bool(improvement.mean() > max(luck, LEAST_IMPROVEMENT))
