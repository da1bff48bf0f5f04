"""Conversions between colour spaces. Colours lie on the last axis; white has Y = 1."""

import numpy as np
from numpy.typing import ArrayLike

from edge.core.arrays import Array

# IEC 61966-2-1
SRGB_TO_XYZ = np.array(
    [[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]
)
SRGB_WHITE = SRGB_TO_XYZ.sum(axis=1)
SRGB_KNEE = 0.04045
SRGB_TOE_SLOPE = 12.92

_XYZ_TO_SRGB = np.linalg.inv(SRGB_TO_XYZ)
_LAB_KNEE = 6 / 29
_F_TO_LAB = np.array([[0.0, 500, 0], [116, -500, 200], [0, 0, -200]])
_LAB_TO_F = np.linalg.inv(_F_TO_LAB)
_LAB_OFFSET = np.array([16.0, 0, 0])
# (31, 3), for 400 to 700 nm under D65 with the 10 degree observer. A test derives it again.
REFLECTANCE_TO_SRGB = 1e-4 * np.array([
    [12, 52, 109, 138, 138, 58, -98, -312, -516, -644, -755, -805, -742, -548, -235, 175, 653,
     1153, 1601, 1882, 2037, 1952, 1633, 1203, 807, 489, 279, 151, 73, 32, 29],
    [-8, -40, -92, -131, -154, -109, 19, 212, 427, 607, 815, 1025, 1194, 1302, 1296, 1201, 1020,
     781, 528, 288, 110, -8, -64, -71, -59, -41, -24, -14, -7, -3, -3],
    [69, 336, 824, 1305, 1889, 2136, 1889, 1368, 779, 357, 132, 0, -77, -122, -145, -151, -141,
     -121, -99, -74, -55, -39, -25, -16, -9, -5, -3, -1, -1, 0, 0],
]).T  # fmt: skip


def srgb_decode(encoded: ArrayLike) -> Array:
    value = np.asarray(encoded)
    curve = ((np.maximum(value, SRGB_KNEE) + 0.055) / 1.055) ** 2.4
    linear: Array = np.where(value <= SRGB_KNEE, value / SRGB_TOE_SLOPE, curve)
    return linear


def srgb_encode(linear: ArrayLike) -> Array:
    """Clips to the range 0 to 1."""
    value = np.clip(linear, 0, 1)
    curve = 1.055 * value ** (1 / 2.4) - 0.055
    encoded: Array = np.where(value <= SRGB_KNEE / SRGB_TOE_SLOPE, value * SRGB_TOE_SLOPE, curve)
    return encoded


def srgb_bytes(linear: ArrayLike) -> Array:
    return np.asarray(np.rint(255 * srgb_encode(np.nan_to_num(np.asarray(linear)))), np.uint8)


def xyz_to_lab(xyz: ArrayLike, white: ArrayLike) -> Array:
    """CIE 1976 L*a*b* (CIE 15)."""
    ratio = np.asarray(xyz) / np.asarray(white)
    f = np.where(ratio > _LAB_KNEE**3, np.cbrt(ratio), ratio / (3 * _LAB_KNEE**2) + 4 / 29)
    lab: Array = f @ _F_TO_LAB - _LAB_OFFSET
    return lab


def lab_to_xyz(lab: ArrayLike, white: ArrayLike) -> Array:
    f = (np.asarray(lab) + _LAB_OFFSET) @ _LAB_TO_F
    xyz: Array = np.where(f > _LAB_KNEE, f**3, 3 * _LAB_KNEE**2 * (f - 4 / 29)) * np.asarray(white)
    return xyz


def _hunter_axes(white: Array) -> Array:
    """Ka and Kb: Hunter's 175 and 70 for illuminant C, carried to another white (ASTM D2244)."""
    return np.asarray(np.array([175, 70]) * np.sqrt(white[::2] / [0.98043, 1.18115]))


def xyz_to_hunter_lab(xyz: ArrayLike, white: Array) -> Array:
    x, y, z = np.moveaxis(np.asarray(xyz) / white, -1, 0)
    root, (ka, kb) = np.sqrt(np.maximum(y, 1e-12)), _hunter_axes(white)
    return np.stack([100 * root, ka * (x - y) / root, kb * (y - z) / root], axis=-1)


def hunter_lab_to_xyz(lab: ArrayLike, white: Array) -> Array:
    lightness, a, b = np.moveaxis(np.asarray(lab), -1, 0)
    root, (ka, kb) = lightness / 100, _hunter_axes(white)
    ratios = [root * (root + a / ka), root**2, root * (root - b / kb)]
    return np.asarray(np.stack(ratios, axis=-1) * white)


def lab_to_linear_srgb(lab: ArrayLike) -> Array:
    linear: Array = lab_to_xyz(lab, SRGB_WHITE) @ _XYZ_TO_SRGB.T
    return linear


def lab_to_srgb(lab: ArrayLike) -> Array:
    """For display, 0 to 1: the colour's own white is shown as the screen's."""
    return srgb_encode(lab_to_linear_srgb(lab))


def hex_codes(lab: ArrayLike) -> list[str]:
    """#rrggbb for each of (n, 3) colours."""
    return [f"#{bytes(rgb).hex()}" for rgb in srgb_bytes(lab_to_linear_srgb(lab)).tolist()]
