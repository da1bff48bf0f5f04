"""What an exposure's numbers mean, where its array does not say: its depth and its gamut."""

from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.imaging.frames import Exposure, PixelFormat
from edge.imaging.grid import clip_level_of
from edge.imaging.imager import Imager, LoadedFrame

DEEPEST_SENSOR_BITS = 14  # Deeper ones fill their files.
_LEAST_SATURATION = 0.2  # Of full scale
_LEAST_PILE, _PILE = 12, 4  # Samples on the highest value; and times those on the next
_GIVE_BITS = "give the sensor's depth with --bits"


def bits_of(
    exposure: Exposure, camera: PixelFormat, given: int | None = None, taught: int | None = None
) -> int | None:
    """By the file, the calibration, the user or the model, in that order; None: the whole range."""
    if exposure.pixels.dtype != np.uint16:
        return None if camera.bits == 16 else camera.bits
    if exposure.bits:
        return exposure.bits
    if camera.bits == 8:  # Its 8-bit shots say nothing of a 16-bit file.
        return given or taught or 8
    if camera.bits or camera.encoding == "linear":
        if given not in (None, own := camera.bits or 16):
            raise InputError(
                f"the calibration is for {own} bits, not {given}; leave out --bits, or calibrate "
                "again with it"
            )
        return camera.bits
    return given or taught or evident_bits(top_value(exposure.pixels))


def top_value(pixels: Array) -> int:
    """Without alpha."""
    return int((pixels[..., :3] if pixels.shape[2:] == (4,) else pixels).max(initial=0))


def evident_bits(top: int) -> int:
    """Nothing in the pixels tells a dark picture from a sensor's counts in the low bits."""
    if 0 < top < 1 << DEEPEST_SENSOR_BITS:
        raise InputError(
            f"the 16-bit values reach only {top}, which may be fewer bits or a dark picture; "
            f"{_GIVE_BITS} (10, 12, 14), or --bits 16 if it is dark"
        )
    return 16


def check_depth(pixels: Array, form: PixelFormat) -> None:
    if (top := top_value(pixels)) > form.full_scale(pixels):
        raise InputError(
            f"the values reach {top}, past the {form.bits} bits that are expected; save it as the "
            f"others were, or {_GIVE_BITS} (to calibrate, if there is a calibration)"
        )


@lru_cache(maxsize=16)
def with_bits(form: PixelFormat, bits: int | None) -> PixelFormat:
    return form.model_copy(update={"bits": bits})


def rescaled(pixels: Array, bits: int, to_bits: int) -> Array:
    if bits == to_bits:
        return pixels
    gain = np.float32((2**to_bits - 1) / (2**bits - 1))
    return np.asarray(np.rint(np.minimum(pixels, 2**bits - 1) * gain), np.uint16)


def at_cameras_depth(
    exposure: Exposure, camera: PixelFormat, given: int | None = None, taught: int | None = None
) -> Exposure:
    """A file's frame as the camera would have sent it."""
    if exposure.pixels.dtype != np.uint16:
        return exposure
    bits, own = bits_of(exposure, camera, given, taught) or 16, camera.bits or 16
    check_depth(exposure.pixels, with_bits(camera, bits))
    return replace(exposure, pixels=rescaled(exposure.pixels, bits, own), bits=own)


def cropped(exposure: Exposure, box: tuple[slice, slice]) -> Exposure:
    wide = exposure.wide and replace(exposure.wide, pixels=exposure.wide.pixels[box])
    return replace(exposure, pixels=exposure.pixels[box], wide=wide)


def load_exposure(
    imager: Imager, exposure: Exposure, form: PixelFormat, slot: int = 0
) -> LoadedFrame:
    """A wide-gamut picture's means may lie outside 0 to 1, and only the file's clipping counts."""
    wide = exposure.wide if form.encoding == "srgb" else None
    own = imager.load(wide.pixels, PixelFormat(), slot).grid if wide else None
    frame = imager.load(exposure.pixels, form, slot)
    if wide and own:
        grid = replace(frame.grid, mean=cv2.transform(own.mean, wide.to_srgb), clipped=own.clipped)
        return replace(frame, grid=grid, wide=wide)
    if form.bits and form.bits < 8 * frame.pixels.itemsize and frame.grid.clipped.any():
        check_depth(frame.pixels, form)
    return _with_early_clipping(frame) if form.encoding == "linear" else frame


def _with_early_clipping(frame: LoadedFrame) -> LoadedFrame:
    """A sensor may saturate far under full scale. Then its values pile up on their highest, where
    noise would leave a tail."""
    pixels, step_px = frame.pixels, 2 * frame.grid.cell_px + 1  # Odd, to meet every Bayer site
    some = pixels[::step_px, ::step_px].reshape(-1)
    top, full_scale = int(some.max()), frame.pixel_format.full_scale(pixels)
    if not _LEAST_SATURATION * full_scale < top < clip_level_of(full_scale):
        return frame
    piled = np.count_nonzero(some == top)
    if piled < _LEAST_PILE or piled == len(some):
        return frame
    fills_fewer_bits = top > 255 and top & (top + 1) == 0
    if not fills_fewer_bits and piled < _PILE * np.count_nonzero(some == some[some < top].max()):
        return frame
    clipped = np.atleast_3d(pixels >= top).mean(axis=2, dtype=np.float32)
    shares = cv2.resize(clipped, frame.grid.clipped.shape[::-1], interpolation=cv2.INTER_AREA)
    return replace(frame, grid=replace(frame.grid, clipped=shares))
