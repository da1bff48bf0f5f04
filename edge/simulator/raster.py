"""The renderer's two per-pixel loops. They work on a band of rows, which stays in the cache."""

import numpy as np

from edge.core.arrays import Array
from edge.core.compiling import kernel

_compiled = kernel(fastmath=True)


@_compiled
def paint(
    band: Array, top: int, channels: Array, texture: Array, to_item: Array, weave: Array,
    wave: Array, to_weave: Array, translucent: bool,
) -> None:  # fmt: skip
    """Draw a texture over `band` (rows, width, planes), whose first row is the frame's `top`.

    `to_item` maps a pixel (x, y, 1) to shares of the item's width and length, and `to_weave` to a
    place in the weave's table. `channels[y % 2, x % 2]` is the colour of a pixel's first plane.
    """
    rows, columns = texture.shape[:2]
    wrap, fine_wrap, steps = weave.shape[0] - 1, len(wave) - 1, len(wave) // weave.shape[0]
    for row in range(band.shape[0]):
        y = top + row
        first, last = 0.0, float(band.shape[1])
        for axis in range(2):
            start, slope = to_item[axis, 1] * y + to_item[axis, 2], to_item[axis, 0]
            if abs(slope) > 1e-12:
                enters, leaves = -start / slope, (1 - start) / slope
                first, last = max(first, min(enters, leaves)), min(last, max(enters, leaves))
            elif not 0 <= start < 1:
                last = 0.0
        u0 = (to_item[0, 1] * y + to_item[0, 2]) * columns - 0.5
        v0 = (to_item[1, 1] * y + to_item[1, 2]) * rows - 0.5
        du, dv = to_item[0, 0] * columns, to_item[1, 0] * rows
        s0, t0 = to_weave[0, 1] * y + to_weave[0, 2], to_weave[1, 1] * y + to_weave[1, 2]
        ds, dt = to_weave[0, 0], to_weave[1, 0]
        # Unsigned indices spare numba its test for negative ones.
        for x in range(np.uint64(np.ceil(first)), np.uint64(max(np.ceil(last), 0.0))):
            at = np.float64(x)
            s, t = s0 + ds * at, t0 + dt * at
            gain = weave[np.uint64(int(t) & wrap), np.uint64(int(s) & wrap)]
            across = wave[np.uint64(int(s * steps) & fine_wrap)]
            gain += across * wave[np.uint64(int(t * steps) & fine_wrap)]
            channel = channels[y & 1, x & np.uint64(1)]
            if rows == 1 and columns == 1:
                for plane in range(np.uint64(band.shape[2])):
                    under = band[row, x, plane] if translucent else gain
                    band[row, x, plane] = under * texture[0, 0, channel + plane]
                continue
            u, v = max(u0 + du * at, 0.0), max(v0 + dv * at, 0.0)
            left, upper = np.uint64(int(u)), np.uint64(int(v))
            right, lower = (
                np.uint64(min(int(u) + 1, columns - 1)),
                np.uint64(min(int(v) + 1, rows - 1)),
            )
            across, down = np.float32(u - int(u)), np.float32(v - int(v))
            for plane in range(np.uint64(band.shape[2])):
                c = channel + plane
                above = texture[upper, left, c]
                above += across * (texture[upper, right, c] - above)
                below = texture[lower, left, c]
                below += across * (texture[lower, right, c] - below)
                band[row, x, plane] = gain * (above + down * (below - above))


@_compiled
def read_out(
    light: Array, row_gain: Array, column_gain: Array, normals: Array, starts: Array,
    sensor: Array, counts: Array,
) -> None:  # fmt: skip
    """Turn rows of light into counts.

    Each row takes its fixed pattern and its noise from `normals`, at its two `starts`. `sensor` is
    the pattern's strength, shot variance at full scale, read variance, black level and top count.
    """
    pattern, shot, read, black, top = sensor[0], sensor[1], sensor[2], sensor[3], sensor[4]
    zero, one, half = np.float32(0), np.float32(1), np.float32(0.5)
    for row in range(light.shape[0]):
        fixed, noise = normals[starts[row, 0] :], normals[starts[row, 1] :]
        source, target, gain = light[row], counts[row], row_gain[row]
        for x in range(light.shape[1]):
            signal = max(source[x] * gain * column_gain[x] * (one + pattern * fixed[x]), zero)
            signal += np.sqrt(signal * shot + read) * noise[x]
            target[x] = np.int32(min(max((black + signal) * top + half, zero), top))
