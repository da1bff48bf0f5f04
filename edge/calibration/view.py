"""What every lamp saw of the belt, on one grid of normalised channels."""

import math
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from edge.calibration.model import Calibration
from edge.calibration.references import Drift
from edge.calibration.response import NO_DRIFT, Response
from edge.calibration.scene import Scene
from edge.core.arrays import Array, Arrays
from edge.core.errors import STATION_FAULT, UnmeasuredError
from edge.imaging.grid import Cells, cells_of
from edge.imaging.imager import LoadedFrame
from edge.imaging.subcells import read_subcells, subcells_per_side

MIN_OVERLAP = 0.25
_QUARTER_TURNS = {"down": 0, "left": 1, "up": 2, "right": 3}
_GLARE_SHARE = 0.005
# A bright shade's own threads clip one channel of a photograph, in up to most of its pixels.
_BRIGHT_THREADS_SHARE = 0.28
_BRIGHT = 0.55
_HALO_SHARE = 0.4
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True)
class View:
    """The belt under every lamp: turned so that parts move down it, and aligned to the first."""

    channels: list[Array]  # (rows, columns, 3) for each lamp
    area_px: Array
    glare: Array  # bool: clipped under some lamp
    seen: Array  # bool: lit, and not transparent
    clipped: Array  # The share of a cell's values, under the lamp that clips most
    rows_mm: Array  # See `rows_past_middle_mm`
    first_rows: list[float]  # Where it begins in each lamp's own upright view


def look(calibration: Calibration, grids: Arrays, drifts: dict[str, Drift]) -> View:
    """`grids` are a Part's. Fills `drifts` for every lamp, even when one is at fault."""
    cells = cells_of(*grids["frame_shape"].tolist())
    window = cells.inside(calibration.scene.view)

    def upright(values: Array) -> Array:
        return turned_upright(values[window], calibration.scene)

    channels, glares, faults = [], [], []
    seen = grids.get("opaque", np.ones(cells.shape, bool))
    for lamp, mean, clipped in zip(calibration.lamps, grids["mean"], grids["clipped"], strict=True):
        normalised, drift = calibration.normalise(lamp, mean, clipped)
        if drift is not NO_DRIFT:
            drifts[lamp] = drift
        if drift.fault:
            faults.append(drift.fault)
        channels.append(upright(normalised))
        glares.append(upright(_glare(mean, clipped, calibration.pixel_format.encoding == "srgb")))
        seen = seen & (calibration.responses[lamp].flat[..., 1] > 0)
    if faults:
        raise UnmeasuredError(STATION_FAULT, faults[0])

    area_px, seen = upright(cells.area_px), upright(seen)
    shifts = _shifts(grids["position_mm"], calibration.scene.mm_per_px, cells.size_px)
    start, stop = math.ceil(-min(shifts)), len(area_px) - math.ceil(max(shifts))
    if stop - start < MIN_OVERLAP * len(area_px):
        raise UnmeasuredError("too_fast", "the belt moved too far between the lamps; slow it down")
    glare, common = np.zeros_like(seen[start:stop]), seen[start:stop]
    most = np.zeros(glare.shape, np.float32)
    for index, shift in enumerate(shifts):
        whole, rest = math.floor(shift), shift % 1
        near = slice(start + whole, stop + whole)
        far, lit = slice(near.start + 1, near.stop + 1), channels[index]
        channels[index] = (
            cv2.addWeighted(lit[near], 1 - rest, lit[far], rest, 0) if rest else lit[near]
        )
        for rows in (near, far) if rest else (near,):
            glare, common = glare | glares[index][rows], common & seen[rows]
        np.maximum(most, upright(grids["clipped"][index])[near], out=most)
    rows_mm = rows_past_middle_mm(calibration.scene, cells)[start:stop]
    first_rows = [start + shift for shift in shifts]
    return View(channels, area_px[start:stop], glare, common, most, rows_mm, first_rows)


def subcell_channels(
    frame: LoadedFrame, response: Response, drift: Drift, rows: Array, columns: Array
) -> Array:
    """(cells, subcells down, subcells across, 3) for these cells of the frame's grid."""
    own, count = response.of_cells(rows, columns), subcells_per_side(frame.grid.cell_px)
    channels = own.channels(own.signal(read_subcells(frame, rows, columns)), drift)
    return channels.reshape(-1, count, count, 3)


def turned_upright(values: Array, scene: Scene) -> Array:
    """So that parts move down it."""
    turns = _QUARTER_TURNS[scene.travel]
    return np.rot90(values, turns) if turns else values


@lru_cache(maxsize=8)
def rows_past_middle_mm(scene: Scene, cells: Cells) -> Array:
    """How far the middle of each upright row of the view lies past the middle of the picture."""
    axis = 1 - scene.along
    edges_px = cells.edges_px[axis]
    places_px = ((edges_px[:-1] + edges_px[1:] - edges_px[-1]) / 2)[cells.inside(scene.view)[axis]]
    forwards = places_px if scene.travel in ("down", "right") else -places_px[::-1]
    return np.asarray(forwards * (scene.mm_per_px or 0.0))


def _shifts(position_mm: Array, mm_per_px: float | None, cell_px: int) -> list[float]:
    """How many cells the belt had moved at each lamp since the first."""
    if mm_per_px is None:
        return [0.0] * len(position_mm)
    return [float(each - position_mm[0]) / (mm_per_px * cell_px) for each in position_mm]


def _glare(mean: Array, clipped: Array, photograph: bool) -> Array:
    glare = clipped > _GLARE_SHARE
    if not glare.any():
        return glare
    if photograph:
        brightest = np.maximum(np.maximum(mean[..., 0], mean[..., 1]), mean[..., 2])
        glare &= (clipped > _BRIGHT_THREADS_SHARE) | (brightest < _BRIGHT)
    halo = cv2.dilate((clipped > _HALO_SHARE).view(np.uint8), _NEIGHBOURS)
    return np.asarray(glare | halo.view(bool))
