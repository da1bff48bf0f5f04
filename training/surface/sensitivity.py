"""The smallest flaws that are found, by painting them into good pictures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.checks.surface.detectors import detect
from edge.checks.surface.limits import Limits
from edge.core.arrays import Array
from edge.imaging.imager import Kernels
from edge.imaging.planes import COLOUR_PX, Planes

FAINT = np.log(0.8)  # A spot's contrast, and a streak's
KINDS = ("hole", "spot", "streak")

_SIZES_PX = (1, 1.5, 2, 3, 4, 6, 8, 11, 16, 22, 32, 45, 64, 90, 128)
_TRIALS = 6
_STREAK_WIDTHS = 20  # Its length, if that is over the least
_LEAST_STREAK_PX = 64


@dataclass(frozen=True, eq=False)
class Canvas:
    """Some of a good part."""

    planes: Planes
    area_px: float  # Of the whole part, which sets the limit
    hole_contrast: float


@dataclass(frozen=True)
class Smallest:
    sizes_px: dict[str, float | None]  # By kind. None: not even the largest that was tried
    held_out: bool


def smallest_found(
    canvases: Sequence[Canvas],
    limits: Limits,
    kernels: Kernels,
    rng: np.random.Generator,
    held_out: bool,
) -> Smallest:
    """A size counts if it is found at every trial, each at another place."""

    def score(canvas: Canvas, planes: Planes) -> float:
        responses = detect(planes, kernels)
        excess = limits.excess(responses.at(responses.peaks_px()), canvas.area_px)
        return float(limits.scores(excess).max())

    def always_found(kind: str, size_px: float) -> bool:
        trials = (clean[trial % len(clean)] for trial in range(_TRIALS))
        return all(score(each, _painted(each, kind, size_px, rng)) > 1 for each in trials)

    clean = [each for each in canvases if score(each, each.planes) <= 1]
    most_px = min((min(each.planes.brightness.shape) / 4 for each in clean), default=0)
    sizes = [size for size in _SIZES_PX if size <= most_px]
    found = {kind: next((s for s in sizes if always_found(kind, s)), None) for kind in KINDS}
    return Smallest(found, held_out)


def _painted(canvas: Canvas, kind: str, size_px: float, rng: np.random.Generator) -> Planes:
    planes = canvas.planes
    shape = np.array(planes.brightness.shape)
    for _ in range(100):
        middle = shape * rng.uniform(0.2, 0.8, 2)
        if planes.mask is None or planes.mask[tuple(middle.astype(int))]:
            break
    length_px = max(_STREAK_WIDTHS * size_px, _LEAST_STREAK_PX) if kind == "streak" else size_px
    reach = int(length_px / 2) + 4
    window = tuple(slice(max(int(at) - reach, 0), int(at) + reach) for at in middle)
    brightness = planes.brightness.copy()
    offsets = np.indices(brightness[window].shape).T + [each.start for each in window] - middle
    if kind == "streak":
        outside = np.abs(offsets[..., rng.integers(2)]) - size_px / 2
    else:
        outside = np.linalg.norm(offsets, axis=-1) - size_px / 2
    # As sharp as a good lens leaves it
    share: Array = cv2.GaussianBlur(np.clip(0.5 - outside.T, 0, 1), (0, 0), 0.5)
    contrast = canvas.hole_contrast if kind == "hole" else FAINT
    gain = np.ones_like(brightness)
    gain[window] += share * np.expm1(contrast)
    brightness[window] += np.log(gain[window])
    colour = None if planes.colour is None else planes.colour.copy()
    if colour is not None:
        rows, columns = colour.shape[:2]
        blocks = gain[: rows * COLOUR_PX, : columns * COLOUR_PX]
        colour[..., 0] += np.log(cv2.resize(blocks, (columns, rows), interpolation=cv2.INTER_AREA))
    return replace(planes, brightness=brightness, colour=colour)
