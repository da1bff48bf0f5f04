"""The map from the lamps' channels to reflectance.

It is one lamp's 3x3 plus a regularised correction from what only the other lamps see. Noise then
shrinks the correction alone, and never the difference that one lamp would have measured.
"""

from typing import Literal

import numpy as np

from edge.calibration.model import Repeatability
from edge.colour.difference import ciede2000
from edge.colour.spectra import DAYLIGHT, Viewing, chart_reflectances, reflectance_to_lab, weights
from edge.core.arrays import Array

# A shade difference, as a share of the chart's own spread, against which noise is weighed.
_DIFFERENCE_SIZE = 0.08
_LEAST_NOISE = 5e-5
_EXTRA_NOISE = (0.0, 3e-4, 1e-3, 3e-3)
_WORTH_IT = 1.1


def fit_map(channels: Array, reflectances: Array, lamp: int, noise: Array | None) -> Array:
    """(channels, 31). `noise` is the channels' relative covariance; None gives the plain 3x3."""
    # The eye sees a given error more in a dark patch.
    weight = reflectances.mean(axis=1, keepdims=True).clip(0.01) ** -0.5
    seen, wanted = channels * weight, reflectances * weight
    own, others = np.split(np.roll(np.eye(channels.shape[1]), -3 * lamp, axis=1), [3], axis=1)
    from_own = own @ np.linalg.pinv(seen @ own)
    plain: Array = from_own @ wanted
    if noise is None:
        return plain
    unexplained = others - from_own @ seen @ others
    signal = seen.T @ seen
    normal = unexplained.T @ (signal + signal * noise / _DIFFERENCE_SIZE**2)
    correction = np.linalg.solve(
        normal @ unexplained, unexplained.T @ seen.T @ wanted - normal @ plain
    )
    return np.asarray(plain + unexplained @ correction)


def held_out_errors(channels: Array, reflectances: Array, noise: Array | None) -> Array:
    """Each patch's dE00 when the map is fitted without it."""
    predicted = [
        channels[patch] @ fit_map(channels[kept], reflectances[kept], 0, noise)
        for patch, kept in enumerate(~np.eye(len(channels), dtype=bool))
    ]
    return ciede2000(reflectance_to_lab(reflectances), reflectance_to_lab(predicted))


def choose_noise(
    channels: Array, reflectances: Array, repeatability: Repeatability | None
) -> Array | None:
    """The measured noise, or more if the chart's spectra are too inexact; None not to fuse."""
    lamps = channels.shape[1] // 3
    if repeatability is None or lamps == 1:
        return None
    together = repeatability.lamp**2 * np.kron(np.eye(lamps), np.ones((3, 3)))
    measured = max(repeatability.channel, _LEAST_NOISE)
    choices = [together + (measured**2 + extra**2) * np.eye(3 * lamps) for extra in _EXTRA_NOISE]
    errors = np.array([held_out_errors(channels, reflectances, noise).mean() for noise in choices])
    best = int(np.argmax(errors <= _WORTH_IT * errors.min()))
    plain = held_out_errors(channels, reflectances, None).mean()
    return choices[best] if errors[best] < plain else None


def measure_repeatability(
    repeats: Array, source: Literal["swatch", "chart"]
) -> Repeatability | None:
    """From (repeats, colours, channels). None if they are too few, or copies of one shot."""
    count, lamps = len(repeats), repeats.shape[-1] // 3
    if count < 2:
        return None
    shares = (repeats / repeats.mean(axis=0) - 1).reshape(-1, lamps, 3) * np.sqrt(
        count / (count - 1)
    )
    channel = shares.var(axis=2, ddof=1).mean()
    # A change that all the lamps share is the cloth's own, and does fusion no harm.
    lamp = shares.mean(axis=2).var(axis=1, ddof=1).mean() if lamps > 1 else 0.0
    if channel + lamp < 1e-14:
        return None
    together = shares.mean(axis=1)
    own = (shares - together[:, None]).reshape(-1, 3)
    apart = own.T @ own / len(shares) / max(lamps - 1, 1)
    return Repeatability(
        source=source,
        channel=channel**0.5,
        lamp=max(lamp - channel / 3, 0) ** 0.5,
        apart=apart.tolist(),
        shared=(together.T @ together / len(shares)).tolist(),
    )


def smoothest_spectra(xyz: Array, viewing: Viewing = DAYLIGHT) -> Array:
    """For each XYZ, the spectrum most like the chart's that has exactly that colour."""
    chart = chart_reflectances()
    return np.asarray(xyz @ fit_map(chart @ weights(viewing), chart, 0, None))
