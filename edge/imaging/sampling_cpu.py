"""The sampling pass's CPU kernel, the twin of sampling.cu."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np
from numba import njit

from edge.core.arrays import Array
from edge.core.compiling import kernel
from edge.imaging import sampling as at
from edge.imaging.sampling import ENCODE, Plan

_FAST = {"contract", "reassoc", "arcp", "nsz"}
_ZERO, _HALF, _ONE = np.float32(0), np.float32(0.5), np.float32(1)


def sample_tile(pixels: Array, plan: Plan, helper: ThreadPoolExecutor) -> Array:
    tile = np.empty((*plan.size_px, 3), np.uint8)
    values = pixels.reshape(-1)
    values.flags.writeable = False  # One compiled variant serves every caller.
    height, width = pixels.shape[:2]
    frame = (values, height, width, pixels[0, 0].size)
    rows = partial(_sample_tile, *frame, plan.numbers, plan.decode, plan.cells, ENCODE, tile)
    lower_half = helper.submit(rows, len(tile) // 2, len(tile))
    rows(0, len(tile) // 2)
    lower_half.result()
    return tile


@njit(inline="always", fastmath=_FAST)  # type: ignore[untyped-decorator]
def _span(middle: Any, half: Any, count: int) -> Any:
    """The first and last pixel under a box, and the share of each that lies outside it."""
    half = max(half, _HALF)
    low = min(max(middle - half, _ZERO), np.float32(count - 1))
    high = max(min(middle + half, np.float32(count)), low + _HALF)
    first, last = np.int32(low), min(np.int32(high), np.int32(count - 1))
    return first, last, low - np.float32(first), np.float32(last + 1) - high, high - low


@njit(inline="always", fastmath=_FAST)  # type: ignore[untyped-decorator]
def _box_mean(
    values: Array, decode: Array, start: int, step: int, pitch: int, xs: Any, ys: Any
) -> Any:
    total = _ZERO
    for y in range(ys[0], ys[1] + 1):
        index = np.uint64(start + y * pitch + xs[0] * step)
        light = decode[values[index]]
        line = light * (_ONE - xs[2])
        for _ in range(xs[0], xs[1]):
            index += np.uint64(step)
            light = decode[values[index]]
            line += light
        weight = _ONE - (ys[2] if y == ys[0] else _ZERO) - (ys[3] if y == ys[1] else _ZERO)
        total += weight * (line - light * xs[3])
    return total / (xs[4] * ys[4])


@njit(inline="always", fastmath=_FAST)  # type: ignore[untyped-decorator]
def _box_means(values: Array, decode: Array, step: int, pitch: int, xs: Any, ys: Any) -> Any:
    """Three interleaved channels at once, since the loops cost more than the sums."""
    red = green = blue = _ZERO
    one, two = np.uint64(1), np.uint64(2)
    for y in range(ys[0], ys[1] + 1):
        weight = _ONE - (ys[2] if y == ys[0] else _ZERO) - (ys[3] if y == ys[1] else _ZERO)
        index, share = np.uint64(y * pitch + xs[0] * step), weight * (_ONE - xs[2])
        for _ in range(xs[0], xs[1]):
            red += share * decode[values[index]]
            green += share * decode[values[index + one]]
            blue += share * decode[values[index + two]]
            index, share = index + np.uint64(step), weight
        share -= weight * xs[3]
        red += share * decode[values[index]]
        green += share * decode[values[index + one]]
        blue += share * decode[values[index + two]]
    area = xs[4] * ys[4]
    return red / area, green / area, blue / area


@njit(inline="always", fastmath=_FAST)  # type: ignore[untyped-decorator]
def _between_cells(place_px: Any, cell_px: Any, count: int) -> Any:
    place = min(max(place_px / cell_px - _HALF, _ZERO), np.float32(count - 1))
    before = int(place)
    return np.uint32(before), np.uint32(min(before + 1, count - 1)), place - np.float32(before)


@njit(inline="always", fastmath=_FAST)  # type: ignore[untyped-decorator]
def _blend(cells: Array, rows: Any, columns: Any, item: int) -> Any:
    (top, bottom, down), (left, right, across) = rows, columns
    upper = cells[top, left, item] * (_ONE - across) + cells[top, right, item] * across
    lower = cells[bottom, left, item] * (_ONE - across) + cells[bottom, right, item] * across
    return upper * (_ONE - down) + lower * down


@kernel(fastmath=_FAST)
def _sample_tile(
    values: Array,
    height: int,
    width: int,
    channels: int,
    p: Array,
    decode: Array,
    cells: Array,
    encode: Array,
    tile: Array,
    first_row: int,
    end_row: int,
) -> None:
    light = np.empty(3, np.float32)
    top_level = np.float32(len(encode) - 1)
    for row in range(first_row, end_row):
        for column in range(tile.shape[1]):
            u, v = np.float32(column) + _HALF, np.float32(row) + _HALF
            x = p[at.CORNER] + u * p[at.ACROSS] + v * p[at.DOWN]
            y = p[at.CORNER + 1] + u * p[at.ACROSS + 1] + v * p[at.DOWN + 1]
            if channels == 1:
                light[0] = light[1] = light[2] = _ZERO
                for site in range(4):
                    dx, dy = np.float32(site & 1), np.float32(site >> 1)
                    xs = _span((x - dx + _HALF) * _HALF, p[at.HALF] * _HALF, width // 2)
                    ys = _span((y - dy + _HALF) * _HALF, p[at.HALF + 1] * _HALF, height // 2)
                    start = (site >> 1) * width + (site & 1)
                    colour = np.uint32(p[at.SITES + site])
                    light[colour] += _box_mean(values, decode, start, 2, 2 * width, xs, ys)
                light[1] *= _HALF
            else:
                xs, ys = _span(x, p[at.HALF], width), _span(y, p[at.HALF + 1], height)
                means = _box_means(values, decode, channels, width * channels, xs, ys)
                light[0], light[1], light[2] = means
            rows = _between_cells(y, p[at.CELL], cells.shape[0])
            columns = _between_cells(x, p[at.CELL], cells.shape[1])
            for c in range(3):
                signal = (light[c] - _blend(cells, rows, columns, c) - p[at.FLARE]) * p[at.GAIN + c]
                even = signal * _blend(cells, rows, columns, 3 + c) - p[at.BLACK + c]
                light[c] = even if p[at.EXPONENT] == 1 else max(even, _ZERO) ** p[at.EXPONENT]
            for c in range(3):
                m = at.MATRIX + 3 * c
                linear = p[m] * light[0] + p[m + 1] * light[1] + p[m + 2] * light[2]
                level = min(linear, _ONE) if linear > 0 else _ZERO
                tile[row, column, c] = encode[np.uint32(level * top_level + _HALF)]
