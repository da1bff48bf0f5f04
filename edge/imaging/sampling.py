"""The second pass over a raw frame: a tile, straightened and area-sampled into an sRGB picture.

Each output pixel is the mean linear light in a box of its own size, as a coarser sensor would
see it. So the picture depends little on the camera's resolution, and Bayer needs no demosaicing.
"""

from dataclasses import dataclass, field
from functools import cache

import numpy as np

from edge.colour.spaces import srgb_bytes, srgb_decode
from edge.core.arrays import Array
from edge.imaging.frames import Encoding, PixelFormat
from edge.imaging.grid import Cells

# Fine enough for an 8-bit sRGB value to come back as itself.
ENCODE = srgb_bytes(np.linspace(0, 1, 16384))
# Where each group starts among a plan's numbers. sampling.cu has the same list.
CORNER, ACROSS, DOWN, HALF, CELL, SITES, GAIN, FLARE, BLACK, EXPONENT, MATRIX = (
    0, 2, 4, 6, 8, 9, 13, 16, 17, 20, 21,
)  # fmt: skip


@dataclass(frozen=True)
class Outline:
    """A rectangle as (x, y) vectors in pixels. The frame's own corner is (0, 0)."""

    corner: Array  # Becomes the picture's top left
    across: Array  # The short side
    down: Array  # The long side

    @classmethod
    def around(cls, centre: Array, sides_px: tuple[float, float], angle_deg: float) -> "Outline":
        """`angle_deg` is that of the first side. Turned upright, and never mirrored."""
        first, second = sides_px
        angle = np.radians(angle_deg + 90 * (first > second))
        unit = np.array([np.cos(angle), np.sin(angle)])
        unit *= 1 if unit[0] - 0.1 * unit[1] > 0 else -1
        across, down = min(sides_px) * unit, max(sides_px) * np.array([-unit[1], unit[0]])
        return cls(centre - (across + down) / 2, across, down)

    @classmethod
    def whole(cls, height: int, width: int) -> "Outline":
        return cls.around(np.array([width, height]) / 2, (width, height), 0)

    @property
    def size_px(self) -> Array:
        """The long side, then the short one."""
        return np.array([np.hypot(*self.down), np.hypot(*self.across)])


@dataclass(frozen=True, eq=False)
class Correction:
    """The map to linear sRGB: `matrix @ ((light-dark-flare) * gain * flat - black) ** exponent`."""

    # (rows, columns, 6) float32 on the frame's grid, or (1, 1, 6): dark, then flat
    cells: Array = field(default_factory=lambda: np.array([[[0, 0, 0, 1, 1, 1]]], np.float32))
    gain: Array = field(default_factory=lambda: np.ones(3))
    flare: float = 0.0
    black: Array = field(default_factory=lambda: np.zeros(3))
    exponent: float = 1.0
    matrix: Array = field(default_factory=lambda: np.eye(3))


@dataclass(frozen=True)
class Plan:
    """What the CPU and CUDA kernels agree on."""

    size_px: tuple[int, int]
    numbers: Array
    decode: Array  # Linear light for every value of the frame's type
    cells: Array


def make_plan(
    pixels: Array,
    pixel_format: PixelFormat,
    outline: Outline,
    size_px: tuple[int, int],
    correction: Correction,
) -> Plan:
    across, down = outline.across / size_px[1], outline.down / size_px[0]
    numbers = np.hstack([
        outline.corner, across, down, np.hypot(across, down) / 2, Cells(*pixels.shape[:2]).size_px,
        ["RGB".index(colour) for colour in pixel_format.bayer or "RGGB"],
        correction.gain, correction.flare, correction.black, correction.exponent,
        correction.matrix.ravel(),
    ])  # fmt: skip
    decode = decode_table(pixel_format.encoding, pixel_format.full_scale(pixels), pixels.itemsize)
    return Plan(size_px, numbers.astype(np.float32), decode, correction.cells)


@cache
def decode_table(encoding: Encoding, full_scale: int, itemsize: int) -> Array:
    levels = np.minimum(np.arange(256**itemsize) / full_scale, 1)
    return (srgb_decode(levels) if encoding == "srgb" else levels).astype(np.float32)
