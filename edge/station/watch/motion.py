"""Whether what the camera sees has moved as far as the encoder counted."""

import math

import cv2
import numpy as np

from edge.core.arrays import Array
from edge.station.watch.frame import BeltFrame

_ROOM_CELLS = 1.2
_ROOM_SHARE = 0.05  # A thick tile's top is nearer the camera, so it seems to move further.
_LEAST_OVERLAP = 0.25
_LEAST_LIKENESS = 0.45
_AS_LIKE = 0.8  # Of the best match: a repeating pattern has many.
_BLOCK = 4
_STRUCTURED = 2.5  # Noise gives 1.


def room_mm(frame: BeltFrame, counted_mm: float, slack_mm: float) -> float:
    return _ROOM_CELLS * frame.cell_mm + _ROOM_SHARE * abs(counted_mm) + slack_mm


def parts_agree(
    before: BeltFrame, after: BeltFrame, counted_mm: float, slack_mm: float
) -> bool | None:
    """None if no part's edge was in view to tell by."""
    shift, rows = round(counted_mm / after.cell_mm), len(after.covered)
    if not 0 <= shift < (1 - _LEAST_OVERLAP) * rows:
        return None
    then, now = slice(0, rows - shift), slice(shift, rows)
    gone = before.surely_covered[then] & ~after.covered[now]
    come = after.surely_covered[now] & ~before.covered[then]
    band = np.ones((math.ceil(room_mm(after, counted_mm, slack_mm) / after.cell_mm), 3), np.uint8)
    if cv2.erode((gone | come).view(np.uint8), band, borderValue=[0]).any():
        return False
    shared = after.surely_covered[now].any(axis=1)
    return True if shared.any() and not shared.all() else None


def cloth_travel_mm(before: BeltFrame, after: BeltFrame, counted_mm: float) -> float | None:
    """By its own unevenness. None if it has too little to tell by."""
    then, now = _unevenness(before), _unevenness(after)
    rows = len(now)
    shifts = np.arange(round((1 - _LEAST_OVERLAP) * rows))
    products = then @ now.T
    power_then, power_now = (np.cumsum((each * each).sum(axis=1)) for each in (then, now[::-1]))
    sums = np.array([products.trace(shift) for shift in shifts])
    likeness = sums / np.sqrt(power_then[rows - 1 - shifts] * power_now[rows - 1 - shifts] + 1e-20)
    expected = counted_mm / after.cell_mm
    if expected > shifts[-1] - 2 or expected < 3:
        return None
    inner = likeness[1:-1]
    peaks = np.flatnonzero((inner >= likeness[:-2]) & (inner > likeness[2:])) + 1
    peaks = peaks[
        likeness[peaks] >= max(_LEAST_LIKENESS, _AS_LIKE * likeness[peaks].max(initial=0))
    ]
    if not len(peaks):
        return None
    peak = peaks[np.abs(peaks - expected).argmin()]
    left, top, right = likeness[peak - 1 : peak + 2]
    return float((peak + (left - right) / (2 * (left - 2 * top + right))) * after.cell_mm)


def cloth_stands(before: BeltFrame, after: BeltFrame) -> bool:
    """Two frames of cloth that stands differ by noise alone, which averages away in blocks."""
    change = np.sqrt(np.maximum(after.light, 0)) - np.sqrt(np.maximum(before.light, 0))
    # A sensor's noise, and a lamp's flicker, can run along a whole row or column.
    change -= change.mean(axis=0)
    change -= change.mean(axis=1, keepdims=True)
    blocks = cv2.resize(change, None, fx=1 / _BLOCK, fy=1 / _BLOCK, interpolation=cv2.INTER_AREA)
    return bool(_BLOCK**2 * blocks.var() <= _STRUCTURED * change.var())


def _unevenness(frame: BeltFrame) -> Array:
    """The steps along the cloth, limited so that no seam or stain speaks for all of it."""
    roots = cv2.blur(np.sqrt(np.maximum(frame.light, 0)), (3, 3))
    steps = roots[2:] - roots[:-2]
    most = 3 * np.median(np.abs(steps[::3]))
    return np.asarray(np.clip(steps, -most, most))
