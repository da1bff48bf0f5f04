"""One grader from one set of samples, and the average of several."""

from dataclasses import replace

import numpy as np

from edge.checks.shade.comparison import Comparison, at_standard, direction_features, features
from edge.checks.shade.grader import GRADE_FLOORS, MOST_GAIN, Difference, Grader, TaughtRegion
from edge.core.arrays import Array
from edge.models.rvfl import Rvfl
from training.rvfl.classifier import Tuning, fit_classifier
from training.rvfl.correction import TrainingSet, fit_correction
from training.rvfl.truth import Truth, reading_weights

LEAST_ROWS = 4
SHIFT_NODES, GAIN_NODES = 32, 192
# Changes of a feature that are too small to mean anything: a difference's, and the standard's Lab.
DIFFERENCE_SLACK, STANDARD_SLACK = 0.05, 2.0


def teach_correction(
    comparison: Comparison, truth: Truth, formula: Difference, rng: np.random.Generator
) -> Grader:
    """Readings teach a shift of the measured difference; grades, a gain on the score after it."""
    values, read = features(comparison), truth.read
    grader = Grader(_taught_region(values), truth.offset.mean(axis=0))
    if read.sum() >= LEAST_ROWS:
        grader = replace(grader, shift=_fit_shift(values[read], truth.take(read), rng))
    if (~read).sum() >= LEAST_ROWS:
        score = grader.score(comparison, formula)
        grader = replace(grader, gain=_fit_gain(values, score, truth, rng))
    return grader


def teach_paper(
    comparison: Comparison, truth: Truth, formula: Difference, rng: np.random.Generator
) -> Grader:
    values = features(comparison)
    network, _ = fit_classifier(values[:, :6], truth.grades - 1, len(GRADE_FLOORS), Tuning(), rng)
    return Grader(_taught_region(values), np.zeros(3), classes=network)


def averaged(whole: Grader, others: list[Grader]) -> Grader:
    """Averaging takes out the luck of each one's random nodes and of its search."""
    graders = [whole, *others]
    return replace(
        whole,
        shift=_mean_network([grader.shift for grader in graders if grader.shift]),
        gain=_mean_network([grader.gain for grader in graders if grader.gain]),
    )


def _mean_network(networks: list[Rvfl]) -> Rvfl | None:
    if not networks:
        return None
    return Rvfl(
        np.hstack([network.weights for network in networks]),
        np.hstack([network.biases for network in networks]),
        np.vstack([network.readout for network in networks]) / len(networks),
        np.mean([network.links for network in networks], axis=0),
        np.mean([network.intercept for network in networks], axis=0),
        networks[0].activation,
    )


def _fit_shift(values: Array, truth: Truth, rng: np.random.Generator) -> Rvfl:
    weight = reading_weights(values, truth.error)
    examples = TrainingSet(
        values, at_standard(values), truth.error, truth.error, weight, truth.groups
    )
    return fit_correction(examples, SHIFT_NODES, 5 * _slack(values), rng)


def _fit_gain(values: Array, score: Array, truth: Truth, rng: np.random.Generator) -> Rvfl:
    inputs, divisor = direction_features(values, score), np.maximum(score, 1e-3)[:, None]
    # Holding targets to the gains that the grader allows also bounds a mistyped grade's pull.
    low = np.minimum(truth.low[:, None] / divisor, MOST_GAIN) - 1
    high = np.maximum(truth.high[:, None] / divisor, 1 / MOST_GAIN) - 1
    exact = (truth.low == truth.high)[:, None]
    low, high = np.where(exact, np.clip(low, 1 / MOST_GAIN - 1, MOST_GAIN - 1), (low, high))
    weight = divisor[:, 0] / np.sqrt(1 + score)
    examples = TrainingSet(inputs, None, low, high, weight, truth.groups)
    return fit_correction(examples, GAIN_NODES, 0.1, rng)


def _slack(values: Array) -> Array:
    return np.repeat([DIFFERENCE_SLACK, STANDARD_SLACK], [values.shape[1] - 3, 3])


def _taught_region(values: Array) -> TaughtRegion:
    """Its radius holds 99% of the samples, each measured as if it had been left out."""
    points = np.vstack([values, at_standard(values[:1])])
    centre, covariance = points.mean(axis=0), np.cov(points.T)
    covariance += np.diag(_slack(values) ** 2 + 0.01 * np.diag(covariance))
    whitening = np.linalg.cholesky(np.linalg.inv(covariance))
    squared = (((points - centre) @ whitening) ** 2).sum(axis=1)
    left_out = squared / np.maximum(1 - squared / len(points), 0.25)
    return TaughtRegion(centre, whitening / np.sqrt(max(np.quantile(left_out, 0.99), 1)))
