"""Telling a part from the belt that it lies on."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.calibration.model import Calibration
from edge.core.arrays import Array
from edge.core.compiling import compiled
from edge.core.errors import UnmeasuredError
from edge.imaging.grid import Cells

MIN_CONTRAST = 0.008
_EDGE = np.ones((5, 5), np.uint8)
_SPECK_SHARE = 0.05
NO_PART = "no part was found: the view is empty, or the part is the belt's colour"
LANES = 4
LEAST_CELLS = 9  # Of a thing on the belt. Anything smaller is dust.


@dataclass(frozen=True, eq=False)
class BeltView:
    """The belt's part of the first lamp's grid, and the things that lie on it."""

    window: tuple[slice, slice]  # In the grid
    channels: Array
    seen: Array  # bool: lit
    contrast: Array
    labels: Array  # 0 for belt, and each thing's row in `boxes`
    boxes: Array  # (1 + things, 5): left, top, width, height and area, in cells


def view_belt(calibration: Calibration, channels: Array, cells: Cells) -> BeltView:
    """`channels` are the first lamp's, and the calibration knows the belt's colour."""
    assert calibration.belt is not None
    window = cells.inside(calibration.scene.view)
    flat = calibration.responses[calibration.lamps[0]].flat[..., 1]
    seen, inside = np.broadcast_to(flat > 0, cells.shape)[window], channels[window]
    away = contrast([inside], calibration.belt[:3]) * seen
    unlike = (away > least_contrast(calibration)).view(np.uint8)
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(unlike)
    return BeltView(window, inside, seen, away, labels, boxes)


def contrast(channels: list[Array], belt: Array) -> Array:
    """Each cell's distance from the belt's colour, in roots, which are close to lightness."""
    roots = np.sqrt(np.maximum(belt, 0), dtype=np.float32).reshape(-1, 3)
    squares = np.zeros(channels[0].shape[:-1], np.float32)
    for cells, root in zip(channels, roots, strict=True):
        _add_squares(np.ascontiguousarray(cells, np.float32).reshape(-1), root, squares.reshape(-1))
    return np.asarray(np.sqrt(squares / len(belt)))


@compiled
def _add_squares(values: Array, root: Array, squares: Array) -> None:
    zero = np.float32(0)
    for at in range(len(squares)):
        red = np.sqrt(max(values[3 * at], zero)) - root[0]
        green = np.sqrt(max(values[3 * at + 1], zero)) - root[1]
        blue = np.sqrt(max(values[3 * at + 2], zero)) - root[2]
        squares[at] += red * red + green * green + blue * blue


def least_contrast(calibration: Calibration) -> float:
    """What the empty belt's own texture and noise stay under."""
    return max(MIN_CONTRAST, 1.5 * calibration.manifest.belt_scatter)


def find_part(
    channels: list[Array],
    seen: Array,
    calibration: Calibration,
    threshold: float = 0.0,
    all_of_it: bool = False,
) -> tuple[Array, Array]:
    """The cells of the part in the middle of the view: all of them, and those clear of its edge."""
    if calibration.belt is None:
        return seen, seen
    unlike = contrast(channels, calibration.belt) > max(threshold, least_contrast(calibration))
    outlines = cv2.findContours(
        (unlike & seen).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )[0]
    areas = [cv2.contourArea(outline) for outline in outlines]
    large = [o for o, a in zip(outlines, areas, strict=True) if a > _SPECK_SHARE * max(areas)]
    middle = len(unlike) // 2
    chosen = [o for o in large if o[:, 0, 1].min() <= middle <= o[:, 0, 1].max()]
    if all_of_it or (not chosen and len(large) == 1):
        chosen = large
    # Filled, so that a hole or a belt-coloured stain counts against the part.
    part = np.zeros(unlike.shape, np.uint8)
    cv2.drawContours(part, chosen, -1, 1, cv2.FILLED)
    inner = cv2.erode(part, _EDGE).view(bool) & seen
    if inner.sum() < 9:
        raise UnmeasuredError("no_part", NO_PART)
    return part.view(bool), inner
