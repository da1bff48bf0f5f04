"""The small grid of linear light that stands for a frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np

from edge.core.arrays import Array, Arrays
from edge.imaging.frames import Exposure, PixelFormat

CELLS_ACROSS = 80
NO_LIGHT = 0.002  # No cloth or stone is as black as this.
SLOTS = 5  # Of a cell: four sums of light (Bayer sites, or R, G, B and unused), and a clipped count


@dataclass(frozen=True)
class Grid:
    """A frame's cell means. Cells are squares of `cell_px`, and the last ones take the rest."""

    mean: Array  # (rows, columns, 3) float32 linear RGB, 1.0 at full scale
    clipped: Array  # (rows, columns) float32 share of the cell's values at full scale
    cell_px: int
    opaque: Array | None = None  # (rows, columns) bool, for a picture with transparency


@dataclass(frozen=True)
class Cells:
    """How a frame of this size divides into cells."""

    height: int
    width: int

    @cached_property
    def size_px(self) -> int:
        """Even, so that a cell holds whole Bayer quads; never larger than the short side."""
        pairs = -(-max(self.height, self.width) // (2 * CELLS_ACROSS))
        return 2 * max(1, min(pairs, min(self.height, self.width) // 2))

    @cached_property
    def shape(self) -> tuple[int, int]:
        return max(1, self.height // self.size_px), max(1, self.width // self.size_px)

    @cached_property
    def edges_px(self) -> tuple[Array, Array]:
        """Of the rows and of the columns, from 0 to the frame's size."""
        rows, columns = (np.arange(count) * self.size_px for count in self.shape)
        return np.append(rows, self.height), np.append(columns, self.width)

    @cached_property
    def area_px(self) -> Array:
        return np.outer(*map(np.diff, self.edges_px)).astype(np.float32)

    @lru_cache(maxsize=32)  # noqa: B019  (a few small values, asked for at every frame)
    def inside(self, region: tuple[float, float, float, float]) -> tuple[slice, slice]:
        """The cells that lie wholly in a region, given as shares: left, top, right, bottom."""
        left, top, right, bottom = region
        rows, columns = self.edges_px
        return (
            _between(rows, top * self.height, bottom * self.height),
            _between(columns, left * self.width, right * self.width),
        )


cells_of = lru_cache(maxsize=8)(Cells)


def stack_grids(exposures: Sequence[Exposure], grids: Sequence[Grid], form: PixelFormat) -> Arrays:
    """Every lamp's grid, with what is known of its exposure."""
    first = exposures[0].pixels
    arrays = {
        "mean": np.stack([grid.mean for grid in grids]),
        "clipped": np.stack([grid.clipped for grid in grids]),
        "position_mm": np.array([each.position_mm for each in exposures], float),
        "exif_exposure": np.array([each.exif_exposure or "" for each in exposures]),
        "frame_shape": np.array(first.shape[:2]),
        "full_scale": np.array(form.full_scale(first)),
    }
    if opaque := [grid.opaque for grid in grids if grid.opaque is not None]:
        arrays["opaque"] = np.logical_and.reduce(opaque)
    return arrays


def _between(edges_px: Array, start_px: float, stop_px: float) -> slice:
    first = int(np.searchsorted(edges_px, start_px - 0.5))
    return slice(first, max(first, int(np.searchsorted(edges_px, stop_px + 0.5, "right")) - 1))


def clip_level_of(full_scale: int) -> int:
    """Sensors of more than 8 bits often saturate a little under full scale."""
    return full_scale - full_scale // 256


@dataclass(frozen=True)
class Layout:
    cells: Cells
    channels: int  # 1 for Bayer
    full_scale: int
    srgb: bool

    @property
    def period(self) -> int:
        """Values in a row before its colours repeat."""
        return 2 if self.channels == 1 else self.channels

    @property
    def clip_level(self) -> int:
        return clip_level_of(self.full_scale)

    @cached_property
    def used_px(self) -> tuple[int, int]:
        """An odd last row or column of a Bayer frame holds no whole quad, and is left out."""
        unit = 2 if self.channels == 1 else 1
        return self.cells.height // unit * unit, self.cells.width // unit * unit

    @cached_property
    def summed_px(self) -> Array:
        spans = (
            np.diff(np.minimum(edges, used))
            for edges, used in zip(self.cells.edges_px, self.used_px, strict=True)
        )
        return np.outer(*spans).astype(np.float32)
