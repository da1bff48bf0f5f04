"""From the filters' energies in each cell to the detectors' maps."""

import cv2
import numpy as np

from edge.checks.surface.filters import middle_and_spread, robust_scatter
from edge.core.arrays import Array
from edge.core.compiling import kernel

# Each with how many cells it pools along its longer side
DETECTORS = {
    "dark spot": 1, "bright spot": 1, "dark line": 1, "bright line": 1, "dark streak": 4,
    "bright streak": 4, "roughness": 2, "band": 16, "colour": 1, "tone": 1, "smoothness": 3,
}  # fmt: skip
STREAKS, ROUGHNESS, BAND, COLOUR, TONE, SMOOTHNESS = 4, 6, 7, 8, 9, 10

_BLOCK_CELLS, _SURROUND_BLOCKS = 8, 5
_MOST_USUAL = np.float32(3)  # An energy counts for no more in a mean, so that a flaw moves none.
_MOST_MOTTLE = 0.2  # A block counts for no more in the mean, so that a few holes do not move it.
_HUE_DOUBT = np.float32(0.1**2)  # How brightness goes with hue holds less, the further out.
_compiled = kernel(fastmath=True)


def brightness_maps(sums: Array) -> Array:
    """(detectors, rows, columns) from `Kernels.filter_cells`. Colour and tone are left at -1."""
    covered = sums[-1]
    some = _some_of(covered)
    usual = np.minimum(sums[:-1].reshape(12, -1)[:, some], _MOST_USUAL).mean(axis=1)
    blocks = _block_means(sums, usual)
    surround = cv2.blur(blocks, (_SURROUND_BLOCKS,) * 2, borderType=cv2.BORDER_REPLICATE)
    # Light and focus fall away across a frame, and the noise changes with them.
    gains = 2 * (usual.reshape(6, 2).sum(axis=1) + 0.05) / (surround + 0.05)
    maps = np.empty((len(DETECTORS), *covered.shape), np.float32)
    sources = np.empty((6, *covered.shape), np.float32)
    _combine(sums, usual, gains.astype(np.float32), maps, sources)
    leanings = [np.abs(_pooled(each, 4, 4)) for each in sources[:4]]
    for side in range(2):
        np.sqrt(1 + np.maximum(leanings[side], leanings[side + 2]), out=maps[STREAKS + side])
    np.sqrt(np.abs(1 + _pooled(sources[4], 2, 2)), out=maps[ROUGHNESS])
    white = np.minimum(sources[5].reshape(-1)[some], _MOST_USUAL).mean()
    np.sqrt((white + 0.1) / (white + 0.1 + _pooled(sources[5] - white, 3, 3)), out=maps[SMOOTHNESS])
    maps[BAND], maps[COLOUR], maps[TONE] = 0, -1, -1
    for shape in ((16, 2), (2, 16)):
        band = np.sqrt(np.abs(white + _pooled(sources[5] - white, *shape)))
        middle, spread = middle_and_spread(band.reshape(-1)[some])
        away = np.abs(band - middle) * np.float32(1 / (spread + 0.02 + covered.size**-0.5))
        np.maximum(maps[BAND], away, out=maps[BAND], where=covered > 0)
    return maps


