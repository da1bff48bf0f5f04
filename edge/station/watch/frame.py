"""The belt as one frame shows it."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.calibration.belt import LEAST_CELLS, least_contrast, view_belt
from edge.calibration.model import Calibration
from edge.calibration.references import Drift
from edge.calibration.view import rows_past_middle_mm, turned_upright
from edge.core.arrays import Array
from edge.core.errors import STATION_FAULT, UnmeasuredError
from edge.imaging.grid import cells_of
from edge.imaging.imager import Imager

_SURELY = 2.5  # Times the contrast at which a cell is unlike the belt
_FLARE = 2  # Cells round a thing that its light or shadow may reach


@dataclass(frozen=True, eq=False)
class BeltFrame:
    """Grids of the view, turned so that the belt moves down them."""

    light: Array  # The mean of the channels, in which a perfect white is 1
    covered: Array  # bool: unlike the belt
    surely_covered: Array
    bare: Array  # bool: belt, and clear of any part's flare
    boxes: Array  # (things, 5): left, top, width, height and area, in cells
    rows_mm: Array  # How far each row's middle lies past the picture's
    cell_mm: float
    drift: Drift

    @property
    def length_mm(self) -> float:
        return len(self.rows_mm) * self.cell_mm


def read_belt(pixels: Array, calibration: Calibration, imager: Imager) -> BeltFrame:
    """`pixels` are the first lamp's, and the calibration `shows_belt`."""
    calibration.check_shape(pixels.shape)
    scene, cells = calibration.scene, cells_of(*pixels.shape[:2])
    grid = imager.reduce(pixels, calibration.pixel_format)
    channels, drift = calibration.normalise(calibration.lamps[0], grid.mean, grid.clipped)
    if drift.fault:
        raise UnmeasuredError(STATION_FAULT, drift.fault)
    view = view_belt(calibration, channels, cells)
    light, contrast, seen = (
        np.ascontiguousarray(turned_upright(each, scene))
        for each in (cv2.transform(view.channels, np.full((1, 3), 1 / 3)), view.contrast, view.seen)
    )
    least = least_contrast(calibration)
    covered = contrast > least
    boxes = cv2.connectedComponentsWithStats(covered.view(np.uint8))[2][1:]
    # At either end of the view, a speck may be the first of something larger.
    at_end = (boxes[:, 1] == 0) | (boxes[:, 1] + boxes[:, 3] == len(covered))
    boxes, bare = boxes[at_end | (boxes[:, 4] >= LEAST_CELLS)], seen.copy()
    for left, top, width, height, _ in (boxes + [-_FLARE, -_FLARE, _FLARE, _FLARE, 0]).tolist():
        bare[max(top, 0) : top + height + _FLARE, max(left, 0) : left + width + _FLARE] = False
    return BeltFrame(
        light=light,
        covered=covered,
        surely_covered=contrast > _SURELY * least,
        bare=bare & ~covered,
        boxes=boxes,
        rows_mm=rows_past_middle_mm(scene, cells),
        cell_mm=cells.size_px * (scene.mm_per_px or 0.0),
        drift=drift,
    )
