"""From a file's own colour space to sRGB, relative colorimetric.

Pillow's Little CMS binding rounds to 8 bits, which costs up to 1 dE00 on dark cloth. So the usual
camera and editor profiles (three curves and a matrix) are applied here, into 16 bits.
"""

import io
import struct
from dataclasses import replace
from functools import cache, lru_cache
from typing import Any

import cv2
import numpy as np
from PIL import Image, ImageCms

from edge.colour.spaces import srgb_decode, srgb_encode
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.imaging.exposures import rescaled
from edge.imaging.frames import Exposure, WideGamut

FULL = 65535
BAND_PIXELS = 20_000  # Keeps the floating-point copy in the cache.
_CLIPPED = 0.99  # Of linear light: a little under what the measurement counts as clipped

Primaries = tuple[float, float, float, float, float, float]  # x and y of each; white is D65.
Space = bytes | tuple[Primaries, float | None]
"""An ICC profile, or primaries with a gamma (None: sRGB's curve)."""

_SRGB: Primaries = (0.64, 0.33, 0.30, 0.60, 0.15, 0.06)
_P3: Primaries = (0.68, 0.32, 0.265, 0.69, 0.15, 0.06)
_REC_2020: Primaries = (0.708, 0.292, 0.170, 0.797, 0.131, 0.046)
_D65 = np.array([0.3127, 0.3290, 0.3583]) / 0.3290
ADOBE_RGB: Space = ((0.64, 0.33, 0.21, 0.71, 0.15, 0.06), 563 / 256)
# ITU-T H.273. 2 is "unspecified". Still pictures that name a video's curve are shown with sRGB's.
_CODED_PRIMARIES = {1: _SRGB, 2: _SRGB, 9: _REC_2020, 12: _P3}
_CODED_GAMMAS = {**dict.fromkeys((1, 2, 6, 13, 14, 15)), 4: 2.2, 8: 1.0}
_PRIMARY_TAGS = (b"rXYZ", b"gXYZ", b"bXYZ")


def coded_space(primaries: int, transfer: int) -> Space:
    """As HEIC and PNG name one by numbers."""
    if primaries not in _CODED_PRIMARIES or transfer not in _CODED_GAMMAS:
        raise InputError("is in HDR or a video's colour space; export it as sRGB or Display P3")
    return _CODED_PRIMARIES[primaries], _CODED_GAMMAS[transfer]


def described_space(chromaticity: Any, inverse_gamma: float | None) -> Space | None:
    """By PNG's cHRM and gAMA. Editors write sRGB's primaries and 1 / 2.2 when they mean sRGB."""
    white, primaries = (chromaticity[:2], chromaticity[2:]) if chromaticity else (None, _SRGB)
    if white and not np.allclose(white, _D65[:2] / _D65.sum(), atol=0.002):
        raise InputError("names a white other than D65, and has no profile; export it as sRGB")
    gamma = 1 / inverse_gamma if inverse_gamma else None
    is_srgb = np.allclose(primaries, _SRGB, atol=0.002) and abs((gamma or 2.2) - 2.2) < 0.03
    return None if is_srgb else (primaries, gamma)


