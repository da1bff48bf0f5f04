"""From an image file to upright pixels.

Pillow reads every header but HEIC's. OpenCV decodes 16-bit colour, which Pillow would cut, and
plain JPEG, which it gives as an array in half the time.
"""

import io
import logging
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import (
    BmpImagePlugin,
    Image,
    JpegImagePlugin,
    PngImagePlugin,
    PpmImagePlugin,
    TiffImagePlugin,
    WebPImagePlugin,
)
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from edge.core.arrays import Array
from edge.core.errors import OUT_OF_MEMORY, InputError, is_out_of_memory
from edge.files import formats, profiles
from edge.imaging.exposures import top_value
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
        PpmImagePlugin.PpmImageFile,
    )
]
# EXIF orientation: whether to transpose, then OpenCV's flip code.
_UPRIGHT = {
    2: (False, 1), 3: (False, -1), 4: (False, 0),
    5: (True, None), 6: (True, 1), 7: (True, -1), 8: (True, 0),
}  # fmt: skip
_PREVIEW_OR_MASK = 0b101  # Of a TIFF page's NewSubfileType
_UNCALIBRATED, _ADOBE_RGB_FILE = 0xFFFF, "R03"  # How a camera says Adobe RGB with no profile (DCF)
_RAW = f"is {formats.RAW}, which is not supported; {formats.RAW_REMEDY}"
_FAILURES = (OSError, SyntaxError, ValueError, EOFError, TypeError, LookupError, RuntimeError)

Image.MAX_IMAGE_PIXELS = None  # MAX_PIXELS takes its place, with a message that names the file.
warnings.filterwarnings("ignore", category=UserWarning, module="PIL.(Tiff|Jpeg)ImagePlugin")
logging.getLogger("PIL").setLevel(logging.CRITICAL)


def decode(path: Path) -> Exposure:
    try:
        file = path.open("rb", buffering=0)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; give an image file") from error
    data, opened = b"", False
    try:
        with file:
            data = file.read(formats.HEAD_BYTES)
            name = formats.format_of(data)
            if name == formats.RAW or path.suffix.lower() in formats.RAW_SUFFIXES:
                raise InputError(_RAW)
            if name not in formats.READABLE:
                raise EOFError
            data += file.read()
        if name == formats.HEIC:
            return _heic_exposure(data)
        with Image.open(io.BytesIO(data), formats=FORMATS) as image:
            opened = True
            _seek_picture(image, path)
            return _exposure(image, data)
    except InputError as error:
        raise InputError(f"{path} {error}") from error
    except (*_FAILURES, MemoryError, cv2.error) as error:
        if is_out_of_memory(error):
            raise InputError(f"{path}: {OUT_OF_MEMORY}") from error
        raise InputError(f"{path} {formats.unreadable(data, opened)}") from error


def _seek_picture(image: Any, path: Path) -> None:
    """To the first of the largest pages, so that no thumbnail stands for the picture."""
    tags = getattr(image, "tag_v2", {})
    if Tag.DNGVersion in tags or (Tag.SubIFDs in tags and _is_preview(image)):
        raise InputError(_RAW)
    pages = getattr(image, "n_frames", 1)
    if image.format in ("TIFF", "MPO"):
        areas = [_page_area(image, page) for page in range(pages)]
        if not max(areas):
            raise InputError("holds only a preview; save the full picture")
        image.seek(areas.index(max(areas)))
        pages = areas.count(max(areas))
    if pages > 1:
        logging.getLogger(__name__).warning(
            "Warning: %s holds %d pictures, and only the first is read.", path, pages
        )


def _page_area(image: Any, page: int) -> int:
    # An editor may drop the later pictures of an MPO and keep their index.
    with suppress(*_FAILURES if image.format == "MPO" else ()):
        image.seek(page)
        return 0 if _is_preview(image) else int(image.width * image.height)
    return 0


def _is_preview(image: Any) -> bool:
    return bool(getattr(image, "tag_v2", {}).get(Tag.NewSubfileType, 0) & _PREVIEW_OR_MASK)


def _exposure(image: Any, data: bytes) -> Exposure:
    _check_size(*image.size)
    # libtiff would print its own complaints, and fill some missing strips with black.
    if image.format == "TIFF" and not formats.has_its_strips(image.tag_v2, len(data)):
        raise EOFError
    top, profile = _stated_top(image), image.info.get("icc_profile")
    if _is_deep(image, top):
        pixels = _deep_pixels(image, data)
        # Pillow decodes a whole PNG to look for EXIF after its pixels.
        exif = image.getexif() if b"eXIf" in data else Image.Image.getexif(image)
        tags = _tags_of(exif)
    else:
        tags = _tags_of(image.getexif())  # A TIFF's can be read only until its pixels are.
        quick = _jpeg_pixels(image, data)
        pixels = _pixels(image, keep_inks=bool(profile)) if quick is None else quick
    if image.format != "TIFF":  # Both TIFF decoders have turned it already.
        pixels = _upright(pixels, tags.get(Tag.Orientation, 1))
    exposure = _with_depth(pixels, top, exact=image.format == "PPM")
    space = profile or _png_space(image, data) or _exif_space(tags)
    return _finished(exposure, space, tags, inks=image.mode == "CMYK")


def _heic_exposure(data: bytes) -> Exposure:
    """libheif turns it upright, and widens 10 and 12 bits to 16."""
    import pi_heif  # Few stations ever meet one.

    image = pi_heif.open_heif(io.BytesIO(data), convert_hdr_to_8bit=False)
    _check_size(*image.size)
    exif, space = Image.Exif(), image.info.get("icc_profile")
    exif.load(image.info.get("exif") or b"")
    if not space and (codes := image.info.get("nclx_profile")):
        space = profiles.coded_space(codes["color_primaries"], codes["transfer_characteristics"])
    return _finished(Exposure(np.array(image), bits=16), space, _tags_of(exif))


