"""The pixels of a part that are searched for flaws."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.calibration.belt import NO_PART
from edge.checks.part import Part
from edge.core.arrays import Array
from edge.core.errors import UnmeasuredError
from edge.imaging.grid import cells_of
from edge.imaging.planes import Planes, read_planes

USUAL_HOLE = -1.6  # Its contrast where what lies behind is not known: a fifth of the light

_EDGE_STEPS = 1.5  # Of a silhouette: the outermost may be belt, and a lens blurs the next.
_NEIGHBOUR_MM = 8.0  # Of the next length of cloth, so that a flaw on the join is seen whole
_LUMA = np.array([0.25, 0.5, 0.25])


@dataclass(frozen=True, eq=False)
class Window:
    """A box of the first lamp's frame, round the part."""

    planes: Planes
    corner_px: Array  # Its x and y in the frame
    own_px: Array  # Left, top, right and bottom in the window, without a neighbour's cloth
    hole_contrast: float  # Of the belt against the part, as a logarithm


def window_of(part: Part) -> Window:
    corner, size, mask = _on_belt(part) if part.on_belt else _in_view(part)
    own = np.array([0.0, 0.0, *size])
    if span := _own_length_px(part):
        along = part.scene.along
        own[along::2] = np.clip(span - corner[along], 0, size[along])
    (left, top), (width, height) = corner, size
    box = slice(top, top + height), slice(left, left + width)
    planes = planes_of(part, part.unclipped, box, mask)
    return Window(planes, corner, own, _hole_contrast(part))


def planes_of(part: Part, pixels: Array, box: tuple[slice, slice], mask: Array | None) -> Planes:
    """Of pixels that are like the part's first frame."""
    calibration, helpers = part.calibration, part.frames[0].kernels.helpers
    black = float(calibration.responses[calibration.lamps[0]].dark.mean()) if calibration else 0.0
    return Planes(*read_planes(pixels, part.pixel_format, box, black, helpers), mask)


def _on_belt(part: Part) -> tuple[Array, Array, Array]:
    if part.traced is None:
        raise UnmeasuredError("no_part", NO_PART)
    edge = part.traced[0]
    low, high = edge.contour_px.min(axis=0), edge.contour_px.max(axis=0)
    if span := _own_length_px(part):
        reach_px = _NEIGHBOUR_MM / edge.mm_per_px
        low[edge.along] = max(low[edge.along], span[0] - reach_px)
        high[edge.along] = min(high[edge.along], span[1] + reach_px)
    corner = low.astype(int) // 2 * 2
    size = high.astype(int) - corner
    if size.min() < 2:
        raise UnmeasuredError("no_part", "there is nothing on this length of the belt")
    mask = np.zeros(size[::-1], np.uint8)
    polygon = [cv2.approxPolyDP(edge.contour_px - corner.astype(np.float32), 1, True).astype("i4")]
    cv2.fillPoly(mask, polygon, 255)
    cv2.polylines(mask, polygon, True, 0, 2 * round(_EDGE_STEPS * edge.step_px + 1) + 1)
    return corner, size, mask


def _in_view(part: Part) -> tuple[Array, Array, Array | None]:
    """With no belt to tell its edge by, all that is lit and opaque."""
    pixels, calibration = part.frames[0].pixels, part.calibration
    shape = np.array(pixels.shape[1::-1])
    low, high = np.reshape(part.scene.view, (2, 2)) * shape
    corner = np.ceil(low / 2).astype(int) * 2
    size, mask = high.astype(int) - corner, None
    if part.frames[0].grid.opaque is not None:
        mask = (pixels[..., 3] == np.iinfo(pixels.dtype).max) * np.uint8(255)
    flat = calibration.responses[calibration.lamps[0]].flat if calibration else np.ones((1, 1, 3))
    if not flat.all():
        rows, columns = map(np.diff, cells_of(*pixels.shape[:2]).edges_px)
        lit = np.repeat(np.repeat(flat[..., 1] > 0, rows, axis=0), columns, axis=1)
        mask = lit * (np.uint8(255) if mask is None else mask)
    if mask is not None:
        mask = mask[corner[1] : corner[1] + size[1], corner[0] : corner[0] + size[0]]
        mask = cv2.erode(mask, np.ones((5, 5), np.uint8))
    return corner, size, mask


def _own_length_px(part: Part) -> tuple[float, float] | None:
    """Where a length of continuous cloth begins and ends in the frame."""
    scene, sensed = part.scene, part.sensed
    if sensed is None or not sensed.continuous or scene.mm_per_px is None:
        return None
    ahead_mm = sensed.middle_mm if scene.travel in ("down", "right") else -sensed.middle_mm
    middle_px = part.frames[0].pixels.shape[1 - scene.along] / 2 + ahead_mm / scene.mm_per_px
    half_px = sensed.length_mm / 2 / scene.mm_per_px
    return middle_px - half_px, middle_px + half_px


def _hole_contrast(part: Part) -> float:
    if part.traced is None or part.calibration is None or part.calibration.belt is None:
        return USUAL_HOLE
    belt, usual = (
        max(each @ _LUMA, 0.003) for each in (part.calibration.belt[:3], part.traced[1].usual)
    )
    return float(np.clip(np.log(belt / usual), USUAL_HOLE, -USUAL_HOLE))