def to_srgb(exposure: Exposure, space: Space, inks: bool) -> Exposure:
    """RGB, RGBA or (with `inks`) CMYK in. Alpha is kept, and in `wide` what sRGB cannot hold."""
    pixels = rescaled(exposure.pixels, exposure.bits or 16, 16)
    try:
        shaper = None if inks else _shaper(space, int(np.iinfo(pixels.dtype).max))
        if shaper is None:
            assert isinstance(space, bytes)
            return _through_tables(pixels, space, inks)
    except (OSError, ValueError, KeyError, struct.error, ImageCms.PyCMSError) as error:
        raise InputError(
            "has a colour profile that is damaged or not for its kind of pixels; export it as sRGB"
        ) from error
    curves, matrix = shaper
    if _has_srgb_curves(curves) and np.abs(matrix - np.eye(3)).max() < 2e-3:
        return exposure  # The many sRGB profiles in use differ by their rounding.
    colour, clipped = _through_matrix(pixels[..., :3], curves, matrix)
    alpha = pixels[..., 3:] * np.uint16(FULL // np.iinfo(pixels.dtype).max)
    result = Exposure(np.dstack([colour, alpha]) if alpha.size else colour, bits=16)
    if not clipped:
        return result
    own = pixels[..., :3]
    own = own if _has_srgb_curves(curves) else _through_matrix(own, curves, np.eye(3))[0]
    return replace(result, wide=WideGamut(np.ascontiguousarray(own), matrix))


def _through_tables(pixels: Array, profile: bytes, inks: bool) -> Exposure:
    mode = "CMYK" if inks else "RGBA"[: pixels.shape[2]]
    if pixels.dtype != np.uint8:
        pixels = np.rint(pixels / 257).astype(np.uint8)
    image = Image.frombytes(mode, pixels.shape[1::-1], pixels.tobytes())
    srgb = np.array(_table_transform(profile, mode, _SRGB).apply(image))
    if 0 < srgb[..., :3].min() <= srgb[..., :3].max() < 255:
        return Exposure(srgb)
    own = np.array(_table_transform(profile, mode, _REC_2020).apply(image).convert("RGB"))
    return Exposure(srgb, wide=WideGamut(own, _matrix_of(_REC_2020)))


@lru_cache(maxsize=8)
def _table_transform(profile: bytes, mode: str, primaries: Primaries) -> ImageCms.ImageCmsTransform:
    """To sRGB's own profile, with these primaries in place of its own."""
    target, tags = _srgb_profile(), _tags(_srgb_profile())
    for name, xyz in zip(_PRIMARY_TAGS, (_primaries(tags) @ _matrix_of(primaries)).T, strict=True):
        numbers = np.rint(xyz * 65536).astype(">i4").tobytes()
        target = target.replace(tags[name], tags[name][:8] + numbers)
    return ImageCms.buildTransform(
        ImageCms.ImageCmsProfile(io.BytesIO(profile)),
        ImageCms.ImageCmsProfile(io.BytesIO(target)),
        mode,
        "RGBA" if mode == "RGBA" else "RGB",
        ImageCms.Intent.RELATIVE_COLORIMETRIC,
    )


def _through_matrix(colour: Array, curves: Array, matrix: Array) -> tuple[Array, bool]:
    """16 bits in sRGB's curve, and whether any value is clipped."""
    result, clipped = np.empty(colour.shape, np.uint16), False
    step = BAND_PIXELS // colour.shape[1] + 1
    for top in range(0, len(colour), step):
        rows = slice(top, top + step)
        planes = [curve.take(colour[rows, :, index]) for index, curve in enumerate(curves)]
        linear = cv2.transform(cv2.merge(planes), matrix * FULL)
        clipped = clipped or bool(linear.min() < 0 or linear.max() > _CLIPPED * FULL)
        result[rows] = _encoding_table().take((linear + 0.5).astype(np.int32), mode="clip")
    return result, clipped


@cache
def _srgb_profile() -> bytes:
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@cache
def _encoding_table() -> Array:
    table: Array = np.rint(srgb_encode(np.linspace(0, 1, FULL + 1)) * FULL).astype(np.uint16)
    return table


def _has_srgb_curves(curves: Array) -> bool:
    step = curves.shape[1] // 255
    return bool(np.abs(curves[:, ::step] - srgb_decode(np.linspace(0, 1, 256))).max() < 5e-4)


@lru_cache(maxsize=4)
def _shaper(space: Space, full_scale: int) -> tuple[Array, Array] | None:
    """Curves (3, full_scale + 1) to linear light and a matrix to sRGB; None if it has tables."""
    levels = np.linspace(0, 1, full_scale + 1)
    if not isinstance(space, bytes):
        primaries, gamma = space
        curve = levels**gamma if gamma else srgb_decode(levels)
        return np.array([curve] * 3, np.float32), _matrix_of(primaries)
    tags = _tags(space)
    if b"A2B0" in tags or b"A2B1" in tags:
        return None
    curves = np.array([_curve(tags[name], levels) for name in (b"rTRC", b"gTRC", b"bTRC")])
    matrix = np.linalg.solve(_primaries(_tags(_srgb_profile())), _primaries(tags))
    return curves.astype(np.float32), matrix


def _matrix_of(primaries: Primaries) -> Array:
    def to_xyz(own: Primaries) -> Array:
        x, y = np.reshape(own, (3, 2)).T
        columns = np.array([x, y, 1 - x - y])
        return np.asarray(columns * np.linalg.solve(columns, _D65))

    return np.asarray(np.linalg.solve(to_xyz(_SRGB), to_xyz(primaries)))


def _tags(profile: bytes) -> dict[bytes, bytes]:
    (count,) = struct.unpack_from(">I", profile, 128)
    table = struct.iter_unpack(">4sII", profile[132 : 132 + 12 * count])
    return {name: profile[start : start + size] for name, start, size in table}


def _primaries(tags: dict[bytes, bytes]) -> Array:
    return np.array([_fixed(tags[name], 8, 3) for name in _PRIMARY_TAGS]).T


def _fixed(tag: bytes, offset: int, count: int) -> Array:
    return np.asarray(np.frombuffer(tag, ">i4", count, offset) / 65536)


def _curve(tag: bytes, levels: Array) -> Array:
    """ICC.1's curveType or parametricCurveType, at levels from 0 to 1."""
    if tag[:4] == b"curv":
        points = np.frombuffer(tag, ">u2", struct.unpack_from(">I", tag, 8)[0], 12)
        if len(points) < 2:
            return np.asarray(levels ** (points[0] / 256 if len(points) else 1.0))
        return np.asarray(np.interp(levels, np.linspace(0, 1, len(points)), points / FULL))
    (kind,) = struct.unpack_from(">H", tag, 8)
    count = {0: 1, 1: 3, 2: 4, 3: 5, 4: 7}[kind]
    g, a, b, c, d, e, f = np.append(_fixed(tag, 12, count), [1, 1, 0, 0, 0, 0, 0][count:])
    power = np.maximum(a * levels + b, 0) ** g
    return np.asarray(power + c if kind < 3 else np.where(levels >= d, power + e, c * levels + f))
