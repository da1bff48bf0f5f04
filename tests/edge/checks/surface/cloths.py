"""Photographs of cloth, plain and patterned, and flaws to paint on them."""

import cv2
import numpy as np

from edge.colour.spaces import srgb_bytes, srgb_decode
from edge.simulator.patterns import Patterned

RED, CREAM, NAVY = (
    np.array([0.45, 0.06, 0.05]),
    np.array([0.6, 0.58, 0.5]),
    np.array([0.03, 0.04, 0.13]),
)
# Sizes in mm, and what each does to linear light
FLAWS = {
    "hole": ((2, 2), lambda light: np.full_like(light, 0.015)),
    "oil spot": ((4, 4), lambda light: light * (0.8, 0.78, 0.7)),
    "streak": ((0.7, 40), lambda light: light * 0.8),
    "slub": ((10, 0.8), lambda light: light * 1.3),
}


def weave(seed, size=320, turn_deg=0.0):
    """A gain near 1: threads four pixels apart, each a little uneven."""
    rng, side = np.random.default_rng(seed), 3 * size // 2
    y, x = np.indices((side, side))
    threads = 0.03 * (rng.standard_normal(side)[x // 2] + rng.standard_normal(side)[y // 2])
    gain = 1 + 0.2 * np.cos(x * np.pi / 2) * np.cos(y * np.pi / 2) + threads
    return _middle(gain + 0.05 * rng.standard_normal((side, side)), size, turn_deg)


def plain(seed, colour=RED, size=320, turn_deg=0.0):
    return srgb_bytes(weave(seed, size, turn_deg)[..., None] * colour)


def patterned(pattern, seed, ground=CREAM, colour=RED, size=480, turn_deg=0.0):
    """At five pixels to a millimetre."""
    share = Patterned(pattern, None, seed, 0.3 * size, 0.3 * size).coloured
    share = _middle(cv2.GaussianBlur(share, (0, 0), 0.6), size, turn_deg)[..., None]
    return srgb_bytes((ground + share * (colour - ground)) * weave(seed, size, turn_deg)[..., None])


def painted(picture, kind, x, y, px_per_mm=5.0, times=1.0):
    """Returns it with the flaw, and the flaw's mask."""
    (width_mm, length_mm), spoil = FLAWS[kind]
    rows, columns = np.indices(picture.shape[:2])
    across, along = (columns - x) / px_per_mm / times, (rows - y) / px_per_mm / times
    if kind == "streak":
        inside = (np.abs(across - 0.01 * along) < width_mm / 2) & (np.abs(along) < length_mm / 2)
    else:
        inside = np.hypot(across / width_mm, along / length_mm) < 0.5
    softness_px = 0.4 * px_per_mm if kind == "oil spot" else 0.6
    share, light = (
        cv2.GaussianBlur(inside.astype(float), (0, 0), softness_px),
        srgb_decode(picture / 255),
    )
    return srgb_bytes(light + share[..., None] * (spoil(light) - light)), inside


def _middle(values, size, turn_deg):
    matrix = cv2.getRotationMatrix2D((len(values) / 2,) * 2, turn_deg, 1)
    matrix[:, 2] -= (len(values) - size) // 2
    return cv2.warpAffine(values, matrix, (size, size), flags=cv2.INTER_CUBIC)
