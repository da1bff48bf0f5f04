"""Whether noise and weave let the mean of many pixels show less than one count."""

import math

import numpy as np

from edge.checks.part import Part

_SAMPLES = 24  # Along each side
_ROUNDING = 0.2  # The variance of pixels that merely lie between two counts


def dither_counts(part: Part) -> float:
    """The spread of the middle channel's pixels, in the middle of the first lamp's frame."""
    pixels = part.frames[0].pixels
    corners = np.reshape(part.scene.view, (2, 2)) * pixels.shape[1::-1]
    if part.traced:
        corners = np.array([part.traced[0].contour_px.min(0), part.traced[0].contour_px.max(0)])
    middle, sides = corners.mean(axis=0), corners[1] - corners[0]
    places = middle + np.outer(np.linspace(-0.15, 0.15, _SAMPLES), sides)
    columns, rows = (places.T // 2 * 2).astype(np.intp)
    if pixels.ndim == 2:
        sites = np.array([pixels[rows[:, None] + y, columns + x] for y, x in np.ndindex(2, 2)])
    else:
        sites = pixels[rows[:, None], columns, :3].T
    variances = np.sort(sites.reshape(len(sites), -1).var(axis=1))
    return math.sqrt(max(variances[1] - _ROUNDING, 0))


def undithered(counts: float) -> float:
    """The share of one count's step that is left in a mean (Widrow 1956)."""
    return math.exp(-2 * (math.pi * counts) ** 2)
