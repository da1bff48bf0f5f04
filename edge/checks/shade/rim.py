"""How far the cloth along a part's edge is from the rest, at each of three blurs."""

import cv2
import numpy as np

from edge.checks.silhouette import Rim
from edge.core.arrays import Array
from edge.core.compiling import kernel

BLURS = 3  # Of 3 x 3 subcells, each on top of the last, so that no weave beats with one box
_SLOTS = 4  # For a subcell: its three differences, and its weight
_REACH = np.ones((2 * BLURS - 1,) * 2, np.uint8)


def rim_distances(rim: Rim, away: Array) -> Array:
    """(BLURS, counted subcells). `away` is the difference of each of the rim's `channels`."""
    # With a border of nothing. Only what a blur must carry is visited: the rim is a small share.
    counted = cv2.copyMakeBorder(rim.counted, 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    near = cv2.copyMakeBorder(cv2.dilate(rim.counted, _REACH), 1, 1, 1, 1, cv2.BORDER_CONSTANT)
    runs = _SLOTS * (np.flatnonzero(near.ravel()[1:] != near.ravel()[:-1]) + 1).reshape(-1, 2)
    source, target = np.zeros((2, _SLOTS * counted.size), np.float32)
    places = _lay_out(np.array(rim.cells), away, counted, source)
    distances = np.empty((BLURS, len(places)), np.float32)
    for blurred in distances:
        _blur(source, target, runs, _SLOTS * counted.shape[1], places, blurred)
        source, target = target, source
    return distances


@kernel()
def _lay_out(cells: Array, away: Array, counted: Array, slots: Array) -> Array:
    count, places, total = away.shape[1], np.empty(away.size // 3, np.uint32), 0
    for cell, (row, column) in enumerate(cells.T):
        for down in range(count):
            for across in range(count):
                y, x = count * row + down + 1, count * column + across + 1
                if counted[y, x]:
                    at = _SLOTS * (y * counted.shape[1] + x)
                    for channel in range(3):
                        slots[at + channel] = away[cell, down, across, channel]
                    slots[at + 3], places[total] = 1, at
                    total += 1
    return places[:total]


@kernel(fastmath=True)
def _blur(
    source: Array, target: Array, runs: Array, line: int, places: Array, distances: Array
) -> None:
    step, down = np.uint64(_SLOTS), np.uint64(line)  # Unsigned indices let it vectorise.
    for run in range(len(runs)):
        for at in range(np.uint64(runs[run, 0]), np.uint64(runs[run, 1])):
            above = source[at - down - step] + source[at - down] + source[at - down + step]
            level = source[at - step] + source[at] + source[at + step]
            below = source[at + down - step] + source[at + down] + source[at + down + step]
            target[at] = (above + level + below) * np.float32(1 / 9)
    for index, at in enumerate(places):
        square = target[at] ** 2 + target[at + 1] ** 2 + target[at + 2] ** 2
        # A block that is partly outside the rim is noisier, so it counts for less.
        distances[index] = np.sqrt(square / target[at + 3])
