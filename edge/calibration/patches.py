"""Reading the chart's patches from frames, and showing where they were read."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.calibration.chart import patch_quads
from edge.calibration.references import mean_colour
from edge.colour.spaces import srgb_bytes, srgb_decode
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.imaging.exposures import cropped, load_exposure
from edge.imaging.frames import Exposure, PixelFormat
from edge.imaging.grid import Cells
from edge.imaging.imager import Imager

NAMES = (
    "dark skin", "light skin", "blue sky", "foliage", "blue flower", "bluish green",
    "orange", "purplish blue", "moderate red", "purple", "yellow green", "orange yellow",
    "blue", "green", "red", "yellow", "magenta", "cyan",
    "white", "neutral 8", "neutral 6.5", "neutral 5", "neutral 3.5", "black",
)  # fmt: skip
GREYS = np.arange(len(NAMES)) >= NAMES.index("white")
_PICTURE_PX = 1200


@dataclass(frozen=True)
class Patches:
    mean: Array  # (24, 3) linear light
    clipped: Array  # (24,) share
    spread: Array  # (24,) standard deviation between the parts of a patch


def patch_name(index: int) -> str:
    return f"patch {index + 1} ({NAMES[index]})"


def patch_boxes(corners: Array, shape: tuple[int, ...]) -> Array:
    """(24, 4) left, top, right, bottom: upright, inside each patch, and on whole Bayer quads."""
    if not cv2.isContourConvex(corners.astype(np.float32)):
        raise InputError(
            "the corners do not go round the chart; give dark skin, bluish green, black, white"
        )
    quads = patch_quads(corners, share=0.6).astype(np.float32)
    boxes = []
    for quad in quads:
        centre, sides = quad.mean(axis=0), np.roll(quad, 1, axis=0) - quad
        normals = sides[:, ::-1] * (1, -1)
        reach = (
            np.abs((normals * (quad - centre)).sum(axis=1)) / np.abs(normals).sum(axis=1)
        ).min()
        low, high = (2 * np.rint((centre + 0.5 + side * reach) / 2) for side in (-1, 1))
        boxes.append([*low, *np.maximum(high, low + 2)])
    found = np.array(boxes, int)
    if found.min() < 0 or (found[:, 2:] > (shape[1], shape[0])).any():
        raise InputError("the chart's corners put a patch outside the picture; check --corners")
    return found


def read_patches(chart: Exposure, form: PixelFormat, boxes: Array, imager: Imager) -> Patches:
    patches = (cropped(chart, np.s_[top:bottom, left:right]) for left, top, right, bottom in boxes)
    grids = [load_exposure(imager, patch, form).grid for patch in patches]
    ninths = [cv2.resize(grid.mean, (3, 3), interpolation=cv2.INTER_AREA) for grid in grids]
    return Patches(
        np.array([mean_colour(grid.mean) for grid in grids]),
        np.array([grid.clipped.mean() for grid in grids]),
        np.array([each.mean(axis=2).std() for each in ninths]),
    )


def under_boxes(grid: Array, boxes: Array, cells: Cells) -> Array:
    """(24, 3): the mean of a grid over each box."""
    if grid.size == 3:
        return grid.reshape(1, 3)
    rows, columns = (
        np.diff(np.clip(edges, boxes[:, [first]], boxes[:, [first + 2]]))
        for edges, first in zip(cells.edges_px, (1, 0), strict=True)
    )
    total = np.einsum("pr,rck,pc->pk", rows, grid, columns, optimize=True)
    return np.asarray(total / (rows.sum(axis=1) * columns.sum(axis=1))[:, None])


def linear_picture(pixels: Array, form: PixelFormat) -> Array:
    """Float RGB at the frame's own size, for finding and showing the chart."""
    if form.bayer:
        pixels = cv2.cvtColor(pixels, getattr(cv2, f"COLOR_Bayer{form.bayer}2RGB"))
    elif form.mono:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_GRAY2RGB)
    levels = np.arange(np.iinfo(pixels.dtype).max + 1) / form.full_scale(pixels)
    table = srgb_decode(levels) if form.encoding == "srgb" else levels
    return np.asarray(table.astype(np.float32)[pixels[..., :3]])


def draw_boxes(linear: Array, boxes: Array) -> Array:
    zoom = _PICTURE_PX / max(linear.shape[:2])
    small = cv2.resize(linear, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    picture = srgb_bytes(small / np.maximum(np.percentile(small, 99.5, axis=(0, 1)), 1e-6))
    for number, (left, top, right, bottom) in enumerate(
        np.rint(boxes * zoom).astype(int).tolist(), 1
    ):
        for ink, weight in (((0, 0, 0), 3), ((255, 255, 255), 1)):
            cv2.rectangle(picture, (left, top), (right, bottom), ink, weight)
            cv2.putText(picture, str(number), (left + 3, top + 14), 0, 0.4, ink, weight)
    return picture