def _finished(
    exposure: Exposure, space: profiles.Space | None, tags: dict[int, Any], inks: bool = False
) -> Exposure:
    pixels = exposure.pixels
    if pixels.shape[2:] == (4,) and not inks and pixels[..., 3].min() == np.iinfo(pixels.dtype).max:
        exposure = replace(exposure, pixels=cv2.cvtColor(pixels, cv2.COLOR_RGBA2RGB))
    if pixels.ndim == 3 and space:
        exposure = profiles.to_srgb(exposure, space, inks)
    bits = exposure.bits if exposure.pixels.dtype == np.uint16 else None
    return replace(exposure, bits=bits, exif_exposure=_exposure_in_words(tags))


def _check_size(width: int, height: int) -> None:
    if width * height > MAX_PIXELS:
        raise InputError(
            f"has {width} x {height} pixels, past the limit of "
            f"{MAX_PIXELS // 10**6} megapixels; scale it down"
        )


def _stated_top(image: Any) -> int:
    """Full scale by the header, or 0."""
    if image.format == "PPM":
        codec, *_, arguments = image.tile[0]
        if codec != "raw" and isinstance(arguments, tuple):
            return int(arguments[-1])
        return profiles.FULL if image.mode == "I" else 0
    if image.format == "TIFF":
        tags = image.tag_v2
        if tags.get(Tag.BitsPerSample) == (12,):
            return 4095
        return int(np.max(tags.get(Tag.MaxSampleValue, 0)))
    return 0


def _with_depth(pixels: Array, top: int, exact: bool) -> Exposure:
    """Cameras write 65535 whatever their depth, so that states nothing. Unless `exact`, `top`
    may be a default, or merely the picture's highest value."""
    if pixels.dtype != np.uint16 or not 255 < top < profiles.FULL or top_value(pixels) > top:
        return Exposure(pixels)
    if top & (top + 1) == 0:
        return Exposure(pixels, bits=top.bit_length())
    if exact:
        return Exposure(np.rint(pixels * np.float32(profiles.FULL / top)).astype("u2"), bits=16)
    return Exposure(pixels)


def _tags_of(exif: Image.Exif) -> dict[int, Any]:
    own = exif.get_ifd(IFD.Exif)
    return {**(exif.get_ifd(IFD.Interop) if IFD.Interop in own else {}), **exif, **own}


def _exif_space(tags: dict[int, Any]) -> profiles.Space | None:
    said = tags.get(Tag.ColorSpace), tags.get(Tag.InteropIndex)
    return profiles.ADOBE_RGB if said == (_UNCALIBRATED, _ADOBE_RGB_FILE) else None


def _png_space(image: Image.Image, data: bytes) -> profiles.Space | None:
    if image.format != "PNG":
        return None
    if (at := data.find(b"\0\0\0\4cICP", 0, data.find(b"IDAT"))) > 0:
        return profiles.coded_space(data[at + 8], data[at + 9])
    if "srgb" in image.info:
        return None
    return profiles.described_space(image.info.get("chromaticity"), image.info.get("gamma"))


def _is_deep(image: Any, top: int) -> bool:
    """Whether Pillow would cut or rescale its values."""
    if image.format == "PPM":
        return top > 255
    if image.mode not in ("RGB", "RGBA", "RGBX"):
        return False
    if image.format == "TIFF":
        return 16 in image.tag_v2[Tag.BitsPerSample]
    return bool(image.format == "PNG" and image.tile[0][3].startswith(("RGB;16", "RGBA;16")))


def _deep_pixels(image: Any, data: bytes) -> Array:
    if image.format == "PNG":
        PngImagePlugin.PngImageFile(io.BytesIO(data)).verify()  # libpng would print complaints.
    elif image.format == "TIFF" and image.tag_v2.get(Tag.PlanarConfiguration) == 2:
        raise InputError("keeps 16-bit colour in separate planes; save it interleaved, or as PNG")
    # OpenCV would warn of each private TIFF tag. Its switch has moved between versions.
    getattr(cv2.utils, "logging", cv2).setLogLevel(0)
    encoded, page = np.frombuffer(data, np.uint8), image.tell()
    if page:
        pages = cv2.imdecodemulti(encoded, cv2.IMREAD_UNCHANGED, range=(page, page + 1))[1]
        pixels = pages[0] if pages else None
    else:
        pixels = cv2.imdecode(encoded, cv2.IMREAD_UNCHANGED)
    if pixels is None:
        # OpenCV hides its reason. If that was memory, this fails too, and says so.
        np.empty((2, image.height, image.width, len(image.getbands())), np.uint16)
        raise EOFError
    if pixels.ndim == 2:
        return pixels
    keep_alpha = pixels.shape[2] == 4 and image.has_transparency_data
    return cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGBA if keep_alpha else cv2.COLOR_BGR2RGB)


def _jpeg_pixels(image: Image.Image, data: bytes) -> Array | None:
    """None unless it is in colour and ends properly: OpenCV may fill in what is missing."""
    if (image.format, image.mode) != ("JPEG", "RGB") or not data.endswith(b"\xff\xd9"):
        return None
    flags = cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION
    pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    # JetPack's own OpenCV, which a CSI camera needs, cannot decode straight to RGB.
    return None if pixels is None else cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB, pixels)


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
