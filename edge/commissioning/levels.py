"""What a technician needs to know of one frame: its level, its clipping and its focus."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.calibration.scene import Region, Scene
from edge.colour.spaces import srgb_bytes
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.imaging.frames import PixelFormat
from edge.imaging.grid import Cells
from edge.imaging.imager import Imager

PICTURE_WIDTH_PX = 960


@dataclass(frozen=True)
class Levels:
    mean: Array  # (3,) linear RGB of the belt's part of the view, as shares of full scale
    white: Array | None  # The same for the white reference
    peak: float  # The brightest channel of the brightest cells, in the view or the reference
    clipped: float  # Share of the values there that are at full scale


def levels_of(pixels: Array, pixel_format: PixelFormat, scene: Scene, imager: Imager) -> Levels:
    grid, cells = imager.reduce(pixels, pixel_format), Cells(*pixels.shape[:2])
    regions = [cells.inside(region) for region in (scene.view, scene.white) if region]
    means = [grid.mean[region].reshape(-1, 3) for region in regions]
    if not all(map(len, means)):
        raise InputError("a region under [scene] is narrower than 1/40 of the picture; widen it")
    return Levels(
        mean=means[0].mean(axis=0),
        white=means[1].mean(axis=0) if scene.white else None,
        peak=max(float(np.quantile(values.max(axis=1), 0.995)) for values in means),
        clipped=max(float(grid.clipped[region].mean()) for region in regions),
    )


def edge_width_px(linear: Array, view: Region) -> float:
    """How many pixels the strongest edges in the view take to rise."""
    (left, top), (right, bottom) = _box_px(view, linear)
    green = np.ascontiguousarray(linear[top:bottom, left:right, 1])
    # Noise would pass for a sharp edge, so it is blurred away, and that blur taken out at the end.
    sigma_px = max(1.0, max(green.shape) / 800)
    smooth = cv2.GaussianBlur(green, (0, 0), sigma_px)
    window = np.ones((2 * max(8, max(green.shape) // 40) + 1,) * 2, np.uint8)
    step = cv2.morphologyEx(smooth, cv2.MORPH_GRADIENT, window)
    steepest = cv2.dilate(np.hypot(*np.gradient(smooth)), window)
    strong = step >= 0.5 * np.quantile(step, 0.995)
    width_px = np.median(step[strong] / np.maximum(steepest[strong], 1e-6))
    return float(np.sqrt(max(width_px**2 - 2 * np.pi * sigma_px**2, 1)))


def picture_of(linear: Array, scene: Scene) -> Array:
    """For the eye, not for measuring: the scene's regions outlined, and clipping in red."""
    zoom = PICTURE_WIDTH_PX / linear.shape[1]
    small = cv2.resize(linear, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    picture = np.ascontiguousarray(srgb_bytes(small))
    picture[small.max(axis=2) > 0.99] = (255, 0, 0)
    for name, region in (("view", scene.view), ("white", scene.white), ("black", scene.black)):
        if region:
            start, end = _box_px(region, picture)
            cv2.rectangle(picture, start, end, (255, 0, 255), 2)
            corner = (start[0] + 4, start[1] + 22)
            cv2.putText(picture, name, corner, cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 0, 255), 2)
    return picture


def _box_px(region: Region, picture: Array) -> tuple[tuple[int, int], tuple[int, int]]:
    height, width = picture.shape[:2]
    left, top, right, bottom = region
    return (round(left * width), round(top * height)), (
        round(right * width),
        round(bottom * height),
    )
