"""Flat things that lie on the belt."""

from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Protocol

import cv2
import numpy as np

from edge.colour.spaces import srgb_decode
from edge.colour.spectra import WAVELENGTHS_NM, chart_reflectances
from edge.core.arrays import Array
from edge.simulator.library import srgb_response

TABLE_PX = 512  # A power of two: the renderer wraps by masking.
WAVE_STEPS = 32  # In a pixel; a power of two as well
CHART_PITCH_CELLS = 20
CHART_GAP_CELLS = 2  # On each side of a patch
CHART_CARD_REFLECTANCE = 0.028


@dataclass(frozen=True)
class Weave:
    pitch_mm: float = 0.8  # Of one over-and-under repeat
    contrast: float = 0.25  # Between a thread's crown and the mean
    unevenness: float = 0.04  # Thread to thread, and fibre to fibre
    offset: int = 0  # Where in the texture this piece was cut


PLAIN_WEAVE = Weave()


@lru_cache(maxsize=8)
def weave_table(
    pitch_mm: float, contrast: float, unevenness: float, mm_per_px: float
) -> tuple[Array, Array]:
    """A gain is `tile[t, s] + wave[t] * wave[s]`. Pixels wider than a thread average it away.

    The wave is kept finer than the pixels: rounded to them, turned cloth would show a moiré that no
    lens gives.
    """
    rng = np.random.default_rng(0)
    pitch_px = pitch_mm / mm_per_px
    repeats = max(1, round(TABLE_PX / pitch_px))
    turns = repeats * np.arange(TABLE_PX * WAVE_STEPS) / (TABLE_PX * WAVE_STEPS)
    wave = contrast**0.5 * np.sinc(1 / pitch_px) * np.cos(2 * np.pi * turns)
    thread = (np.arange(TABLE_PX) / max(1.0, pitch_px / 2)).astype(int)
    per_pixel = unevenness * min(1.0, pitch_px / 2) ** 0.5
    warp, weft = 0.5 * per_pixel * rng.standard_normal((2, TABLE_PX))[:, thread]
    fibres = per_pixel * rng.standard_normal((TABLE_PX, TABLE_PX))
    tile = np.maximum(1 + warp + weft[:, None] + fibres, 0)
    return np.asarray(tile / tile.mean(), np.float32), wave.astype(np.float32)


class Item(Protocol):
    @property
    def length_mm(self) -> float:
        """Along the belt."""

    @property
    def width_mm(self) -> float: ...

    @property
    def weave(self) -> Weave | None: ...

    def seen_by(self, response: Array) -> Array:
        """(rows, columns, 3) float32 signal for a (31, 3) response. The last row leads."""


@dataclass(frozen=True, eq=False)
class Placed:
    """An item whose leading edge crosses the middle of the picture at belt position `lead_mm`."""

    item: Item
    lead_mm: float = 0.0
    across_mm: float = 0.0  # Of its centre, to the right of the belt's
    angle_deg: float = 0.0  # About its centre, clockwise in the picture

    @property
    def centre_mm(self) -> float:
        """The belt position at which the item is in the middle of the picture."""
        return self.lead_mm + self.item.length_mm / 2


@dataclass(frozen=True, eq=False)
class Mark:
    """A sheet that lies on an item and moves with it: a stain, or in the belt's colour, a gap."""

    sheet: Item
    right_mm: float  # Of its centre, from the item's
    ahead_mm: float
    angle_deg: float = 0.0

    def on(self, placed: Placed) -> Placed:
        turn = np.exp(1j * np.radians(placed.angle_deg))
        offset = complex(self.right_mm, self.ahead_mm) * turn
        lead_mm = placed.centre_mm - offset.imag - self.sheet.length_mm / 2
        return Placed(
            self.sheet, lead_mm, placed.across_mm + offset.real, placed.angle_deg + self.angle_deg
        )


def centred(item: Item, angle_deg: float = 0.0) -> Placed:
    """In the middle of the picture at belt position zero."""
    return Placed(item, -item.length_mm / 2, angle_deg=angle_deg)


def grey(reflectance: float) -> Array:
    return np.full(len(WAVELENGTHS_NM), reflectance)


@dataclass(frozen=True, eq=False)
class Sheet:
    """One even colour."""

    reflectance: Array
    length_mm: float
    width_mm: float
    weave: Weave | None = None

    def seen_by(self, response: Array) -> Array:
        return np.asarray(self.reflectance @ response, np.float32).reshape(1, 1, 3)


@dataclass(frozen=True, eq=False)
class Film:
    """A stain that lets this share of the light through, and leaves the weave and pattern."""

    share: float
    length_mm: float
    width_mm: float
    weave: None = None

    def seen_by(self, response: Array) -> Array:
        return np.full((1, 1, 3), self.share, np.float32)


@dataclass(frozen=True, eq=False)
class Chart:
    """The 24-patch chart. `width_mm` is that of its card, which has a narrow border."""

    width_mm: float = 140.0
    reflectances: Array | None = None  # (24, 31); None: the ColorChecker's
    weave: None = None

    @property
    def length_mm(self) -> float:
        rows, columns = _chart_layout().shape
        return float(self.width_mm * rows / columns)

    @property
    def patch_area_mm(self) -> tuple[float, float]:
        """Width and length of the 6 x 4 cells, each a patch with half the gap round it."""
        pitch_mm = self.width_mm * CHART_PITCH_CELLS / _chart_layout().shape[1]
        return 6 * pitch_mm, 4 * pitch_mm

    def seen_by(self, response: Array) -> Array:
        patches = chart_reflectances() if self.reflectances is None else self.reflectances
        palette = np.vstack([patches, grey(CHART_CARD_REFLECTANCE)]) @ response
        return np.asarray(palette.astype(np.float32)[_chart_layout()])


@cache
def _chart_layout() -> Array:
    """The patch number of each cell; 24 is the card."""
    side = CHART_PITCH_CELLS - 2 * CHART_GAP_CELLS
    patch = np.pad(np.ones((side, side), int), CHART_GAP_CELLS)
    numbered = np.pad(np.kron(np.arange(1, 25).reshape(4, 6), patch), 2 * CHART_GAP_CELLS)
    return np.asarray((numbered - 1) % 25)


@dataclass(frozen=True, eq=False)
class Picture:
    """An sRGB picture, (h, w, 3) uint8 or uint16, as a tile with smooth spectra of its colours."""

    pixels: Array
    length_mm: float
    width_mm: float
    weave: None = None

    @cached_property
    def _linear(self) -> Array:
        top = np.iinfo(self.pixels.dtype).max
        return np.asarray(_decoded_levels(top)[self.pixels[..., :3]])

    def seen_by(self, response: Array) -> Array:
        return cv2.transform(self._linear, (_primary_spectra() @ response).T)


@cache
def _decoded_levels(top: int) -> Array:
    return np.asarray(srgb_decode(np.arange(top + 1) / top), np.float32)


@cache
def _primary_spectra() -> Array:
    """(3, 31) smooth reflectances that look like the sRGB primaries and sum to a perfect white."""
    past_blue, past_green = (1 / (1 + np.exp((edge - WAVELENGTHS_NM) / 8)) for edge in (490, 590))
    bands = np.stack([past_green, past_blue - past_green, 1 - past_blue])
    return np.asarray(np.linalg.solve(bands @ srgb_response(), bands))
