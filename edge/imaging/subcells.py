"""A finer look at some of a grid's cells, such as those along a part's edge.

They are a small share of the frame, so this reads the host's copy on every kind of station.
"""

import numpy as np

from edge.core.arrays import Array
from edge.core.compiling import kernel
from edge.imaging.frames import PixelFormat
from edge.imaging.imager import LoadedFrame
from edge.imaging.sampling import decode_table

MOST_PER_SIDE = 4
_MOST_QUADS = 4  # Along each side of a subcell. Past 5 MP, that many stand for the rest.


def subcells_per_side(cell_px: int) -> int:
    """A subcell holds at least one Bayer quad."""
    return min(MOST_PER_SIDE, cell_px // 2)


def read_subcells(frame: LoadedFrame, rows: Array, columns: Array) -> Array:
    """(cells, subcells, 3) mean linear RGB, each cell's subcells row by row."""
    pixels, form, cell_px = frame.pixels, frame.pixel_format, frame.grid.cell_px
    if frame.wide:
        pixels, form = frame.wide.pixels, PixelFormat()
    count = subcells_per_side(cell_px)
    lines = pixels.reshape(len(pixels), -1)
    lines.flags.writeable = False  # One compiled variant serves every caller.
    decode = decode_table(form.encoding, form.full_scale(pixels), pixels.itemsize)
    means = np.empty((len(rows), count * count, 3), np.float32)
    sites = np.array(["RGB".index(colour) for colour in form.bayer or ""], np.intp)
    _read(lines, pixels[0, 0].size, sites, decode, rows, columns, cell_px // 2, count, means)
    return means @ frame.wide.to_srgb.T.astype(np.float32) if frame.wide else means


@kernel(fastmath=True)
def _read(
    lines: Array, channels: int, sites: Array, decode: Array, rows: Array, columns: Array,
    quads: int, count: int, means: Array,
) -> None:  # fmt: skip
    side = quads // count
    step = -(-side // _MOST_QUADS)
    taken = -(-side // step)
    share = np.float32(1 / taken**2)
    for cell in range(len(rows)):
        for index in range(count * count):
            top = rows[cell] * quads + index // count * quads // count
            left = columns[cell] * quads + index % count * quads // count
            a = b = c = d = np.float32(0)
            for down in range(taken):
                upper, lower = lines[2 * (top + down * step)], lines[2 * (top + down * step) + 1]
                for across in range(taken):
                    x = np.uint64(2 * (left + across * step) * channels)
                    y = x + np.uint64(channels)
                    if channels == 1:
                        a, b = a + decode[upper[x]], b + decode[upper[y]]
                        c, d = c + decode[lower[x]], d + decode[lower[y]]
                    else:  # Two pixels of the quad, on its diagonal
                        one, two = np.uint64(1), np.uint64(2)
                        a += decode[upper[x]] + decode[lower[y]]
                        b += decode[upper[x + one]] + decode[lower[y + one]]
                        c += decode[upper[x + two]] + decode[lower[y + two]]
            mean = means[cell, index]
            if channels == 1:
                mean[0] = mean[1] = mean[2] = 0
                for site, total in enumerate((a, b, c, d)):
                    mean[sites[site]] += total * share
                mean[1] /= 2
            else:
                mean[0], mean[1], mean[2] = a * share / 2, b * share / 2, c * share / 2
