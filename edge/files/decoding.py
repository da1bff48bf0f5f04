"""From an image file to upright pixels. Pillow reads all but 16-bit colour, which it would cut."""

import io
import warnings
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import (
    BmpImagePlugin,
    Image,
    JpegImagePlugin,
    PngImagePlugin,
    TiffImagePlugin,
    UnidentifiedImageError,
    WebPImagePlugin,
)
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.profiles import to_srgb
from edge.imaging.frames import Exposure

MAX_PIXELS = 120_000_000
BAND_PIXELS = 60_000
FORMATS = [
    str(reader.format)
    for reader in (
        JpegImagePlugin.JpegImageFile,
        PngImagePlugin.PngImageFile,
        TiffImagePlugin.TiffImageFile,
        BmpImagePlugin.BmpImageFile,
        WebPImagePlugin.WebPImageFile,
    )
]
# EXIF orientation: whether to transpose, then OpenCV's flip code.
_UPRIGHT = {
    2: (False, 1), 3: (False, -1), 4: (False, 0),
    5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0),
}  # fmt: skip

Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS takes its place, with a message that names the file.
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.TiffImagePlugin")


def decode(path: Path) -> Exposure:
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give an image file") from error
    try:
        with file, Image.open(file, formats=FORMATS) as image:
            return _exposure(image, path)
    except InputError as error:
        raise InputError(f"{path} {error}") from error
    except UnidentifiedImageError as error:
        raise InputError(
            f"{path} is truncated, or not an 8- or 16-bit PNG, JPEG, TIFF, BMP or WebP image; "
            "copy it again or save it as PNG"
        ) from error
    except (OSError, SyntaxError, ValueError, EOFError, TypeError, cv2.error) as error:
        raise InputError(f"{path} is truncated or damaged; copy or save it again") from error


def _exposure(image: Image.Image, path: Path) -> Exposure:
    if image.width * image.height > MAX_PIXELS:
        raise InputError(
            f"has {image.width} x {image.height} pixels, past the limit of "
            f"{MAX_PIXELS // 10**6} megapixels; scale it down"
        )
    if isinstance(image, TiffImagePlugin.TiffImageFile):
        _check_strips(image, path.stat().st_size)
    profile = image.info.get("icc_profile")
    if _is_deep_colour(image):
        data = path.read_bytes()
        pixels = _deep_pixels(image, data)
        # Pillow decodes a whole PNG to look for EXIF after its pixels.
        exif = image.getexif() if b"eXIf" in data else Image.Image.getexif(image)
    else:
        exif = image.getexif()
        exif.get_ifd(IFD.Exif)  # A TIFF's can be read only until its pixels are.
        pixels = _pixels(image, keep_inks=bool(profile))
    if pixels.ndim == 3 and profile:
        pixels = to_srgb(pixels, profile, inks=image.mode == "CMYK")
    if pixels.shape[2:] == (4,) and pixels[..., 3].min() == np.iinfo(pixels.dtype).max:
        pixels = cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB)
    if image.format != "TIFF":  # Both TIFF decoders have turned it already.
        pixels = _upright(pixels, exif.get(Tag.Orientation, 1))
    return Exposure(pixels, exif_exposure=_exposure_in_words({**exif, **exif.get_ifd(IFD.Exif)}))


def _check_strips(image: TiffImagePlugin.TiffImageFile, size_bytes: int) -> None:
    """libtiff would print its own complaints, and fill some missing strips with black."""
    tags = image.tag_v2
    offsets = tags.get(Tag.StripOffsets) or tags.get(Tag.TileOffsets, ())
    counts = tags.get(Tag.StripByteCounts) or tags.get(Tag.TileByteCounts, ())
    if any(offset + count > size_bytes for offset, count in zip(offsets, counts, strict=False)):
        raise EOFError


def _is_deep_colour(image: Any) -> bool:
    if image.mode not in ("RGB", "RGBA", "RGBX"):
        return False
    if image.format == "TIFF":
        return 16 in image.tag_v2[Tag.BitsPerSample]
    return bool(image.format == "PNG" and image.tile[0][3].startswith(("RGB;16", "RGBA;16")))


def _deep_pixels(image: Any, data: bytes) -> Array:
    if image.format == "PNG":
        PngImagePlugin.PngImageFile(io.BytesIO(data)).verify()  # libpng would print complaints.
    elif image.tag_v2.get(Tag.PlanarConfiguration) == 2:
        raise InputError("keeps 16-bit colour in separate planes; save it interleaved, or as PNG")
    # OpenCV would warn of each private TIFF tag. Its switch moved after version 4.10.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
    if pixels is None:
        raise EOFError
    keep_alpha = pixels.shape[2] == 4 and image.has_transparency_data
    return cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA if keep_alpha else cv2.COLOR_BGR2RGB)


def _pixels(image: Image.Image, keep_inks: bool) -> Array:
    if image.mode.startswith("I;16"):
        return np.asarray(image).astype(np.uint16)
    if image.mode in ("I", "F"):
        raise InputError("has signed or 32-bit pixels; save it with 8 or 16 bits")
    if image.mode in ("1", "L", "LA"):
        mode = "L"
    elif image.mode == "CMYK" and keep_inks:
        mode = "CMYK"
    else:
        mode = "RGBA" if image.has_transparency_data else "RGB"
    return _as_array(image if image.mode == mode else image.convert(mode))


def _as_array(image: Image.Image) -> Array:
    """Band by band: Pillow's own export makes three whole copies, which costs half a decoding."""
    image.load()  # Before Pillow 11, a rotated TIFF has its true size only after this.
    width, height = image.size
    pixels = np.empty((height, width, len(image.getbands())), np.uint8)
    rows = BAND_PIXELS // width + 1
    for top in range(0, height, rows):
        band = image.crop((0, top, width, min(height, top + rows))).tobytes()
        pixels[top : top + rows].reshape(-1)[:] = np.frombuffer(band, np.uint8)
    return pixels[..., 0] if image.mode == "L" else pixels


def _upright(pixels: Array, orientation: int) -> Array:
    if orientation not in _UPRIGHT:
        return pixels
    transpose, flip = _UPRIGHT[orientation]
    pixels = cv2.transpose(pixels) if transpose else pixels
    return pixels if flip is None else cv2.flip(pixels, flip)


def _exposure_in_words(tags: dict[int, Any]) -> str | None:
    seconds, aperture = _fraction(tags.get(Tag.ExposureTime)), _fraction(tags.get(Tag.FNumber))
    iso = np.ravel(tags.get(Tag.ISOSpeedRatings) or 0)[0]
    words = []
    if seconds > 0:
        words.append(f"1/{1 / seconds:.5g} s" if seconds < 0.5 else f"{seconds:.5g} s")
    if aperture > 0:
        words.append(f"f/{aperture:.3g}")
    if iso:
        words.append(f"ISO {iso}")
    return ", ".join(words) or None


def _fraction(value: Any) -> float:
    """Zero where a tag is absent or senseless. Some writers store a fraction as two numbers."""
    try:
        return float(value[0] / value[1] if isinstance(value, tuple) else value)
    except (TypeError, ValueError, IndexError, ZeroDivisionError):
        return 0.0
