"""From whatever frames a caller gives to one checked exposure, and one grid, for each lamp."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from edge.core.arrays import Array, Arrays
from edge.core.errors import InputError, UnmeasuredError
from edge.imaging.frames import Exposure, Frames, PixelFormat
from edge.imaging.reduce import Reducer


def by_lamp(frames: Frames | None, lamps: Sequence[str]) -> list[Exposure]:
    """A frame without a lamp's name is the first lamp's. Floats run from 0 to 1."""
    named = frames if isinstance(frames, Mapping) else {lamps[0]: frames}
    missing = [lamp for lamp in lamps if named.get(lamp) is None]
    if missing:
        raise UnmeasuredError(
            f"no frame for lamp {', '.join(missing)}; this job needs {', '.join(lamps)}"
        )
    exposures = [_whole_numbers(named[lamp]) for lamp in lamps]
    if len({(each.pixels.shape[:2], each.pixels.dtype) for each in exposures}) > 1:
        raise InputError("the lamps' frames differ in size or depth; take them with one camera")
    return exposures


def reduce_lamps(exposures: list[Exposure], reducer: Reducer, pixel_format: PixelFormat) -> Arrays:
    grids = [reducer.reduce(each.pixels, pixel_format) for each in exposures]
    first = exposures[0].pixels
    arrays = {
        "mean": np.stack([grid.mean for grid in grids]),
        "clipped": np.stack([grid.clipped for grid in grids]),
        "position_mm": np.array([each.position_mm for each in exposures], float),
        "exif_exposure": np.array([each.exif_exposure or "" for each in exposures]),
        "frame_shape": np.array(first.shape[:2]),
        "full_scale": np.array(pixel_format.full_scale(first)),
    }
    if opaque := [grid.opaque for grid in grids if grid.opaque is not None]:
        arrays["opaque"] = np.logical_and.reduce(opaque)
    return arrays


def _whole_numbers(frame: Array | Exposure | None) -> Exposure:
    exposure = frame if isinstance(frame, Exposure) else Exposure(np.asarray(frame))
    pixels = exposure.pixels
    if pixels.ndim not in (2, 3):
        raise InputError("a frame must be an array of pixels; read files with edge.files.images")
    if pixels.dtype.kind != "f":
        return exposure
    if not np.isfinite(pixels).all():
        raise UnmeasuredError("the frame holds values that are not numbers (NaN)")
    if pixels.max(initial=0) > 2:
        raise InputError("a floating-point frame must run from 0 to 1; scale it, or give uint8")
    return replace(exposure, pixels=np.rint(np.clip(pixels, 0, 1) * 65535.0).astype(np.uint16))
