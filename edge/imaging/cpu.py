"""The passes on the CPU. The reduction sums down the columns, which vectorises, then across."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import njit

from edge.colour.spaces import SRGB_KNEE, SRGB_TOE_SLOPE, srgb_decode
from edge.core.arrays import Array
from edge.core.compiling import kernel
from edge.imaging.filtering_cpu import filter_rows
from edge.imaging.grid import SLOTS, Layout
from edge.imaging.sampling import Plan
from edge.imaging.sampling_cpu import sample_tile
from edge.imaging.threads import begin_in_bands, in_bands, start_helpers

_FILTERING_COST = 8  # Beside summing a value


def _srgb_polynomial() -> tuple[np.float32, ...]:
    """The sRGB curve to 5 parts in 100,000. Unlike a look-up table, it vectorises."""
    encoded = SRGB_KNEE + (1 - SRGB_KNEE) * (1 - np.cos(np.linspace(0, np.pi, 200))) / 2
    linear = srgb_decode(encoded)
    return tuple(np.polyfit(encoded, linear, 7, w=1 / linear).astype(np.float32))


_CURVE = _srgb_polynomial()
_KNEE, _TOE = np.float32(SRGB_KNEE), np.float32(1 / SRGB_TOE_SLOPE)
_FAST = {"contract"}


class CpuKernels:
    """The twins of the CUDA kernels. They read a frame where it lies, so it has no address."""

    name = "CPU"

    def __init__(self) -> None:
        self.helpers = start_helpers()

    def upload(self, pixels: Array, slot: int) -> int:
        return 0

    def sample(self, pixels: Array, address: int, plan: Plan) -> Array:
        return sample_tile(pixels, plan, self.helpers)

    def filter_cells(
        self, plane: Array, valid: Array, filters: Array, cell_px: int
    ) -> Callable[[], Array]:
        rows, columns = (-((4 - side) // cell_px) for side in plane.shape)
        sums = np.empty((2 * len(filters) + 1, rows, columns), np.float32)
        arguments, cost = (plane, valid, filters, cell_px, sums), _FILTERING_COST * plane.size
        finish = begin_in_bands(self.helpers, filter_rows, arguments, rows, cost)

        def result() -> Array:
            finish()
            return sums

        return result

    def cell_sums(self, pixels: Array, address: int, layout: Layout) -> Array:
        sums = np.zeros((*layout.cells.shape, SLOTS), np.float32)
        height, width = layout.used_px
        lines = pixels.reshape(len(pixels), -1)[:height]
        lines.flags.writeable = False  # One compiled variant serves every caller.
        arguments = (
            lines, sums, width * layout.channels, layout.cells.size_px, layout.channels,
            np.float32(1 / layout.full_scale), np.uint16(layout.clip_level), layout.srgb,
        )  # fmt: skip
        in_bands(self.helpers, _sum_rows, arguments, len(sums), pixels.size)
        return sums


@njit(fastmath=_FAST)  # type: ignore[untyped-decorator]
def _decode(count: int, scale: np.float32) -> Any:
    c, value = _CURVE, np.float32(count) * scale
    high = ((c[0] * value + c[1]) * value + c[2]) * value + c[3]
    curve = (((high * value + c[4]) * value + c[5]) * value + c[6]) * value + c[7]
    return curve if value > _KNEE else value * _TOE


@njit  # type: ignore[untyped-decorator]
def _reaching(level: np.uint16, a: int, b: int, c: int, d: int) -> Any:
    return (
        np.uint16(a >= level)
        + np.uint16(b >= level)
        + np.uint16(c >= level)
        + np.uint16(d >= level)
    )


@njit(inline="always")  # type: ignore[untyped-decorator]
def _sum_across(even: Array, odd: Array, counts: Array, channels: int) -> Any:
    first = second = third = fourth = np.float32(0)
    count = 0
    if channels == 1:
        for x in range(len(even) // 2):
            first, second = first + even[2 * x], second + even[2 * x + 1]
            third, fourth = third + odd[2 * x], fourth + odd[2 * x + 1]
            count += counts[2 * x] + counts[2 * x + 1]
    else:
        for pixel in range(len(even) // channels):
            x = pixel * channels
            first, second, third = first + even[x], second + even[x + 1], third + even[x + 2]
            count += counts[x] + counts[x + 1] + counts[x + 2]
    return first, second, third, fourth, np.float32(count)


@kernel(fastmath=_FAST)
def _sum_rows(
    lines: Array,
    sums: Array,
    length: int,
    cell_px: int,
    channels: int,
    scale: np.float32,
    clip_level: np.uint16,
    srgb: bool,
    first_row: int,
    end_row: int,
) -> None:
    rows, columns, _ = sums.shape
    step = 2 if channels == 1 else 1  # A mosaic's even and odd lines are summed apart.
    light = np.empty((2, length), np.float32)
    clipped = np.empty(length, np.uint16)
    blank = np.zeros(length, lines.dtype)
    for row in range(first_row, end_row):
        light[:] = 0
        clipped[:] = 0
        end = len(lines) if row == rows - 1 else (row + 1) * cell_px
        for parity in range(step):
            total = light[parity]
            # Four lines at a time, to load and store the totals less often.
            for y in range(row * cell_px + parity, end, 4 * step):
                a = lines[y]
                b = lines[y + step] if y + step < end else blank
                c = lines[y + 2 * step] if y + 2 * step < end else blank
                d = lines[y + 3 * step] if y + 3 * step < end else blank
                if srgb:
                    for x in range(length):
                        pair = _decode(a[x], scale) + _decode(b[x], scale)
                        total[x] += pair + (_decode(c[x], scale) + _decode(d[x], scale))
                        clipped[x] += _reaching(clip_level, a[x], b[x], c[x], d[x])
                else:
                    for x in range(length):
                        total[x] += np.float32(np.int32(a[x] + b[x] + c[x] + d[x])) * scale
                        clipped[x] += _reaching(clip_level, a[x], b[x], c[x], d[x])
        for column in range(columns):
            start = column * cell_px * channels
            stop = length if column == columns - 1 else start + cell_px * channels
            even, odd = light[0, start:stop], light[1, start:stop]
            sums[row, column] = _sum_across(even, odd, clipped[start:stop], channels)
