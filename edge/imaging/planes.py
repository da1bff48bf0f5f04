"""A box of a frame in logarithms, in which a flaw looks the same under any amount of light."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from edge.core.arrays import Array
from edge.core.compiling import kernel
from edge.imaging.frames import PixelFormat
from edge.imaging.threads import in_bands

COLOUR_PX = 4  # The side of a block that gives one colour
# Added before the logarithm, as a share of full scale, so that noise near black stays bounded.
_TOE = {"srgb": 8 / 255, "linear": 0.002}
_EXPONENT = {"srgb": 2.2, "linear": 1.0}
_FAST = {"contract", "reassoc", "arcp", "nsz"}


@dataclass(frozen=True, eq=False)
class Planes:
    """Natural logarithms of linear light, near enough."""

    brightness: Array  # (height, width) float32
    colour: Array | None  # For each block: brightness, red over green, blue over green, and 1
    mask: Array | None = None  # uint8, 255 on the part. None: all of it


def read_planes(
    pixels: Array,
    form: PixelFormat,
    window: tuple[slice, slice],
    black: float,
    helpers: ThreadPoolExecutor,
) -> tuple[Array, Array | None]:
    """Brightness and colour. The window starts on even pixels; `black` is a share of full scale."""
    rows, columns = window
    channels, scale = pixels[0, 0].size, form.full_scale(pixels)
    lines = pixels.reshape(len(pixels), -1)
    lines.flags.writeable = False  # One compiled variant serves every caller.
    mosaic = form.bayer is not None
    brightness = np.empty((rows.stop - rows.start, columns.stop - columns.start), np.float32)
    toe, exponent = np.float32(_TOE[form.encoding] * scale), np.float32(_EXPONENT[form.encoding])
    common = lines, channels, rows.start, columns.start, np.float32(black * scale), toe, exponent
    in_bands(helpers, _brightness, (*common, mosaic, brightness), len(brightness), brightness.size)
    if channels == 1 and not mosaic:
        return brightness, None
    colour = np.empty((*(side // COLOUR_PX for side in brightness.shape), 4), np.float32)
    sites = np.array(["RGB".index(name) for name in form.bayer or "RGGB"], np.intp)
    in_bands(helpers, _colour, (*common, sites, colour), len(colour), brightness.size)
    return brightness, colour


@njit(inline="always", fastmath=_FAST)  # type: ignore[untyped-decorator]
def _log(value: Any) -> Any:
    """To 0.0002, from the float's own exponent and a polynomial. Unlike libm's, it vectorises."""
    bits = np.float32(value).view(np.int32)
    rest = np.float32(bits & 0x7FFFFF) * np.float32(2.0**-23)
    bend = np.float32(0.30362) + rest * (np.float32(-0.16406) + rest * np.float32(0.05603))
    linear = np.float32((bits >> 23) - 127) + rest
    return np.float32(np.log(2)) * linear + bend * rest * (np.float32(1) - rest)


@kernel(fastmath=_FAST)
def _brightness(
    lines: Array, channels: int, top: int, left: int, black: Any, toe: Any, exponent: Any,
    mosaic: bool, plane: Array, first: int, end: int,
) -> None:  # fmt: skip
    """Of red, two greens and blue, which every square of four in a mosaic holds too."""
    height, width = plane.shape
    quarter, zero = np.float32(0.25), np.float32(0)
    for y in range(first, end):
        out, own = plane[y], lines[top + y, left * channels :]
        if mosaic:
            other = lines[top + (y + 1 if y + 1 < height else y - 1), left:]
            own_next, other_next = own[1:], other[1:]
            for x in range(width - 1):
                out[x] = np.int32(own[x] + own_next[x] + other[x] + other_next[x]) * quarter
            out[width - 1] = out[width - 2]
        elif channels == 1:
            for x in range(width):
                out[x] = own[x]
        elif channels == 3:  # A step that is known when compiling vectorises.
            for x in range(width):
                total = np.int32(own[3 * x] + 2 * own[3 * x + 1] + own[3 * x + 2])
                out[x] = np.float32(total) * quarter
        else:
            for x in range(width):
                total = np.int32(own[4 * x] + 2 * own[4 * x + 1] + own[4 * x + 2])
                out[x] = np.float32(total) * quarter
        for x in range(width):
            out[x] = exponent * _log(max(out[x] - black, zero) + toe)


@kernel(fastmath=_FAST)
def _colour(
    lines: Array, channels: int, top: int, left: int, black: Any, toe: Any, exponent: Any,
    sites: Array, plane: Array, first: int, end: int,
) -> None:  # fmt: skip
    width, zero = plane.shape[1], np.float32(0)
    length = width * COLOUR_PX * channels
    even, odd = np.empty(length, np.float32), np.empty(length, np.float32)
    means = np.empty((3, width), np.float32)
    for row in range(first, end):
        a, b, c, d = [lines[top + row * COLOUR_PX + y, left * channels :] for y in range(4)]
        for x in range(length):
            even[x] = np.float32(np.int32(a[x] + c[x]))
            odd[x] = np.float32(np.int32(b[x] + d[x]))
        means[:] = 0
        if channels == 1:
            for site in range(4):
                source, total = (even if site < 2 else odd)[site % 2 :], means[sites[site]]
                share = np.float32(1 / 8 if sites[site] == 1 else 1 / 4)
                for x in range(width):
                    total[x] += (source[4 * x] + source[4 * x + 2]) * share
        else:
            even += odd
            for channel in range(3):
                total, step = means[channel], np.uint64(channels)
                for x in range(width):
                    at = np.uint64(4 * channels * x + channel)
                    pair = even[at] + even[at + step]
                    pair += even[at + step + step] + even[at + step + step + step]
                    total[x] = pair * np.float32(1 / 16)
        logs = means.reshape(-1)
        for x in range(len(logs)):
            logs[x] = exponent * _log(max(logs[x] - black, zero) + toe)
        out = plane[row]
        for x in range(width):
            red, green, blue = means[0, x], means[1, x], means[2, x]
            out[x, 0] = (red + green + green + blue) * np.float32(0.25)
            out[x, 1], out[x, 2] = red - green, blue - green
            out[x, 3] = 1
