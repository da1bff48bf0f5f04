"""A pattern of flat colours, taken away so that a faint stain on it shows."""

from itertools import pairwise

import cv2
import numpy as np

from edge.checks.surface.filters import middle_and_spread
from edge.core.arrays import Array

_BIN = 0.06  # Of the brightness's logarithm
_LEAST_SHARE = 0.01  # Of the samples, within a bin of a tone
_VALLEY = 0.35  # Beside the lower peak
_LEAST_SPREAD, _LEAST_BLOCKS, _MOST_GAIN = 0.002, 60, 3.0
_NEIGHBOURS = np.ones((3, 3), np.uint8)


def without_pattern(colour: Array) -> Array | None:
    """Each flat block less its own tone's colour, and weightless elsewhere. None for one tone.

    `colour` is as in Planes, and has no weight off the part.
    """
    stride = (colour.size // 20_000) | 1
    some = colour.reshape(-1, 4)[::stride]
    on_part = some[:, 3] > 0
    if not on_part.any() or len(mixed := _tones(some[on_part, 0])) < 2:
        return None
    light = cv2.extractChannel(colour, 0)
    slopes = cv2.morphologyEx(light, cv2.MORPH_GRADIENT, _NEIGHBOURS).reshape(-1)[::stride]
    tones = _tones(some[on_part & (slopes <= 2 * np.quantile(slopes[on_part], 0.3)), 0])
    if len(tones) < 2:  # A motif that is too small to be flat anywhere
        tones = [mixed[0], mixed[-1]]
    bounds = [1e-6, *np.convolve(tones, [0.5, 0.5], "valid"), np.inf]
    masks = [
        cv2.erode(cv2.inRange(light, low, high), _NEIGHBOURS, borderValue=[0])
        for low, high in pairwise(bounds)
    ]
    residual, main_spread = np.zeros_like(colour), None
    for own in sorted(masks, key=cv2.countNonZero, reverse=True):
        seen = some[own.reshape(-1)[::stride] > 0, :3].T
        if seen.size > _LEAST_BLOCKS:
            middle, spread = middle_and_spread(seen)
            spread = np.maximum(spread, _LEAST_SPREAD)
            main_spread = spread if main_spread is None else main_spread
            # A dark tone is noisier, and would set the limit for a bright one.
            gains = np.append(np.minimum(main_spread / spread, _MOST_GAIN), 1)
            scaling = np.column_stack([np.diag(gains), -gains * np.append(middle, 0)])
            cv2.copyTo(cv2.transform(colour, scaling), own, residual)
    return None if main_spread is None else residual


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
