"""What a frame is, and how its numbers relate to light."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from edge.core.arrays import Array
from edge.core.settings import Settings

BayerOrder = Literal["RGGB", "BGGR", "GRBG", "GBRG"]
Encoding = Literal["linear", "srgb"]

LAMPS = ("D65", "D50", "A")


class PixelFormat(Settings):
    bayer: BayerOrder | None = None
    mono: bool = Field(default=False, exclude_if=lambda mono: not mono)
    encoding: Encoding = "srgb"
    # None: the whole range of the array's type. 10 and 12 sit in the low bits of a uint16.
    bits: int | None = Field(default=None, ge=8, le=16)

    @property
    def is_planar(self) -> bool:
        """Whether a frame has one value for each pixel."""
        return self.mono or self.bayer is not None

    def full_scale(self, pixels: Array) -> int:
        return (1 << (self.bits or 8 * pixels.itemsize)) - 1


@dataclass(frozen=True)
class WideGamut:
    """A picture in its own primaries, with sRGB's curve. It holds colours that sRGB cannot."""

    pixels: Array
    to_srgb: Array  # (3, 3), in linear light


@dataclass(frozen=True)
class Exposure:
    """One frame: uint8 or uint16, shaped (h, w) if Bayer or mono, else (h, w, 3 or 4)."""

    pixels: Array
    position_mm: float = 0.0  # Of the belt, at the middle of the exposure.
    exif_exposure: str | None = None  # A photograph's shutter, aperture and ISO, in words.
    bits: int | None = None  # How many of a uint16's are used, where its source says so
    wide: WideGamut | None = None  # Where the conversion to sRGB has clipped `pixels`


Frames = Array | Exposure | Mapping[str, Array | Exposure]
"""One frame, or one for each lamp."""
