"""What the CPU and CUDA kernels of the reduction agree on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.core.arrays import Array
from edge.imaging.grid import Cells

SLOTS = 5
"""Per cell: four sums of light (Bayer sites, or R, G, B and unused), then a clipped count."""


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
        """Sensors of more than 8 bits often saturate a little under full scale."""
        return self.full_scale - self.full_scale // 256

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
