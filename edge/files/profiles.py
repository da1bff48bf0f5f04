"""From an embedded ICC profile's colours to sRGB, relative colorimetric.

Pillow's Little CMS binding rounds to 8 bits, which costs up to 1 dE00 on dark cloth. So the usual
camera and editor profiles (three curves and a matrix) are applied here, into 16 bits.
"""

import io
import struct
from functools import cache, lru_cache, reduce

import cv2
import numpy as np
from PIL import Image, ImageCms

from edge.colour.spaces import srgb_decode, srgb_encode
from edge.core.arrays import Array
from edge.core.errors import InputError

FULL = 65535
BAND_PIXELS = 20_000  # Keeps the floating-point copy in the cache.
# Light that sRGB would need to be this far below zero is a real colour outside it, not noise.
OUTSIDE_GAMUT = -0.02
OUTSIDE_GAMUT_SHARE = 0.5


def to_srgb(pixels: Array, profile: bytes, inks: bool) -> Array:
    """RGB, RGBA or (with `inks`) CMYK pixels in; sRGB out, with any alpha kept."""
    try:
        shaper = None if inks else _shaper(profile, int(np.iinfo(pixels.dtype).max))
        if shaper is None:
            return _through_tables(pixels, profile, inks)
    except (OSError, ValueError, KeyError, struct.error, ImageCms.PyCMSError) as error:
        raise InputError(
            "has a colour profile that is damaged or not for its kind of pixels; export it as sRGB"
        ) from error
    if _is_srgb(*shaper):
        return pixels
    return _through_matrix(pixels[..., :3], pixels[..., 3:], *shaper)


def _through_tables(pixels: Array, profile: bytes, inks: bool) -> Array:
    mode = "CMYK" if inks else "RGBA"[: pixels.shape[2]]
    if pixels.dtype != np.uint8:
        pixels = np.rint(pixels / 257).astype(np.uint8)
    image = Image.frombytes(mode, pixels.shape[1::-1], pixels.tobytes())
    return np.array(_table_transform(profile, mode).apply(image))


@lru_cache(maxsize=4)
def _table_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform:
    return ImageCms.buildTransform(
        ImageCms.ImageCmsProfile(io.BytesIO(profile)),
        ImageCms.createProfile("sRGB"),
        mode,
        "RGBA" if mode == "RGBA" else "RGB",
        ImageCms.Intent.RELATIVE_COLORIMETRIC,
    )


def _through_matrix(colour: Array, alpha: Array, curves: Array, matrix: Array) -> Array:
    result = np.empty(colour.shape, np.uint16)
    outside = np.empty(colour.shape[:2], bool)
    step = BAND_PIXELS // colour.shape[1] + 1
    for top in range(0, len(colour), step):
        rows = slice(top, top + step)
        planes = [curve.take(colour[rows, :, index]) for index, curve in enumerate(curves)]
        linear = cv2.transform(cv2.merge(planes), matrix * FULL)
        outside[rows] = reduce(np.minimum, cv2.split(linear)) < OUTSIDE_GAMUT * FULL
        result[rows] = _encoding_table().take((linear + 0.5).astype(np.int32), mode="clip")
    # A clipped stain is still off colour, but clipped cloth would match any other vivid shade.
    if outside.mean() > OUTSIDE_GAMUT_SHARE:
        raise InputError(
            "is mostly of colours outside sRGB, which cannot be graded from a photograph; "
            "use a calibrated camera's raw frames"
        )
    if not alpha.size:
        return result
    return np.dstack([result, alpha * np.uint16(FULL // np.iinfo(alpha.dtype).max)])


@cache
def _encoding_table() -> Array:
    table: Array = np.rint(srgb_encode(np.linspace(0, 1, FULL + 1)) * FULL).astype(np.uint16)
    return table


def _is_srgb(curves: Array, matrix: Array) -> bool:
    """The many sRGB profiles in use differ by their rounding."""
    step = curves.shape[1] // 255
    levels = np.linspace(0, 1, 256)
    return bool(
        np.abs(matrix - np.eye(3)).max() < 2e-3
        and np.abs(curves[:, ::step] - srgb_decode(levels)).max() < 5e-4
    )


@lru_cache(maxsize=4)
def _shaper(profile: bytes, full_scale: int) -> tuple[Array, Array] | None:
    """Curves (3, full_scale + 1) to linear light and a matrix to sRGB; None if it has tables."""
    tags = _tags(profile)
    if b"A2B0" in tags or b"A2B1" in tags:
        return None
    levels = np.linspace(0, 1, full_scale + 1)
    curves = np.array([_curve(tags[name], levels) for name in (b"rTRC", b"gTRC", b"bTRC")])
    srgb = _tags(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    return curves.astype(np.float32), np.linalg.solve(_primaries(srgb), _primaries(tags))


def _tags(profile: bytes) -> dict[bytes, bytes]:
    (count,) = struct.unpack_from(">I", profile, 128)
    table = struct.iter_unpack(">4sII", profile[132 : 132 + 12 * count])
    return {name: profile[start : start + size] for name, start, size in table}


def _primaries(tags: dict[bytes, bytes]) -> Array:
    return np.array([_fixed(tags[name], 8, 3) for name in (b"rXYZ", b"gXYZ", b"bXYZ")]).T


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