def colour_map(
    own: Array, surround: Array, step: int, floor: float, brightness_too: bool, out: Array
) -> float:
    """How far the colour is from its surroundings': all of it, or what brightness does not explain.

    Both planes are multiplied by their fourth channel, a weight. The surround is four times
    coarser, and a cell is `step` of the finer one's pixels wide. Returns the usual distance in
    brightness.
    """
    surround = cv2.pyrUp(cv2.pyrUp(surround / np.maximum(surround[..., 3:], 1e-6)))
    rows, columns = np.divmod(_some_of(own[::2, ::2, 3]), -(-own.shape[1] // 2))
    some, round_them = own[2 * rows, 2 * columns], surround[2 * rows, 2 * columns]
    samples = (some - round_them * some[:, 3:])[:, :3].astype(float)
    whitening = np.linalg.inv(np.linalg.cholesky(robust_scatter(samples, floor, 0)))
    _distances(own, surround, whitening.astype(np.float32), step, brightness_too, out)
    return float(np.minimum(np.abs(samples[:, 0]), _MOST_MOTTLE).mean() + floor / 4)


def _some_of(weights: Array) -> Array:
    """About 1,500 of the places that lie wholly on the part."""
    at = np.flatnonzero(weights >= 0.9 * weights.max())
    return at[:: (len(at) // 1500) | 1]


def _pooled(values: Array, rows: int, columns: int) -> Array:
    return cv2.blur(values, (columns, rows), borderType=cv2.BORDER_CONSTANT)


@_compiled
def _block_means(sums: Array, usual: Array) -> Array:
    """(rows, columns, 6): each filter's energy. What is off the part counts as usual."""
    _, rows, columns = sums.shape
    means = np.empty((-(-rows // _BLOCK_CELLS), -(-columns // _BLOCK_CELLS), 6), np.float32)
    totals = np.empty(columns, np.float32)
    for index in range(6):
        both = usual[2 * index] + usual[2 * index + 1]
        for block_row in range(len(means)):
            top, bottom = block_row * _BLOCK_CELLS, min((block_row + 1) * _BLOCK_CELLS, rows)
            totals[:] = 0
            for y in range(top, bottom):
                dark, bright, covered = sums[2 * index, y], sums[2 * index + 1, y], sums[12, y]
                for x in range(columns):
                    own = min(dark[x], _MOST_USUAL) + min(bright[x], _MOST_USUAL)
                    totals[x] += own + both * (np.float32(1) - covered[x])
            for block in range(means.shape[1]):
                left, right = block * _BLOCK_CELLS, min((block + 1) * _BLOCK_CELLS, columns)
                total = np.float32(0)
                for x in range(left, right):
                    total += totals[x]
                means[block_row, block, index] = total / ((right - left) * (bottom - top))
    return means


@_compiled
def _combine(sums: Array, usual: Array, gains: Array, maps: Array, sources: Array) -> None:
    """The spots' and lines' maps; and to be pooled, four leanings, all energy, and white energy.

    A spot answers lines of every direction alike. A leaning is one line less the one across it.
    """
    _, rows, columns = sums.shape
    gain, level = np.empty((6, columns), np.float32), np.empty((12, columns), np.float32)
    one = np.float32(1)
    for y in range(rows):
        for index in range(6 if y % _BLOCK_CELLS == 0 else 0):
            for x in range(columns):
                gain[index, x] = gains[y // _BLOCK_CELLS, x // _BLOCK_CELLS, index]
        for index in range(12):
            own, covered, out, by = sums[index, y], sums[12, y], level[index], gain[index // 2]
            typical = usual[index]
            for x in range(columns):
                out[x] = (own[x] + typical * (one - covered[x])) * by[x]
        for side in range(2):
            spot, a, b, c, d = (
                level[side],
                level[2 + side],
                level[4 + side],
                level[6 + side],
                level[8 + side],
            )
            spots, lines = maps[side, y], maps[2 + side, y]
            upright, slanted = sources[side, y], sources[2 + side, y]
            for x in range(columns):
                spots[x] = np.sqrt(abs(spot[x]))
            for x in range(columns):
                lines[x] = np.sqrt(abs(max(max(a[x], b[x]), max(c[x], d[x]))))
            for x in range(columns):
                upright[x], slanted[x] = a[x] - c[x], b[x] - d[x]
        everything, white = sources[4, y], sources[5, y]
        for x in range(columns):
            everything[x] = -one
            white[x] = (level[10, x] + level[11, x]) * np.float32(0.5)
        for index in range(12):
            for x in range(columns):
                everything[x] += level[index, x] * np.float32(1 / 12)


@_compiled
def _distances(
    own: Array, surround: Array, whitening: Array, step: int, brightness_too: bool, out: Array
) -> None:
    """The highest in each cell. Cells begin one pixel in."""
    (a, _, _), (b, c, _), (d, e, f) = whitening[0], whitening[1], whitening[2]
    width = min(own.shape[1], 1 + step * out.shape[1])
    squares = np.zeros(1 + step * out.shape[1], np.float32)
    out[:] = 0
    for y in range(1, min(len(own), 1 + step * len(out))):
        near, far, highest = own[y].reshape(-1), surround[y].reshape(-1), out[(y - 1) // step]
        for x in range(width):
            weight = near[4 * x + 3]
            light = near[4 * x] - weight * far[4 * x]
            red = near[4 * x + 1] - weight * far[4 * x + 1]
            blue = near[4 * x + 2] - weight * far[4 * x + 2]
            lit, hue = (a * light) ** 2, (b * light + c * red) ** 2
            hue += (d * light + e * red + f * blue) ** 2
            squares[x] = lit + hue if brightness_too else hue / (np.float32(1) + _HUE_DOUBT * lit)
        for x in range(len(highest)):
            square = max(squares[np.uint64(1 + step * x)], squares[np.uint64(step + step * x)])
            highest[x] = max(highest[x], np.sqrt(square))
