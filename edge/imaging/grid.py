"""The small grid of linear light that stands for a frame."""

from dataclasses import dataclass
from typing import Protocol

from edge.arrays import Array
from edge.imaging.frames import PixelFormat

CELLS_ACROSS = 80
CLIP_LEVEL = 0.995


@dataclass(frozen=True)
class Grid:
    """Cell (r, c) covers pixels from (r, c) * cell_px; the last row and column take the rest."""

    mean: Array  # (rows, columns, 3) float32 linear RGB, 1.0 at full scale
    clipped: Array  # (rows, columns) float32 share of the cell's values at full scale
    cell_px: int


class Reducer(Protocol):
    name: str

    def reduce(self, pixels: Array, pixel_format: PixelFormat) -> Grid: ...

    def close(self) -> None: ...


def cell_size_px(height: int, width: int) -> int:
    """Even, so that a cell holds whole Bayer quads; never larger than the frame's short side."""
    pairs = max(1, -(-max(height, width) // (2 * CELLS_ACROSS)))
    return 2 * min(pairs, max(1, min(height, width) // 2))
