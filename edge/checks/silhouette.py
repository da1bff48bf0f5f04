"""A part's edge against the belt, traced in the frame to a quarter of a cell."""

from dataclasses import dataclass, fields

import cv2
import numpy as np

from edge.calibration.belt import LEAST_CELLS, BeltView, contrast, least_contrast
from edge.calibration.model import Calibration
from edge.calibration.references import Drift
from edge.calibration.view import subcell_channels
from edge.core.arrays import Array, Arrays, median
from edge.imaging.imager import LoadedFrame
from edge.imaging.subcells import subcells_per_side

_EDGE_SHARE = 0.45  # Of the way from the belt's colour to the part's
_EDGE_CONTRAST = 0.05  # Any more, and a dark stain or vein would be taken for belt.
# Under these the edge would be frayed: by the belt's weave, or by the noise of a subcell's pixels.
_FAINT_CONTRAST, _FAINT_CONTRAST_PX = 0.035, 0.24
_NOISE_COUNTS = 1.5
_PREFIX = "silhouette_"
_ONE, _TWO, _THREE = (np.ones((2 * reach + 1,) * 2, np.uint8) for reach in (1, 2, 3))


@dataclass(frozen=True, eq=False)
class Silhouette:
    """The outline of the part in the middle of the view, and what lies round it."""

    contour_px: Array  # (n, 2): x and y in the frame, of the outermost subcells' middles
    step_px: float  # A subcell's side
    faint: bool
    along: int  # Which of x and y runs along the belt
    mm_per_px: float  # NaN without a scale
    open_sides: int  # How many sides of the view it reaches
    open_ends: int
    beside: bool  # Something else lies level with it.
    nearest_px: float  # To whatever else is wholly in view, along the belt
    dark_area: bool  # Something too dark for the part, and unlike the belt, joins it.

    def to_arrays(self) -> Arrays:
        return {_PREFIX + name: np.asarray(value) for name, value in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Silhouette | None":
        if f"{_PREFIX}contour_px" not in arrays:
            return None
        contour_px, *others = (arrays[_PREFIX + item.name] for item in fields(cls))
        return cls(contour_px, *(each.item() for each in others))


@dataclass(frozen=True, eq=False)
class Rim:
    """The cloth just inside a part's edge, where the grid's cells are partly belt."""

    cells: tuple[Array, ...]  # The rows and columns, in the view, of those along the edge
    channels: Array  # (cells, subcells down, subcells across, 3) under the first lamp
    counted: Array  # uint8, for every subcell of the view
    usual: Array  # The colour of the part as a whole


def trace(
    view: BeltView, calibration: Calibration, frame: LoadedFrame | None, drift: Drift, cell_px: int
) -> tuple[Silhouette, Rim] | None:
    """None if nothing is in view. Without the frame, the edge is only as fine as the grid."""
    along, things = calibration.scene.along, np.flatnonzero(view.boxes[1:, 4] >= LEAST_CELLS) + 1
    if not len(things):
        return None
    starts, length = view.boxes[things, along], view.labels.shape[1 - along]
    ends = starts + view.boxes[things, 2 + along]
    off_middle = np.maximum(np.maximum(starts - length / 2, length / 2 - ends), 0)
    own = np.lexsort((-view.boxes[things, 4], off_middle))[0]
    apart = np.delete(np.maximum(starts - ends[own], starts[own] - ends), own)
    whole = np.delete((starts > 0) & (ends < length), own)

    blob = view.labels == things[own]
    inside = np.flatnonzero(blob)
    usual = float(median(view.contrast.reshape(-1)[inside[::5]]))
    threshold = max(min(_EDGE_SHARE * usual, _EDGE_CONTRAST), least_contrast(calibration))
    body = _filled((blob & (view.contrast > threshold)).view(np.uint8))[0]
    grown = cv2.dilate(body, _ONE)
    dark = cv2.erode((blob & (grown == 0)).view(np.uint8), _TWO, borderValue=[0])

    count = 1 if frame is None else subcells_per_side(cell_px)
    band = (grown > cv2.erode(body, _THREE)) & view.seen
    cells = np.nonzero(band)
    fine = _subcells(cells, view, calibration, frame, drift)
    assert calibration.belt is not None
    away = _enlarged(view.contrast, count)
    by_cell = away.reshape(len(band), count, -1, count)
    by_cell[cells[0], :, cells[1]] = contrast([fine], calibration.belt[:3])
    faint = usual < max(_FAINT_CONTRAST, _FAINT_CONTRAST_PX * count / cell_px)
    if faint and count > 1:
        away = cv2.blur(away, (3, 3))
    elif frame is not None:
        threshold = max(threshold, min(_EDGE_SHARE * usual, _count_contrast(calibration, frame)))
    near = _enlarged(grown & view.seen, count)
    mask, contour = _filled((away > threshold).view(np.uint8) & near)
    if not len(contour):
        return None

    left, top, width, height = cv2.boundingRect(contour)
    reaches = (
        (left == 0) + (left + width == mask.shape[1]),
        (top == 0) + (top + height == len(mask)),
    )
    corner = np.array([view.window[1].start, view.window[0].start]) * cell_px
    silhouette = Silhouette(
        contour_px=(corner + (contour + 0.5) * cell_px / count).astype(np.float32),
        step_px=cell_px / count,
        faint=faint,
        along=along,
        mm_per_px=calibration.scene.mm_per_px or np.nan,
        open_sides=max(int(reaches[1 - along]), int(grown[~view.seen].any())),
        open_ends=int(reaches[along]),
        beside=bool((apart < 0).any()),
        nearest_px=float(apart[whole].min(initial=length) * cell_px) if whole.any() else np.inf,
        dark_area=bool(dark.any()),
    )
    # Two subcells in, since the outermost may be belt in part, and a lens blurs the next.
    counted = cv2.erode(mask, _TWO) & _enlarged(band.view(np.uint8), count)
    colour = median(view.channels[np.unravel_index(inside[::11], blob.shape)])
    return silhouette, Rim(cells, fine, counted, colour)


def _count_contrast(calibration: Calibration, frame: LoadedFrame) -> float:
    """Of a lone pixel of belt that is a count out: much, on a black belt in eight linear bits."""
    assert calibration.belt is not None
    form, belt = calibration.pixel_format, np.maximum(calibration.belt[:3], 0)
    if form.encoding != "linear":
        return 0.0
    step = calibration.responses[calibration.lamps[0]].level / form.full_scale(frame.pixels)
    return float(np.linalg.norm(np.sqrt(belt + _NOISE_COUNTS * step) - np.sqrt(belt)))


def _subcells(
    cells: tuple[Array, ...],
    view: BeltView,
    calibration: Calibration,
    frame: LoadedFrame | None,
    drift: Drift,
) -> Array:
    """Without the frame, each cell is its own only subcell."""
    if frame is None or not len(cells[0]):
        count = 1 if frame is None else subcells_per_side(frame.grid.cell_px)
        return np.tile(view.channels[cells][:, None, None], (1, count, count, 1))
    in_grid = cells[0] + view.window[0].start, cells[1] + view.window[1].start
    return subcell_channels(frame, calibration.responses[calibration.lamps[0]], drift, *in_grid)


def _enlarged(cells: Array, count: int) -> Array:
    return cv2.resize(cells, None, fx=count, fy=count, interpolation=cv2.INTER_NEAREST)


def _filled(mask: Array) -> tuple[Array, Array]:
    """The largest shape with its holes filled, and its contour."""
    contours = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    filled = np.zeros_like(mask)
    if not contours:
        return filled, np.empty((0, 2), np.int32)
    largest = max(contours, key=cv2.contourArea)
    cv2.drawContours(filled, [largest], -1, 1, cv2.FILLED)
    return filled, largest[:, 0]
