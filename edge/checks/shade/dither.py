"""Whether noise and weave let the mean of many pixels show less than one count."""

import math

import numpy as np

from edge.checks.part import Part

_SPREAD = np.linspace(-0.15, 0.15, 24)  # Of the samples along each side, as shares of it
_ROUNDING = 0.2  # The variance of pixels that merely lie between two counts


def dither_counts(part: Part) -> float:
    """The spread of the middle channel's pixels, in the middle of the first lamp's frame."""
    pixels = part.frames[0].pixels
    corners = np.reshape(part.scene.view, (2, 2)) * pixels.shape[1::-1]
    if part.traced:
        places = np.ascontiguousarray(part.traced[0].contour_px.T)
        corners = np.array([places.min(axis=1), places.max(axis=1)])
    middle, sides = corners.mean(axis=0), corners[1] - corners[0]
    columns, rows = ((middle + np.outer(_SPREAD, sides)).T // 2 * 2).astype(np.intp)
    channels = pixels[0, 0].size
    steps = [0, 1, pixels.shape[1], pixels.shape[1] + 1] if channels == 1 else [0, 1, 2]
    firsts = (rows[:, None] * pixels.shape[1] + columns).reshape(-1) * channels
    sites = pixels.reshape(-1)[np.add.outer(steps, firsts)]
    variances = np.sort(sites.var(axis=1))
    return math.sqrt(max(variances[1] - _ROUNDING, 0))


def undithered(counts: float) -> float:
    """The share of one count's step that is left in a mean (Widrow 1956)."""
    return math.exp(-2 * (math.pi * counts) ** 2)
