"""How much each place of a part stands out from the rest, by shape and at every scale."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from edge.checks.surface.filters import (
    LINES,
    SPOT,
    WHITE,
    fit_filters,
    middle_and_spread,
    robust_scatter,
)
from edge.core.arrays import Array
from edge.core.errors import UnmeasuredError
from edge.imaging.imager import Kernels
from edge.imaging.planes import Planes

# Each with how many cells it pools along its longer side
DETECTORS = {
    "dark spot": 1, "bright spot": 1, "dark line": 1, "bright line": 1, "dark streak": 4,
    "bright streak": 4, "roughness": 2, "band": 16, "colour": 1,
}  # fmt: skip
SPOTS, THIN_LINES, STREAKS, ROUGHNESS, BAND, COLOUR = slice(0, 2), slice(2, 4), slice(4, 6), 6, 7, 8
LEVELS = 8  # Each has half the last one's resolution.
LEAST_SIDE_PX = 20

_CELL_PX = (8, 4, *[2] * (LEVELS - 2))  # In the level's own pixels
_NOISE_FLOORS = np.maximum(0.004 / 2.0 ** np.arange(LEVELS), 0.0002)
_COLOUR_FLOOR = 0.001
_LEAST_PLACES = 150
_LEAK = 0.3  # Of a level's contrast, into the next level's edge
_LIT_SHARE = 0.7  # Of a coarse pixel, that must lie on the part
_SURROUND_CELLS = 41
_SUPPORT = np.ones((5, 5), np.uint8)


@dataclass(frozen=True, eq=False)
class Level:
    """One scale of a part."""

    step_px: int  # The frame's pixels in one of its own
    cell_px: int  # And in a cell
    plane: Array
    inside: Array  # uint8: the plane's pixels that show the part
    maps: Array  # (detectors, rows, columns), in units of the part's own scatter
    contrast: float

    def centres_px(self, rows: Array, columns: Array) -> Array:
        """(n, 2): x and y in the finest plane."""
        cells = np.column_stack([columns, rows])
        return np.asarray((cells + 0.5) * self.cell_px + 1.5 * self.step_px)

    def cells_at(self, points_px: Array) -> tuple[Array, Array]:
        cells = ((points_px - 1.5 * self.step_px) // self.cell_px).astype(np.intp)
        columns, rows = np.clip(cells, 0, np.array(self.maps.shape[:0:-1]) - 1).T
        return rows, columns


@dataclass(frozen=True, eq=False)
class Responses:
    """Every detector's answer to one part."""

    levels: list[Level]
    colour: Array | None  # As in Planes
    area_px: float

    @property
    def contrasts(self) -> Array:
        return np.array([level.contrast for level in self.levels])

    def at(self, points_px: Array) -> Array:
        """(n, LEVELS, detectors). It is -1 where there is no such level, or no colour."""
        values = np.full((len(points_px), LEVELS, len(DETECTORS)), -1, np.float32)
        for index, level in enumerate(self.levels):
            rows, columns = level.cells_at(points_px)
            values[:, index] = level.maps[:, rows, columns].T
        return values

    def peaks_px(self, box: tuple[float, float, float, float] = (0, 0, 1, 1)) -> Array:
        """Where each detector is highest. The box is left, top, right and bottom, as shares."""
        found = []
        for level in self.levels:
            size = np.array(level.maps.shape[:0:-1])
            left, top = (np.multiply(box[:2], size)).astype(int)
            right, bottom = np.maximum(np.multiply(box[2:], size).astype(int), (left + 1, top + 1))
            maps = level.maps[:, top:bottom, left:right]
            rows, columns = np.divmod(maps.reshape(len(maps), -1).argmax(axis=1), right - left)
            found.append(level.centres_px(rows + top, columns + left))
        return np.vstack(found)


def detect(planes: Planes, kernels: Kernels) -> Responses:
    colours, levels, leak = list(_colour_pyramid(planes)), [], 0.0
    for index, (plane, inside) in enumerate(_pyramid(planes)):
        valid = cv2.erode(inside, _SUPPORT, borderValue=[0])
        clear = cv2.erode(valid, _SUPPORT) if index else valid
        if min(plane.shape) < LEAST_SIDE_PX or cv2.countNonZero(clear) < _LEAST_PLACES:
            break
        filters, contrast, noise = fit_filters(plane, clear, _NOISE_FLOORS[index])
        # Coarse pixels at the edge average only some of the finer texture away, so it leaks in.
        if index:
            valid = cv2.addWeighted(clear, 1, valid, 1 / (1 + (leak / noise) ** 2), 0)
        cell_px, leak = _CELL_PX[index], leak / 2 + _LEAK * contrast
        energies = kernels.filter_cells(plane, valid, filters, cell_px)
        covered = _cell_shares(valid, cell_px, energies.shape[2:])
        maps = _maps(energies, covered, cell_px)
        if index and colours:
            maps[COLOUR] = _colour_map(colours[index - 1], colours[index + 1], covered, index)
        levels.append(Level(1 << index, cell_px << index, plane, inside, maps, contrast))
    if not levels:
        reason = f"the part is under {LEAST_SIDE_PX} pixels across, too small to search for flaws"
        raise UnmeasuredError("no_part", reason)
    return Responses(levels, planes.colour, cv2.countNonZero(levels[0].inside))


