"""Telling glare from a vivid stain, which also clips."""

import numpy as np

from edge.core.arrays import Array

_SATURATED = 0.85
_LEAST_HEADROOM = 0.15
_EVENNESS = 0.5  # The least of the channels' gains, as a share of the greatest
_SLACK = 0.08
_NOTICEABLE = 0.1
_MOST_TINTED = 0.3
_LEAST_CELLS = 3


def tinted(hidden: Array, cloth: Array) -> Array:
    """Which of the (n, 3) hidden cells are not the cloth's colour with white light on it.

    All false unless they are a good part of what stands out, since a glint's rim can be tinted.
    """
    added = hidden - cloth
    # Glare adds to every channel alike, or covers a share of the cell with clipped white.
    covered = added / np.maximum(1 - cloth, _LEAST_HEADROOM)
    coloured = _uneven(added, hidden) & _uneven(np.minimum(covered, 1), hidden)
    standing_out = np.abs(added).max(axis=1) > _NOTICEABLE
    enough = coloured.sum() >= max(_LEAST_CELLS, _MOST_TINTED * standing_out.sum())
    return np.asarray(coloured & enough)


def _uneven(gains: Array, hidden: Array) -> Array:
    least = np.where(hidden < _SATURATED, gains, np.inf).min(axis=1)
    return np.asarray(least < _EVENNESS * gains.max(axis=1).clip(0) - _SLACK)
