"""The filtering pass's CPU kernel, the twin of filtering.cu."""

import numpy as np
from numba import njit

from edge.core.arrays import Array
from edge.core.compiling import kernel

_CHUNK = 128  # Columns at a time, so that the working rows stay in the first cache


# Indices are unsigned, which spares numba its test for negative ones; and no slice is made in a
# loop, since each would count a reference.
@kernel(fastmath=True)
def filter_rows(
    plane: Array, valid: Array, filters: Array, cell_px: int, sums: Array, first: int, end: int
) -> None:
    height, width = plane.shape[0] - 4, plane.shape[1] - 4
    pairs, totals = np.empty((14, _CHUNK), np.float32), np.empty((len(sums), _CHUNK), np.float32)
    zero, u = np.float32(0), np.uint64
    for row in range(first, end):
        for left in range(0, width, _CHUNK):
            count = u(min(_CHUNK, width - left))
            totals[:] = 0
            for y in range(row * cell_px, min((row + 1) * cell_px, height)):
                for tap in range(u(13)):
                    down, across = np.int64(tap) // 5, np.int64(tap) % 5
                    near_y, near_x = u(y + down), u(left + across)
                    far_y, far_x = u(y + 4 - down), u(left + 4 - across)
                    for x in range(count):
                        pairs[tap, x] = plane[near_y, near_x + x] + plane[far_y, far_x + x]
                for x in range(count):
                    pairs[13, x] = np.float32(valid[u(y + 2), u(left + 2) + x]) * np.float32(
                        1 / 255
                    )
                    totals[12, x] += pairs[13, x]
                for index in range(u(6)):
                    dark, bright = index + index, index + index + u(1)
                    # Unpacked, the weights stay in registers.
                    a, b, c, d, e, f, g, h, i, j, k, m, n, bias = filters[index]
                    for x in range(count):
                        response = bias + a * pairs[0, x] + b * pairs[1, x] + c * pairs[2, x]
                        response += d * pairs[3, x] + e * pairs[4, x] + f * pairs[5, x]
                        response += g * pairs[6, x] + h * pairs[7, x] + i * pairs[8, x]
                        response += j * pairs[9, x] + k * pairs[10, x] + m * pairs[11, x]
                        response += n * pairs[12, x]
                        weighted = response * pairs[13, x]
                        totals[dark, x] += min(response, zero) * weighted
                        totals[bright, x] += max(response, zero) * weighted
            _sum_cells(
                totals, sums, u(row), u(left // cell_px), -(-np.int64(count) // cell_px), cell_px
            )


@njit(inline="always", fastmath=True)  # type: ignore[untyped-decorator]
def _sum_cells(totals: Array, sums: Array, row: int, left: int, cells: int, cell_px: int) -> None:
    """By adding neighbours, again and again."""
    u = np.uint64
    halves = np.empty(_CHUNK // 2, np.float32)
    for index in range(u(len(sums))):
        side = cell_px
        while side > 1:
            side //= 2
            for x in range(u(cells * side)):
                halves[x] = totals[index, x + x] + totals[index, x + x + u(1)]
            for x in range(u(cells * side)):
                totals[index, x] = halves[x]
        for x in range(u(cells)):
            sums[index, row, left + x] = totals[index, x] * np.float32(1 / cell_px**2)