def _pyramid(planes: Planes) -> Iterator[tuple[Array, Array]]:
    """Each plane, and where it shows the part. The belt leaks into none of them."""
    plane, mask = planes.brightness, planes.mask
    if mask is None:
        for _ in range(LEVELS):
            yield plane, np.full(plane.shape, 255, np.uint8)
            plane = cv2.pyrDown(plane)
        return
    yield plane, mask
    plane, mask = cv2.pyrDown(plane), cv2.inRange(cv2.pyrDown(mask), 255, 255)
    yield plane, mask
    total, weight = cv2.copyTo(plane, mask), cv2.multiply(mask, 1 / 255, dtype=cv2.CV_32F)
    for _ in range(2, LEVELS):
        total, weight = cv2.pyrDown(total), cv2.pyrDown(weight)
        yield total / np.maximum(weight, 1e-6), cv2.inRange(weight, _LIT_SHARE, 2)


def _colour_pyramid(planes: Planes) -> Iterator[Array]:
    """From the blocks on, each with its weight as a fourth channel and multiplied by that."""
    if planes.colour is None or min(planes.colour.shape[:2]) < 2:
        return
    colour = planes.colour - planes.colour[len(planes.colour) // 2, planes.colour.shape[1] // 2]
    weighted = cv2.cvtColor(colour, cv2.COLOR_RGB2RGBA)
    if planes.mask is not None:
        inside = cv2.resize(planes.mask, colour.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        weighted = cv2.copyTo(weighted, cv2.erode(inside, np.ones((3, 3), np.uint8)))
    for _ in range(LEVELS + 1):
        yield weighted
        weighted = cv2.pyrDown(weighted)


def _cell_shares(valid: Array, cell_px: int, shape: tuple[int, ...]) -> Array:
    rows, columns = shape
    below, right = rows * cell_px + 2 - valid.shape[0], columns * cell_px + 2 - valid.shape[1]
    padded = cv2.copyMakeBorder(valid, 0, max(below, 0), 0, max(right, 0), cv2.BORDER_CONSTANT)
    shares = padded[2 : 2 + rows * cell_px, 2 : 2 + columns * cell_px]
    while shares.shape[0] > rows:  # Halving is far quicker than any other ratio.
        shares = cv2.resize(shares, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return np.asarray(shares * np.float32(1 / 255))


def _some_cells(covered: Array) -> Array:
    at = np.flatnonzero(covered >= 0.9 * covered.max())
    return at[:: (len(at) // 1500) | 1]


def _maps(energies: Array, covered: Array, cell_px: int) -> Array:
    some = _some_cells(covered)
    _level_out(energies, covered, some, cell_px)
    maps = np.zeros((len(DETECTORS), *covered.shape), np.float32)
    maps[COLOUR] = -1
    maps[0:2], maps[2:4] = energies[SPOT], energies[LINES].max(axis=0)
    for side in range(2):
        # A spot answers lines of every direction alike, and a streak only its own.
        lines = energies[LINES, side]
        leanings = (np.abs(_pooled(lines[at] - lines[at + 2], 4, 4)) for at in range(2))
        maps[4 + side] = 1 + np.maximum(*leanings)
    maps[6] = 1 + _pooled(energies.mean(axis=(0, 1)) - 1, 2, 2)
    np.sqrt(np.maximum(maps[:7], 0, out=maps[:7]), out=maps[:7])
    white = energies[WHITE].mean(axis=0)
    usual = white.reshape(-1)[some].mean()
    for shape in ((16, 2), (2, 16)):
        band = np.sqrt(np.maximum(usual + _pooled(white - usual, *shape), 0))
        middle, spread = middle_and_spread(band.reshape(-1)[some])
        np.maximum(
            maps[7], np.abs(band - middle) / (spread + 0.02 + covered.size**-0.5), out=maps[7]
        )
    maps[7] *= covered > 0
    return maps


def _level_out(energies: Array, covered: Array, some: Array, cell_px: int) -> None:
    """In place: to about 1, also off the part, and wherever light or focus falls away."""
    energies *= np.float32(2 / cell_px**2)
    missing = 1 - covered
    for sides in energies:
        usual = np.minimum(sides.reshape(2, -1)[:, some], 6).mean(axis=1)
        sides += usual[:, None, None] * missing
        surround = cv2.blur(np.minimum(sides[0] + sides[1], 6), (_SURROUND_CELLS,) * 2)
        sides *= np.float32(surround.reshape(-1)[some].mean() + 0.1) / (surround + 0.1)


def _pooled(values: Array, rows: int, columns: int) -> Array:
    return cv2.blur(values, (columns, rows), borderType=cv2.BORDER_CONSTANT)


def _colour_map(own: Array, surround: Array, covered: Array, level: int) -> Array:
    """How far the hue is from its surroundings', beyond what goes with its brightness."""
    surround = surround / np.maximum(surround[..., 3:], 1e-6)
    surround = cv2.pyrUp(cv2.pyrUp(surround))[: own.shape[0], : own.shape[1]]
    weight = cv2.extractChannel(own, 3)
    away = own - surround * cv2.merge([weight] * 4)
    at = np.flatnonzero(weight >= 0.9 * weight.max())
    samples = away.reshape(-1, 4)[at[:: (len(at) // 1500) | 1], :3].astype(float)
    whitening = np.linalg.inv(np.linalg.cholesky(robust_scatter(samples, _COLOUR_FLOOR, 0)))
    hues = cv2.transform(away, np.column_stack([whitening[1:], np.zeros(2)]))
    distances = cv2.magnitude(*cv2.split(hues))[1:, 1:]
    if level == 1:  # Its cells are two blocks wide.
        distances = cv2.dilate(distances, np.ones((2, 2), np.uint8), anchor=(0, 0))[::2, ::2]
    rows, columns = covered.shape
    distances = distances[:rows, :columns]
    below, right = rows - distances.shape[0], columns - distances.shape[1]
    return cv2.copyMakeBorder(distances, 0, below, 0, right, cv2.BORDER_CONSTANT)
