"""The filtering pass's CPU kernel, the twin of filtering.cu."""

import numpy as np
from numba import njit

from edge.core.arrays import Array

_CHUNK = 256  # Columns at a time, so that the working rows stay in the first cache


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")  # type: ignore[untyped-decorator]
def filter_rows(
    plane: Array, valid: Array, filters: Array, cell_px: int, energies: Array, first: int, end: int
) -> None:
    height, width = plane.shape[0] - 4, plane.shape[1] - 4
    pairs = np.empty((14, _CHUNK), np.float32)
    totals = np.empty((len(filters), 2, _CHUNK), np.float32)
    zero = np.float32(0)
    for row in range(first, end):
        for left in range(0, width, _CHUNK):
            count = min(_CHUNK, width - left)
            totals[:] = 0
            for y in range(row * cell_px, min((row + 1) * cell_px, height)):
                for tap in range(13):
                    near = plane[y + tap // 5, left + tap % 5 :]
                    far = plane[y + 4 - tap // 5, left + 4 - tap % 5 :]
                    pair = pairs[tap]
                    for x in range(count):
                        pair[x] = near[x] + far[x]
                counted, weight = valid[y + 2, left + 2 :], pairs[13]
                for x in range(count):
                    weight[x] = np.sqrt(np.float32(counted[x]) * np.float32(1 / 255))
                for index in range(len(filters)):
                    dark, bright = totals[index, 0], totals[index, 1]
                    # Unpacked, the weights stay in registers.
                    a, b, c, d, e, f, g, h, i, j, k, m, n, bias = filters[index]
                    for x in range(count):
                        response = bias + a * pairs[0, x] + b * pairs[1, x] + c * pairs[2, x]
                        response += d * pairs[3, x] + e * pairs[4, x] + f * pairs[5, x]
                        response += g * pairs[6, x] + h * pairs[7, x] + i * pairs[8, x]
                        response += j * pairs[9, x] + k * pairs[10, x] + m * pairs[11, x]
                        response = (response + n * pairs[12, x]) * pairs[13, x]
                        dark[x] += min(response, zero) * response
                        bright[x] += max(response, zero) * response
            for index in range(len(filters)):
                for side in range(2):
                    out = energies[index, side, row, left // cell_px :]
                    _sum_cells(totals[index, side], out, -(-count // cell_px), cell_px)


@njit(inline="always", fastmath=True)  # type: ignore[untyped-decorator]
def _sum_cells(columns: Array, out: Array, cells: int, cell_px: int) -> None:
    if cell_px == 2:
        for cell in range(cells):
            out[cell] = columns[2 * cell] + columns[2 * cell + 1]
    elif cell_px == 4:
        for cell in range(cells):
            x = 4 * cell
            out[cell] = columns[x] + columns[x + 1] + columns[x + 2] + columns[x + 3]
    else:
        for cell in range(cells):
            x = 8 * cell
            out[cell] = columns[x] + columns[x + 1] + columns[x + 2] + columns[x + 3]
            out[cell] += columns[x + 4] + columns[x + 5] + columns[x + 6] + columns[x + 7]
