"""The reduction's CPU kernel: sum down the columns, which vectorises, then across each cell."""

import os
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
from numba import njit

from edge.arrays import Array
from edge.colour.spaces import SRGB_KNEE, SRGB_TOE_SLOPE, srgb_decode
from edge.imaging.sums import SLOTS, Layout

_VALUES_PER_THREAD = 2_000_000
_CORES = min(os.cpu_count() or 1, 4)


def _srgb_polynomial() -> tuple[np.float32, ...]:
    """The sRGB curve to 2 parts in 100,000. Unlike a look-up table, it vectorises."""
    encoded = SRGB_KNEE + (1 - SRGB_KNEE) * (1 - np.cos(np.linspace(0, np.pi, 200))) / 2
    linear = srgb_decode(encoded)
    return tuple(np.polyfit(encoded, linear, 9, w=1 / linear).astype(np.float32))


_CURVE = _srgb_polynomial()
_KNEE, _TOE = np.float32(SRGB_KNEE), np.float32(1 / SRGB_TOE_SLOPE)
_FAST = {"contract"}


class CpuSummer:
    name = "CPU"

    def __init__(self) -> None:
        self._helpers = ThreadPoolExecutor(max(1, _CORES - 1), "reduce")

    def cell_sums(self, values: Array, layout: Layout) -> Array:
        sums = np.zeros((*layout.cells.shape, SLOTS), np.float32)
        height, width = layout.used_px
        lines = values.reshape(len(values), -1)[:height]
        lines.flags.writeable = False  # One compiled variant serves every caller.
        arguments = (
            lines, sums, width * layout.channels, layout.cells.size_px, layout.channels,
            np.float32(1 / layout.full_scale), np.float32(layout.clip_level), layout.srgb,
        )  # fmt: skip
        threads = max(1, min(_CORES, values.size // _VALUES_PER_THREAD))
        own, *others = pairwise(len(sums) * part // threads for part in range(threads + 1))
        shares = [self._helpers.submit(_sum_rows, *arguments, *rows) for rows in others]
        _sum_rows(*arguments, *own)
        for share in shares:
            share.result()
        return sums


@njit(inline="always", fastmath=_FAST)  # type: ignore[untyped-decorator]
def _decode(value: Any) -> Any:
    c = _CURVE
    high = (((c[0] * value + c[1]) * value + c[2]) * value + c[3]) * value + c[4]
    curve = ((((high * value + c[5]) * value + c[6]) * value + c[7]) * value + c[8]) * value + c[9]
    return curve if value > _KNEE else value * _TOE


@njit(cache=True, nogil=True, fastmath=_FAST, error_model="numpy")  # type: ignore[untyped-decorator]
def _sum_rows(
    lines: Array,
    sums: Array,
    length: int,
    cell_px: int,
    channels: int,
    scale: np.float32,
    clip_level: np.float32,
    srgb: bool,
    first_row: int,
    end_row: int,
) -> None:
    rows, columns, _ = sums.shape
    bayer = channels == 1
    period = 2 if bayer else channels
    light = np.empty((2, length), np.float32)
    clipped = np.empty(length, np.float32)
    one, zero = np.float32(1), np.float32(0)
    for row in range(first_row, end_row):
        light[:] = 0
        clipped[:] = 0
        for y in range(row * cell_px, len(lines) if row == rows - 1 else (row + 1) * cell_px):
            line, total = lines[y], light[y & 1 if bayer else 0]
            if srgb:
                for x in range(length):
                    value = np.float32(line[x])
                    total[x] += _decode(value * scale)
                    clipped[x] += one if value >= clip_level else zero
            else:
                for x in range(length):
                    value = np.float32(line[x])
                    total[x] += value * scale
                    clipped[x] += one if value >= clip_level else zero
        for column in range(columns):
            start = column * cell_px * channels
            stop = length if column == columns - 1 else start + cell_px * channels
            for site in range(min(period, 3)):
                even = odd = count = zero
                for x in range(np.uint64(start + site), np.uint64(stop), np.uint64(period)):
                    even += light[0, x]
                    odd += light[1, x]
                    count += clipped[x]
                sums[row, column, site] = even
                if bayer:
                    sums[row, column, site + 2] = odd
                sums[row, column, SLOTS - 1] += count
