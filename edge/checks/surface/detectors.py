"""How much each place of a part stands out from the rest, by shape and at every scale."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from edge.checks.surface.filters import edge_weight, fit_filters
from edge.checks.surface.maps import COLOUR, DETECTORS, TONE, brightness_maps, colour_map
from edge.checks.surface.tones import without_pattern
from edge.core.arrays import Array
from edge.core.blas import single_threaded_blas
from edge.core.errors import UnmeasuredError
from edge.imaging.imager import Kernels
from edge.imaging.planes import Planes

LEVELS = 8  # Each has half the last one's resolution.
LEAST_SIDE_PX = 20

_CELL_PX = (8, 4, *[2] * (LEVELS - 2))  # In the level's own pixels
_NOISE_FLOORS = np.maximum(0.004 / 2.0 ** np.arange(LEVELS), 0.0002)
# JPEG leaves a pale cloth's hue flat, but for steps of a count or two.
_COLOUR_FLOORS = np.maximum(0.008 / 2.0 ** np.arange(LEVELS), 0.001)
_COLOUR_LEVEL = 2  # Its pixels are the colour's blocks.
_LEAST_PLACES = 150
_LIT_SHARE = 0.7  # Of a coarse pixel, that must lie on the part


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
    area_px: float
    mottle: float  # How uneven it is within its tones; 0 unless it has two or more

    @property
    def patterned(self) -> bool:
        return self.mottle > 0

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
    with single_threaded_blas():  # Its idle threads would spin on the filters' cores.
        return _detect(planes, kernels)


def _detect(planes: Planes, kernels: Kernels) -> Responses:
    begun, colour, tones = [], None, None
    for index, (plane, inside) in enumerate(_pyramid(planes)):
        valid = _shrunk(inside, plane.shape, 2)
        clear = _shrunk(inside, plane.shape, 4) if index else valid
        if min(plane.shape) < LEAST_SIDE_PX or cv2.countNonZero(clear) < _LEAST_PLACES:
            break
        if index == _COLOUR_LEVEL:
            colour = _colour_on_part(planes, plane)
            tones = without_pattern(colour)
        filters = fit_filters(plane, clear, _NOISE_FLOORS[index], tones is not None)
        if index:  # A bold pattern leaks so unevenly at the edge that no weight would do.
            weight = edge_weight(plane, valid > clear, filters) if tones is None else 0
            valid = cv2.addWeighted(clear, 1, valid, weight, 0)
        filtered = kernels.filter_cells(plane, valid, filters.weights, _CELL_PX[index])
        inside = _framed(plane.shape, 0) if inside is None else inside
        begun.append((plane, inside, filters.contrast, filtered))
    colours = {COLOUR: _halvings(None if planes.colour is None else colour), TONE: _halvings(tones)}
    levels: list[Level] = []
    mottle = 0.0
    # The coarsest first, while the finest is still being filtered
    for index, (plane, inside, contrast, filtered) in reversed(list(enumerate(begun))):
        maps, cell_px = brightness_maps(filtered()), _CELL_PX[index]
        for detector, halvings in colours.items():
            if index and halvings:
                own, surround = halvings[index - 1], halvings[index + 1]
                usual = colour_map(
                    own,
                    surround,
                    cell_px // 2,
                    _COLOUR_FLOORS[index],
                    detector == TONE,
                    maps[detector],
                )
                mottle = usual if (detector, index) == (TONE, 1) else mottle
        levels.insert(0, Level(1 << index, cell_px << index, plane, inside, maps, contrast))
    if not levels:
        reason = f"the part is under {LEAST_SIDE_PX} pixels across, too small to search for flaws"
        raise UnmeasuredError("no_part", reason)
    return Responses(levels, cv2.countNonZero(levels[0].inside), mottle)


def _pyramid(planes: Planes) -> Iterator[tuple[Array, Array | None]]:
    """Each plane, and where it shows the part. The belt leaks into none of them."""
    plane, mask = planes.brightness, planes.mask
    yield plane, mask
    if mask is None:
        for _ in range(1, LEVELS):
            yield (plane := cv2.pyrDown(plane)), None
        return
    plane, mask = cv2.pyrDown(plane), cv2.inRange(cv2.pyrDown(mask), 255, 255)
    yield plane, mask
    total, weight = cv2.copyTo(plane, mask), cv2.multiply(mask, 1 / 255, dtype=cv2.CV_32F)
    for _ in range(2, LEVELS):
        total, weight = cv2.pyrDown(total), cv2.pyrDown(weight)
        yield total / np.maximum(weight, 1e-6), cv2.inRange(weight, _LIT_SHARE, 2)


def _colour_on_part(planes: Planes, quarter: Array) -> Array:
    """With no weight off the part. A grey part's comes from its plane of that size."""
    colour = planes.colour
    if colour is None:
        colour = cv2.merge([quarter, *[np.zeros_like(quarter)] * 2, np.ones_like(quarter)])
    if planes.mask is None:
        return colour
    inside = cv2.resize(planes.mask, colour.shape[1::-1], interpolation=cv2.INTER_NEAREST)
    return cv2.copyTo(colour, cv2.erode(inside, np.ones((3, 3), np.uint8)))


def _halvings(plane: Array | None) -> list[Array]:
    planes = [] if plane is None else [plane]
    while 0 < len(planes) <= LEVELS:
        planes.append(cv2.pyrDown(planes[-1]))
    return planes


def _shrunk(mask: Array | None, shape: tuple[int, ...], by_px: int) -> Array:
    if mask is None:
        return _framed(shape, by_px)
    return cv2.erode(mask, np.ones((2 * by_px + 1,) * 2, np.uint8), borderValue=[0])


@lru_cache(maxsize=3 * LEVELS)  # Those of one size of frame
def _framed(shape: tuple[int, ...], by_px: int) -> Array:
    mask = np.zeros(shape, np.uint8)
    mask[by_px : shape[0] - by_px, by_px : shape[1] - by_px] = 255
    return mask
