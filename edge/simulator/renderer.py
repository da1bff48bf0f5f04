"""Raw frames from physics: reflectance x lamp x sensitivity, through a lens, onto a sensor."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from edge.colour.spaces import srgb_encode
from edge.colour.spectra import WAVELENGTHS_NM
from edge.core.arrays import Array
from edge.imaging.frames import Exposure
from edge.simulator import raster
from edge.simulator.items import TABLE_PX, Film, Item, Placed, Sheet, Weave, grey, weave_table
from edge.simulator.optics import (
    AS_CALIBRATED,
    BLACK_REFERENCE,
    RAIL_SHARE,
    WHITE_REFERENCE,
    Conditions,
    Optics,
)

BAND_VALUES = 1 << 17
NOISE_POOL = 1 << 20
BELT_WEAVE = Weave(pitch_mm=3.0, contrast=0.1, unevenness=0.03)
LINT_REFLECTANCE = np.linspace(0.2, 0.4, len(WAVELENGTHS_NM))
DRIFT_BY_WAVELENGTH = np.linspace(0.7, 1.3, len(WAVELENGTHS_NM))
NO_WEAVE = np.ones((1, 1), np.float32), np.zeros(1, np.float32)


@dataclass(frozen=True)
class _Layer:
    texture: Array
    to_item: Array
    weave: tuple[Array, Array]
    to_weave: Array
    translucent: bool


class Renderer:
    """The same optics, seed and calls give the same frames. Use it from one thread at a time."""

    def __init__(self, optics: Optics | None = None, seed: int = 0) -> None:
        self.optics = optics = optics or Optics()
        self._rng = np.random.default_rng(seed)
        bayer = "GGGG" if optics.pixel_format.mono else optics.pixel_format.bayer
        self._planes = 1 if bayer else 3
        self._channels = np.array(["RGB".index(c) for c in bayer or "RRRR"], np.uint64).reshape(
            2, 2
        )
        self._falloff = {lamp: self._falloff_of(index) for index, lamp in enumerate(optics.lamps)}
        # The pixels' gains belong to the sensor, so they are the same for every seed.
        sensor_rng = np.random.default_rng(0)
        row_values = optics.width_px * self._planes
        self._normals = sensor_rng.standard_normal(NOISE_POOL + row_values, np.float32)
        self._normals -= self._normals.mean()
        self._pattern_starts = sensor_rng.integers(NOISE_POOL, size=optics.height_px)
        self._top = (1 << (optics.pixel_format.bits or 8)) - 1
        self._dtype = np.uint8 if self._top == 255 else np.uint16
        self._tone_curve = None
        if optics.pixel_format.encoding == "srgb":
            levels = srgb_encode(np.linspace(0, 1, 1 << 16))
            self._tone_curve = np.rint(levels * self._top).astype(self._dtype)

    def expose(
        self,
        items: Iterable[Placed],
        lamp: str | None,
        position_mm: float = 0.0,
        conditions: Conditions = AS_CALIBRATED,
    ) -> Exposure:
        """One frame with the belt at `position_mm`. Later items lie on top; no lamp is the dark."""
        lit = conditions.miswired.get(lamp, lamp) if lamp else None
        if lit not in self.optics.lamps or lit is None or lit in conditions.dead:
            lit, output = next(iter(self.optics.lamps)), 0.0
        else:
            output = 1 + self.optics.flicker * self._rng.standard_normal()
        drifted = np.maximum(1 + conditions.drift * DRIFT_BY_WAVELENGTH, 0)
        on_strips = self.optics.response(lit, conditions.shift_nm) * (output * drifted)[:, None]
        response = on_strips * (1 + conditions.stray)
        layers = [self._belt(response, position_mm)]
        for placed in items:
            reach_mm = math.hypot(placed.item.length_mm, placed.item.width_mm)
            ahead_mm = position_mm - placed.centre_mm
            if 2 * abs(ahead_mm) < reach_mm + self.optics.view_length_mm:
                where = (placed.across_mm, ahead_mm, placed.angle_deg)
                layers.append(self._layer(placed.item, response, *where))
        layers += self._references(on_strips, conditions)
        return Exposure(self._develop(layers, lit, conditions), position_mm)

    def sample(
        self,
        items: Iterable[Placed],
        position_mm: float = 0.0,
        step_mm: float = 0.0,
        conditions: Conditions = AS_CALIBRATED,
    ) -> dict[str, Exposure]:
        """A frame for each lamp, about `position_mm`, the belt moving `step_mm` between them."""
        items = list(items)
        first_mm = position_mm - step_mm * (len(self.optics.lamps) - 1) / 2
        return {
            lamp: self.expose(items, lamp, first_mm + index * step_mm, conditions)
            for index, lamp in enumerate(self.optics.lamps)
        }

    @cached_property
    def _smudge(self) -> Array:
        """A thumb's worth, far out of focus: broad, off centre, and clear of the references."""
        down, across = (
            np.linspace(-1, 1, px) for px in (self.optics.height_px, self.optics.width_px)
        )
        rows, columns = (
            np.exp(-(((down - 0.1) / 0.8) ** 4)),
            np.exp(-(((across + 0.1) / 0.55) ** 4)),
        )
        return np.outer(rows, columns).astype(np.float32)

    def _falloff_of(self, index: int) -> tuple[Array, Array]:
        """Row and column gains. Each lamp hangs at a different place round the lens."""
        optics, bearing = self.optics, 0.6 + 2.1 * index
        rate = -math.log(1 - optics.vignetting) / 2
        down = np.linspace(-1, 1, optics.height_px) - 0.2 * math.sin(bearing)
        across = np.linspace(-1, 1, optics.width_px) - 0.2 * math.cos(bearing)
        rows, columns = (np.exp(-rate * axis**2).astype(np.float32) for axis in (down, across))
        return rows, np.repeat(columns, self._planes)

    def _belt(self, response: Array, position_mm: float) -> _Layer:
        optics = self.optics
        repeat_mm = TABLE_PX * optics.mm_per_px
        length_mm = optics.view_length_mm + 4 * repeat_mm
        belt = Sheet(optics.belt, length_mm, 2 * optics.field_mm, BELT_WEAVE)
        return self._layer(belt, response, 0.0, position_mm % repeat_mm)

    def _references(self, response: Array, conditions: Conditions) -> list[_Layer]:
        optics, dirt = self.optics, conditions.dirt
        if not optics.references:
            return []
        length_mm, width_mm = optics.view_length_mm, optics.field_mm * RAIL_SHARE
        aside_mm = (optics.field_mm - width_mm) / 2
        strips = [
            (
                Sheet(grey(WHITE_REFERENCE * (1 - conditions.white_dust)), length_mm, width_mm),
                -aside_mm,
            ),
            (Sheet(grey(BLACK_REFERENCE + conditions.black_dust), length_mm, width_mm), aside_mm),
        ]
        if dirt:
            strips.append((Sheet(LINT_REFLECTANCE, dirt * length_mm, width_mm), -aside_mm))
        return [self._layer(strip, response, across_mm, 0.0) for strip, across_mm in strips]

    def _layer(
        self, item: Item, response: Array, right_mm: float, down_mm: float, angle_deg: float = 0.0
    ) -> _Layer:
        """An item whose centre is that far from the middle of the picture."""
        scale = self.optics.mm_per_px
        x = (self.optics.width_px - 1) / 2 + right_mm / scale
        y = (self.optics.height_px - 1) / 2 + down_mm / scale
        cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
        from_centre_px = np.array([[cos, sin, -cos * x - sin * y], [-sin, cos, sin * x - cos * y]])
        to_item = from_centre_px * [[scale / item.width_mm], [scale / item.length_mm]]
        to_item[:, 2] += 0.5
        texture = item.seen_by(response)
        excess = texture.shape[1] * scale / item.width_mm
        if excess > 1.5:  # A pixel averages what it covers.
            size = [max(1, round(side / excess)) for side in texture.shape[1::-1]]
            texture = cv2.resize(texture, size, interpolation=cv2.INTER_AREA)
        table, weave = NO_WEAVE, item.weave
        if weave is not None:
            table = weave_table(weave.pitch_mm, weave.contrast, weave.unevenness, scale)
            from_centre_px[:, 2] += np.add(divmod(weave.offset, TABLE_PX), 1024 * TABLE_PX + 0.25)
        return _Layer(
            np.ascontiguousarray(texture), to_item, table, from_centre_px, isinstance(item, Film)
        )

    def _develop(self, layers: list[_Layer], lamp: str, conditions: Conditions) -> Array:
        optics, defocus_px = self.optics, conditions.defocus_px
        height, width = optics.height_px, optics.width_px
        pixels = np.empty((height, width * self._planes), self._dtype)
        row_gain, column_gain = self._falloff[lamp]
        starts = np.stack([self._pattern_starts, self._rng.integers(NOISE_POOL, size=height)], 1)
        top_count = self._top if self._tone_curve is None else len(self._tone_curve) - 1
        noise = (optics.fixed_pattern, 1 / optics.full_well_e, optics.read_noise**2)
        sensor = np.array([*noise, optics.black_level, top_count], np.float32)
        band_rows = height if defocus_px else max(1, BAND_VALUES // pixels.shape[1])
        for top in range(0, height, band_rows):
            rows = slice(top, min(top + band_rows, height))
            band = np.empty((rows.stop - top, width, self._planes), np.float32)
            for layer in layers:
                geometry = (layer.to_item, *layer.weave, layer.to_weave, layer.translucent)
                raster.paint(band, top, self._channels, layer.texture, *geometry)
            if defocus_px:
                _defocus(band, defocus_px)
            if conditions.smudge:
                band *= 1 - conditions.smudge * self._smudge[rows, :, None]
            light = band.reshape(len(band), -1)
            counts = np.empty(light.shape, np.uint16)
            raster.read_out(
                light, row_gain[rows], column_gain, self._normals, starts[rows], sensor, counts
            )
            pixels[rows] = counts if self._tone_curve is None else self._tone_curve.take(counts)
        return pixels if self._planes == 1 else pixels.reshape(height, width, 3)


def _defocus(light: Array, sigma_px: float) -> None:
    """Each of the mosaic's four sites is blurred by itself, so that colours do not mix."""
    for row, column in np.ndindex(2, 2):
        site = light[row::2, column::2]
        site[:] = cv2.GaussianBlur(site.copy(), (0, 0), sigma_px / 2).reshape(site.shape)
