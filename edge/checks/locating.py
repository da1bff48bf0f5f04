"""From a frame to the picture that the backbone sees: one path for training and for the line."""

from dataclasses import dataclass, field, replace

import numpy as np

from edge.calibration.belt import find_part
from edge.calibration.model import Calibration
from edge.calibration.response import NO_DRIFT
from edge.calibration.view import View
from edge.checks.check import RunnerName
from edge.checks.rectangle import fit_outline, has_gaps, lie_of
from edge.colour.daylight import REFLECTANCE_TO_SRGB
from edge.core.arrays import Array
from edge.core.errors import UnmeasuredError
from edge.imaging.frames import LAMPS, Frames, PixelFormat
from edge.imaging.grid import NO_LIGHT, Cells, Grid
from edge.imaging.lamps import by_lamp
from edge.imaging.reduce import open_reducer
from edge.imaging.sampling import Correction, Outline, make_plan, open_sampler


@dataclass(frozen=True)
class Sighting:
    """Where the tile is in a frame. With no tile to look at, the outline is the whole frame."""

    pixels: Array
    pixel_format: PixelFormat
    outline: Outline
    correction: Correction = field(default_factory=Correction)
    clipped: float = 0.0  # Share of the tile's values at full scale
    on_belt: bool = False  # Its edges were seen, so the outline is its true shape
    size_mm: Array | None = None  # Long side and short side, where the scale is known
    drift: float | None = None
    flaw: str | None = None  # Why this is not one whole tile
    absent: str | None = None  # Why there is nothing to classify
    fault: bool = False  # It is absent because a lamp or a reference is out of order


class Cutter:
    """For one thread at a time. Stone uses the calibration's first lamp alone.

    Unless `strict`, an image that is not one of the calibrated camera's frames is taken as a
    picture of the tile alone, in sRGB, as every image is when there is no calibration.
    """

    def __init__(
        self, calibration: Calibration | None, runner: RunnerName = "auto", strict: bool = False
    ) -> None:
        self.lamp = calibration.lamps[0] if calibration else LAMPS[0]
        self._calibration = calibration and _first_lamp_only(calibration)
        self._correction = _correction(calibration, self.lamp) if calibration else Correction()
        self._strict = strict
        self._reducer, self._sampler = open_reducer(runner), open_sampler(runner)

    def find(self, frames: Frames) -> Sighting:
        pixels = np.ascontiguousarray(by_lamp(frames, [self.lamp])[0].pixels)
        calibration = self._calibration_for(pixels)
        pixel_format = calibration.pixel_format if calibration else PixelFormat()
        grid = self._reducer.reduce(pixels, pixel_format)
        whole = Outline.whole(*pixels.shape[:2])
        sighting = Sighting(pixels, pixel_format, whole, clipped=float(grid.clipped.mean()))
        if calibration:
            channels, drift = calibration.normalise(self.lamp, grid.mean, grid.clipped)
            share = None if drift is NO_DRIFT else drift.share
            sighting = replace(sighting, correction=self._correction, drift=share)
            if drift.fault:
                return replace(sighting, absent=drift.fault, fault=True)
            steadied = replace(self._correction, gain=1 / drift.gain, flare=drift.offset)
            sighting = replace(sighting, correction=steadied)
            if channels.max() < NO_LIGHT:
                return replace(sighting, absent="the frame is black; check lamp and lens")
        try:
            if calibration and calibration.frame_shape:
                return self._in_view(sighting, grid, channels, calibration)
            return sighting if grid.opaque is None else _cut_out(sighting, grid, grid.opaque)
        except UnmeasuredError as error:
            return replace(sighting, absent=str(error))

    def cut(self, sighting: Sighting, size_px: tuple[int, int]) -> Array:
        """(height, width, 3) uint8 sRGB, with the tile's long side upright."""
        plan = make_plan(
            sighting.pixels, sighting.pixel_format, sighting.outline, size_px, sighting.correction
        )
        return self._sampler.sample(sighting.pixels, plan)

    def _calibration_for(self, pixels: Array) -> Calibration | None:
        calibration = self._calibration
        if calibration is None:
            return None
        raw = calibration.pixel_format.bayer is not None
        if self._strict or (raw and pixels.ndim == 2):
            calibration.check_shape(pixels.shape)
            return calibration
        return (
            None if raw or calibration.frame_shape not in (None, pixels.shape[:2]) else calibration
        )

    def _in_view(
        self, sighting: Sighting, grid: Grid, channels: Array, calibration: Calibration
    ) -> Sighting:
        cells = Cells(*sighting.pixels.shape[:2])
        seen = np.zeros(cells.shape, bool)
        window = cells.inside(calibration.scene.view)
        seen[window] = True
        seen &= self._correction.cells[..., 4] > 0
        if calibration.belt is None:  # The belt was never shown, so the view is all tile.
            return sighting if seen.all() else _cut_out(sighting, grid, seen)
        part = np.zeros_like(seen)
        part[window] = _part(channels[window], seen[window], calibration)
        outline, inside = fit_outline(part, grid.cell_px)
        scale = calibration.scene.mm_per_px
        return replace(
            sighting,
            outline=outline,
            clipped=float(grid.clipped[inside].mean()),
            on_belt=True,
            size_mm=None if scale is None else outline.size_px * scale,
            flaw=lie_of(part, inside, seen),
        )


def _part(channels: Array, seen: Array, calibration: Calibration) -> Array:
    """The cells of whatever lies across the middle of the belt's run."""
    sideways = calibration.scene.travel in ("left", "right")
    if sideways:
        channels, seen = channels.swapaxes(0, 1).copy(), seen.T.copy()
    view = View([channels], np.ones(seen.shape), np.zeros_like(seen), seen)
    part = find_part(view, calibration)[0]
    return part.T if sideways else part


def _cut_out(sighting: Sighting, grid: Grid, shown: Array) -> Sighting:
    outline, inside = fit_outline(shown, grid.cell_px)
    flaw = "part of the tile is transparent or unlit" if has_gaps(shown, inside) else None
    return replace(sighting, outline=outline, clipped=float(grid.clipped[inside].mean()), flaw=flaw)


def _first_lamp_only(calibration: Calibration) -> Calibration:
    manifest = calibration.manifest.model_copy(update={"lamps": calibration.lamps[:1]})
    belt = None if calibration.belt is None else calibration.belt[:3]
    return replace(calibration, manifest=manifest, belt=belt)


def _correction(calibration: Calibration, lamp: str) -> Correction:
    response = calibration.responses[lamp]
    cells = np.dstack(np.broadcast_arrays(response.dark, response.flat)).astype(np.float32, "C")
    matrix = (calibration.single_map @ REFLECTANCE_TO_SRGB).T * response.level
    return Correction(
        cells, black=response.offset, exponent=float(response.exponent), matrix=matrix
    )
