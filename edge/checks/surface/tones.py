"""A pattern of flat colours, taken away so that a faint stain on it shows."""

from itertools import pairwise

import cv2
import numpy as np

from edge.core.arrays import Array

_BIN = 0.06  # Of the brightness's logarithm
_LEAST_SHARE = 0.01  # Of the samples, within a bin of a tone
_VALLEY = 0.35  # Beside the lower peak
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def without_pattern(colour: Array) -> Array | None:
    """Each flat block less its own tone's colour, and weightless elsewhere. None for one tone.

    `colour` is as in Planes, and has no weight off the part.
    """
    stride = (colour.size // 20_000) | 1
    some = colour.reshape(-1, 4)[::stride]
    on_part = some[:, 3] > 0
    if not on_part.any() or len(_tones(some[on_part, 0])) < 2:
        return None
    light = cv2.extractChannel(colour, 0)
    slopes = cv2.morphologyEx(light, cv2.MORPH_GRADIENT, _NEIGHBOURS).reshape(-1)[::stride]
    tones = _tones(some[on_part & (slopes <= 2 * np.quantile(slopes[on_part], 0.3)), 0])
    if len(tones) < 2:  # The others were only where two meet.
        return None
    bounds = [1e-6, *np.convolve(tones, [0.5, 0.5], "valid"), np.inf]
    residual = np.zeros_like(colour)
    for low, high in pairwise(bounds):
        own = cv2.erode(cv2.inRange(light, low, high), _NEIGHBOURS, borderValue=[0])
        cv2.subtract(colour, np.array([*cv2.mean(colour, own)[:3], 0]), residual, own)
    return residual if residual[..., 3].any() else None


def _tones(light: Array) -> list[float]:
    """The peaks of its histogram that have valleys between them."""
    counts = np.bincount(((light - light.min()) / _BIN).astype(int) + 1)
    counts = np.convolve(np.append(counts, 0), [1, 1, 1], "same")
    peaks: list[int] = []
    for at in np.argsort(-counts, kind="stable")[: np.sum(counts > _LEAST_SHARE * len(light))]:
        ways = (counts[min(at, peak) : max(at, peak) + 1] for peak in peaks)
        if all(way.min() < _VALLEY * counts[at] for way in ways):
            peaks.append(at)
    return sorted(float(light.min() + (at - 0.5) * _BIN) for at in peaks)
