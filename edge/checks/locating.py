"""Where a rectangular part lies in its frame, and how to correct the light on it."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

import numpy as np

from edge.calibration.belt import find_part
from edge.calibration.model import Calibration
from edge.calibration.response import NO_DRIFT
from edge.checks.rectangle import fit_outline, has_gaps
from edge.colour.spaces import REFLECTANCE_TO_SRGB
from edge.core.arrays import Array
from edge.core.errors import UnmeasuredError
from edge.imaging.grid import NO_LIGHT, Cells, Grid
from edge.imaging.imager import LoadedFrame
from edge.imaging.sampling import Correction, Outline


@dataclass(frozen=True)
class Location:
    """Where the tile is in a frame. With no tile to look at, the outline is the whole frame."""

    outline: Outline
    correction: Correction = field(default_factory=Correction)
    clipped: float = 0.0  # Share of the tile's values at full scale
    on_belt: bool = False  # Its edges were seen, so the outline is its true shape
    size_mm: Array | None = None  # Long side and short side, where the scale is known
    drift: float | None = None
    flaw: str | None = None  # Why a picture of the tile alone is not whole
    absent: str | None = None  # Why there is nothing to classify
    fault: bool = False  # It is absent because a lamp or a reference is out of order


def locate(frame: LoadedFrame, calibration: Calibration | None) -> Location:
    """`frame` is the calibration's first lamp's."""
    grid, shape = frame.grid, frame.pixels.shape[:2]
    location = Location(Outline.whole(*shape), clipped=float(grid.clipped.mean()))
    if calibration:
        calibration, correction = _first_lamp(calibration)
        channels, drift = calibration.normalise(calibration.lamps[0], grid.mean, grid.clipped)
        share = None if drift is NO_DRIFT else drift.share
        location = replace(location, correction=correction, drift=share)
        if drift.fault:
            return replace(location, absent=drift.fault, fault=True)
        steadied = replace(correction, gain=1 / drift.gain, flare=drift.offset)
        location = replace(location, correction=steadied)
        if channels.max() < NO_LIGHT:
            return replace(location, absent="the frame is black; check lamp and lens")
    try:
        if calibration and calibration.frame_shape:
            return _in_view(location, grid, channels, calibration, Cells(*shape))
        return location if grid.opaque is None else _cut_out(location, grid, grid.opaque)
    except UnmeasuredError as error:
        return replace(location, absent=str(error))


def _in_view(
    location: Location, grid: Grid, channels: Array, calibration: Calibration, cells: Cells
) -> Location:
    seen = np.zeros(cells.shape, bool)
    window = cells.inside(calibration.scene.view)
    seen[window] = True
    seen &= location.correction.cells[..., 4] > 0
    if calibration.belt is None:  # The belt was never shown, so the view is all tile.
        return location if seen.all() else _cut_out(location, grid, seen)
    part = np.zeros_like(seen)
    part[window] = _part(channels[window], seen[window], calibration)
    outline, inside = fit_outline(part, grid.cell_px)
    scale = calibration.scene.mm_per_px
    return replace(
        location,
        outline=outline,
        clipped=float(grid.clipped[inside].mean()),
        on_belt=True,
        size_mm=None if scale is None else outline.size_px * scale,
    )


def _part(channels: Array, seen: Array, calibration: Calibration) -> Array:
    """The cells of whatever lies across the middle of the belt's run."""
    sideways = not calibration.scene.along
    if sideways:
        channels, seen = channels.swapaxes(0, 1).copy(), seen.T.copy()
    part = find_part([channels], seen, calibration)[0]
    return part.T if sideways else part


def _cut_out(location: Location, grid: Grid, shown: Array) -> Location:
    outline, inside = fit_outline(shown, grid.cell_px)
    flaw = "part of the tile is transparent or unlit" if has_gaps(shown, inside) else None
    return replace(location, outline=outline, clipped=float(grid.clipped[inside].mean()), flaw=flaw)


@lru_cache(maxsize=4)
def _first_lamp(calibration: Calibration) -> tuple[Calibration, Correction]:
    """The calibration as if it had no other lamp, and its correction to sRGB."""
    manifest = calibration.manifest.model_copy(update={"lamps": calibration.lamps[:1]})
    belt = None if calibration.belt is None else calibration.belt[:3]
    response = calibration.responses[calibration.lamps[0]]
    cells = np.dstack(np.broadcast_arrays(response.dark, response.flat)).astype(np.float32, "C")
    matrix = (calibration.single_map @ REFLECTANCE_TO_SRGB).T * response.level
    correction = Correction(
        cells, black=response.offset, exponent=float(response.exponent), matrix=matrix
    )
    return replace(calibration, manifest=manifest, belt=belt), correction
