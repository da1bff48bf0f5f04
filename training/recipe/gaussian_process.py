"""Fit a Gaussian process: a length and a warp for each input, by marginal likelihood."""

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack
from scipy.optimize import minimize

from edge.core.arrays import Array
from edge.models.gaussian_process import GaussianProcess, distances, kernel, warp

TUNING_ROWS = 400  # More would cost their cube and barely move a few settings.
LOG_LENGTH_RANGE, BEND_RANGE, LOG_NOISE_RANGE = (-4.0, 5.0), (-3.0, 12.0), (-20.0, 3.0)


def span_of(values: Array) -> Array:
    """Of each column; 1 where it is constant."""
    span = np.ptp(values, axis=0)
    return np.where(span > 0, span, 1.0)


def fit_process(amounts: Array, targets: Array, rng: np.random.Generator) -> GaussianProcess:
    order = rng.permutation(len(amounts))
    low, span, mean = amounts.min(axis=0), span_of(amounts), targets.mean(axis=0)
    unit, centred = (amounts[order] - low) / span, targets[order] - mean
    length, bend, noise = _unpack(_tune(unit[:TUNING_ROWS], centred[:TUNING_ROWS]))
    centres = warp(unit, bend) / length
    covariance = np.empty((len(centres), len(centres)))
    for start in range(0, len(centres), 64):
        covariance[start : start + 64] = kernel(distances(centres[start : start + 64], centres))
    covariance[np.diag_indices_from(covariance)] += noise
    weights = cho_solve(cho_factor(covariance.T, overwrite_a=True), centred)
    amplitude = np.sqrt(np.abs((weights * centred).mean(axis=0)))
    return GaussianProcess(low, span, bend, length, centres, weights, mean, amplitude, noise)


def _unpack(settings: Array) -> tuple[Array, Array, Array]:
    log_length, bend = settings[:-1].reshape(2, -1)
    return np.exp(log_length), bend, np.asarray(np.exp(settings[-1]))


def _tune(unit: Array, centred: Array) -> Array:
    inputs = unit.shape[1]
    # A bend of 2 log(1/m - 1) would put the median amount m in the middle; expect half of it.
    medians = np.array([np.median(each[each > 0]) if each.any() else 0.5 for each in unit.T])
    bend = np.log(1 / medians.clip(1e-4, 0.5) - 1)
    usual = np.concatenate([np.full(inputs, 0.5 * np.log(inputs) - 1), bend, [-7.0]])
    doubt = np.repeat([1.5, 2.0, 5.0], [inputs, inputs, 1])

    def cost(settings: Array) -> tuple[float, Array]:
        value, gradient = negative_log_likelihood(settings, unit, centred)
        surprise = (settings - usual) / doubt
        return value + 0.5 * surprise @ surprise, gradient + surprise / doubt

    bounds = [LOG_LENGTH_RANGE] * inputs + [BEND_RANGE] * inputs + [LOG_NOISE_RANGE]
    best = minimize(cost, usual, jac=True, bounds=bounds, options={"ftol": 1e-5, "maxiter": 80})
    return np.asarray(best.x)


def negative_log_likelihood(settings: Array, unit: Array, centred: Array) -> tuple[float, Array]:
    """And its gradient, with each output's amplitude at its own best."""
    (length, bend, noise), (rows, outputs) = _unpack(settings), centred.shape
    points = warp(unit, bend) / length
    distance = distances(points, points)
    factor, _ = lapack.dpotrf(kernel(distance) + noise * np.eye(rows), lower=True)
    inverse, _ = lapack.dpotri(factor, lower=True)
    inverse += np.tril(inverse, -1).T
    weights = inverse @ centred
    variance = np.abs((weights * centred).mean(axis=0)) + 1e-30
    value = rows / 2 * np.log(variance).sum() + outputs * np.log(np.diag(factor)).sum()

    by_covariance = (outputs * inverse - (weights / variance) @ weights.T) / 2
    by_pair = by_covariance * (3 + distance * (3 + distance)) * np.exp(-distance) * (-2 / 15)
    by_point = by_pair.sum(axis=1)[:, None] * points - by_pair @ points
    point_by_bend = (warp(unit, bend + 1e-3) - warp(unit, bend - 1e-3)) / (2e-3 * length)
    gradient = [-(by_point * points).sum(axis=0), (by_point * point_by_bend).sum(axis=0)]
    return value, np.append(gradient, noise * np.trace(by_covariance))
