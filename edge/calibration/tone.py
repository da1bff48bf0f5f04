"""What the chart's greys say of the camera's black level and tone curve."""

from dataclasses import replace

import numpy as np

from edge.calibration.fusion import fit_map
from edge.calibration.patches import GREYS
from edge.calibration.response import Response
from edge.colour.difference import ciede2000
from edge.colour.spectra import band_reflectances, reflectance_to_lab
from edge.core.arrays import Array

_POWERS = np.geomspace(0.25, 4, 113)
_WORTH_IT = 0.9


def grey_power(seen: Array, wanted: Array, with_offset: bool = True) -> float:
    """The p for which the greys are most nearly `offset + gain * reflectance ** p`."""
    misfits = [_line(seen, wanted**power, with_offset)[2] for power in _POWERS]
    return float(_POWERS[np.argmin(misfits)])


def fit_tone(
    response: Response, patches: Array, reflectances: Array, *, offset: bool, curve: bool
) -> tuple[Response, Array]:
    """The simplest tone model that the patches call for, and each one's held-out dE00 with it.

    `offset` and `curve` say what is unknown: the black level, and the camera's own processing.
    """
    truth, bands = reflectance_to_lab(reflectances), band_reflectances(reflectances)
    best, least = response, np.full(len(patches), np.inf)
    for choice in sorted({(False, False), (offset, False), (False, curve), (offset, curve)}):
        predicted = []
        whole = _fitted(response, patches[GREYS], bands[GREYS], *choice)
        for patch, kept in enumerate(~np.eye(len(patches), dtype=bool)):
            greys = kept & GREYS
            tone = (
                _fitted(response, patches[greys], bands[greys], *choice) if GREYS[patch] else whole
            )
            channels = tone.toned(patches[None])[0]
            predicted.append(channels[patch] @ fit_map(channels[kept], reflectances[kept], 0, None))
        errors = ciede2000(truth, reflectance_to_lab(predicted))
        if errors.mean() < _WORTH_IT * least.mean():
            best, least = whole, errors
    return best, least


def _fitted(response: Response, seen: Array, wanted: Array, offset: bool, curve: bool) -> Response:
    power = grey_power(seen, wanted, offset) if curve else 1.0
    black, gain, _ = _line(seen, wanted**power, offset)
    level = np.maximum(gain, 1e-9) ** (-1 / power)
    return replace(response, offset=black, exponent=np.array(1 / power), level=level)


def _line(seen: Array, ideal: Array, with_offset: bool) -> tuple[Array, Array, float]:
    """Each channel's offset and gain, and the misfit. Dark greys weigh more, as to the eye."""
    weight = 1 / np.maximum(seen - seen.min(axis=0) + 0.04 * np.ptp(seen, axis=0), 1e-9) ** 1.5
    x0, y0 = (np.average(v, axis=0, weights=weight) * with_offset for v in (ideal, seen))
    x, y = ideal - x0, seen - y0
    gain = (weight * x * y).sum(axis=0) / (weight * x * x).sum(axis=0)
    misfit = (weight * (y - gain * x) ** 2).sum(axis=0) / ((weight * y * y).sum(axis=0) + 1e-18)
    return y0 - gain * x0, gain, float(misfit.sum())
