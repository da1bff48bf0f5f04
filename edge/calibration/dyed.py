"""The spectrum of dyed goods from the camera's channels, and how it changes near there.

One linear map for all colours understates differences on vivid shades. Dye adds to the logarithm of
K/S, smoothly along the spectrum; so that is the prior, and the map is fitted anew for each shade.
"""

from dataclasses import dataclass

import numpy as np

from edge.calibration.model import Calibration
from edge.calibration.noise import channel_noise
from edge.calibration.sensitivities import smooth_kernel
from edge.colour.difference import ciede2000
from edge.colour.spaces import xyz_to_lab
from edge.colour.spectra import absorption_of, body_reflectance, weights
from edge.core.arrays import Array

_SHADES = 2.0**2 * (smooth_kernel(80) + 4)  # The covariance of log K/S among all shades
_DYEINGS = 0.07**2 * (smooth_kernel(70) + 1)  # And among dyeings of one, about 1.3 dE00 apart
_STEPS = 8
_ABSOLUTE_NOISE, _BLACK_NOISE = 16, 2e-4  # A chart and a cloth agree less well than two cloths.
_PAIR_NOISE = 2  # The standard's, and the sample's
# Zones differ little from the whole, and are noisier, so the lamps are fused less boldly for them.
ZONE_CAUTION = 25
_DRAWS = np.random.default_rng(0).standard_normal((3, 200, len(_SHADES)))


@dataclass(frozen=True, eq=False)
class Spectrum:
    """An estimate of one colour's reflectance."""

    reflectance: Array
    covariance: Array


@dataclass(frozen=True, eq=False)
class Trials:
    """Random dyeings round one colour, each row one of them."""

    changes: Array  # Of reflectance
    seen: Array  # Of the channels, through a camera that the chart would also allow
    noise: Array  # Added to those


def estimate_spectrum(calibration: Calibration, channels: Array) -> Spectrum:
    """By Gauss and Newton, from the calibration's own linear map."""
    known = calibration.sensitivities
    depth = np.log(absorption_of(np.clip(channels @ calibration.maps[0], 0.005, 0.95)))
    usual = depth.mean()
    noise = _ABSOLUTE_NOISE * channel_noise(calibration, channels)
    noise += _BLACK_NOISE**2 * np.eye(len(channels))
    for _ in range(_STEPS):
        reflectance = body_reflectance(np.exp(depth))
        spectrum, slopes = (
            np.append(reflectance, 1),
            -_slope(reflectance)[:, None] * known.mean[:-1],
        )
        spread = slopes.T @ _SHADES @ slopes + known.doubt(np.outer(spectrum, spectrum)) + noise
        gain = np.linalg.solve(spread, slopes.T @ _SHADES)
        miss = channels - spectrum @ known.mean + (depth - usual) @ slopes
        depth = depth + np.clip(usual + miss @ gain - depth, -1, 1)
    reflectance = body_reflectance(np.exp(depth))
    left = (_SHADES - _SHADES @ slopes @ gain) * np.outer(*[_slope(reflectance)] * 2)
    # What is lighter than the chart's white, or darker than its black, keeps its level.
    spectrum = np.append(reflectance, 1) @ known.mean
    level = (channels.sum() - spectrum.sum()) / known.mean[:-1].sum()
    return Spectrum(reflectance + level, left)


def local_map(
    calibration: Calibration, channels: Array, reflectance: Array, caution: float = 1
) -> Array:
    """(channels, 31): from a change of channels to one of reflectance. Wiener's estimate."""
    changes, mean = _changes(reflectance), calibration.sensitivities.mean[:-1]
    doubt = calibration.sensitivities.doubt(np.pad(changes, (0, 1)))
    noise = caution * _PAIR_NOISE * channel_noise(calibration, channels)
    return np.linalg.solve(mean.T @ changes @ mean + doubt + noise, mean.T @ changes)


def trial_dyeings(calibration: Calibration, channels: Array, reflectance: Array) -> Trials:
    known, covariance = calibration.sensitivities, _changes(reflectance)
    changes = draws(covariance, 0)
    seen = changes @ known.mean[:-1] + draws(known.doubt(np.pad(covariance, (0, 1))), 1)
    return Trials(changes, seen, draws(_PAIR_NOISE * channel_noise(calibration, channels), 2))


def difference_error(
    trials: Trials, own: Array, to_spectrum: Array, table: Array
) -> tuple[float, float]:
    """The deviation of a measured difference: in dE00 by noise, and as a share of its size."""
    changes = np.array([trials.seen, trials.seen + trials.noise]) @ to_spectrum
    white = table.sum(axis=0)
    labs = xyz_to_lab((own + np.array([trials.changes, *changes])) @ table, white)
    truth, seen, noisy = ciede2000(xyz_to_lab(own @ table, white), labs)
    return float(np.std(noisy - seen)), float(np.linalg.norm(seen - truth) / np.linalg.norm(truth))


def usual_difference_error(calibration: Calibration) -> float:
    """Of a difference of 1 dE00: the median over the chart's own colours."""
    errors = []
    for channels, own in zip(calibration.chart, calibration.reflectances, strict=True):
        trials, near = (
            trial_dyeings(calibration, channels, own),
            local_map(calibration, channels, own),
        )
        errors.append(np.hypot(*difference_error(trials, own, near, weights())))
    return float(np.median(errors))


def draws(covariance: Array, stream: int = 0) -> Array:
    """The same each time, and on every machine."""
    variances, axes = np.linalg.eigh(covariance)
    root = axes * np.sqrt(variances.clip(0)) @ axes.T
    return np.asarray(_DRAWS[stream, :, : len(root)] @ root)


def _changes(reflectance: Array) -> Array:
    return np.asarray(_DYEINGS * np.outer(*[_slope(np.clip(reflectance, 0.01, 0.95))] * 2))


def _slope(reflectance: Array) -> Array:
    """How much reflectance falls as log K/S rises."""
    return np.asarray(reflectance * (1 - reflectance) / (1 + reflectance))
