"""Telling a part from the belt that it lies on."""

import cv2
import numpy as np

from edge.calibration.model import Calibration
from edge.calibration.view import View
from edge.core.arrays import Array
from edge.core.errors import UnmeasuredError

MIN_CONTRAST = 0.008
_EDGE = np.ones((5, 5), np.uint8)
_SPECK_SHARE = 0.05


def contrast(channels: list[Array], belt: Array) -> Array:
    """Each cell's distance from the belt's colour, in roots, which are close to lightness."""
    roots = np.sqrt(np.maximum(belt, 0)).reshape(-1, 3)
    squares = np.zeros(channels[0].shape[:2], np.float32)
    for cells, root in zip(channels, roots, strict=True):
        away = cv2.transform(np.sqrt(np.maximum(cells, 0)), np.column_stack([np.eye(3), -root]))
        squares += cv2.transform(away * away, np.full((1, 3), 1 / len(belt)))
    return np.asarray(np.sqrt(squares))


def least_contrast(calibration: Calibration) -> float:
    """What the empty belt's own texture and noise stay under."""
    return max(MIN_CONTRAST, 1.5 * calibration.manifest.belt_scatter)


def find_part(view: View, calibration: Calibration, threshold: float = 0.0) -> tuple[Array, Array]:
    """The cells of the part in the middle of the view: all of them, and those clear of its edge."""
    if calibration.belt is None:
        return view.seen, view.seen
    unlike = contrast(view.channels, calibration.belt) > max(threshold, least_contrast(calibration))
    outlines = cv2.findContours(
        (unlike & view.seen).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
    )[0]
    areas = [cv2.contourArea(outline) for outline in outlines]
    large = [o for o, a in zip(outlines, areas, strict=True) if a > _SPECK_SHARE * max(areas)]
    middle = len(unlike) // 2
    chosen = [o for o in large if o[:, 0, 1].min() <= middle <= o[:, 0, 1].max()]
    if not chosen and len(large) == 1:
        chosen = large
    # Filled, so that a hole or a belt-coloured stain counts against the part.
    part = np.zeros(unlike.shape, np.uint8)
    cv2.drawContours(part, chosen, -1, 1, cv2.FILLED)
    inner = cv2.erode(part, _EDGE).view(bool) & view.seen
    if inner.sum() < 9:
        raise UnmeasuredError(
            "no_part", "no part was found: the view is empty, or the part is the belt's colour"
        )
    return part.view(bool), inner
