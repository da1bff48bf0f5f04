"""Which files are pictures, and what to say of one that cannot be read."""

import io
import re
import struct
from contextlib import suppress

from PIL import TiffImagePlugin
from PIL.ExifTags import Base as Tag

HEAD_BYTES = 32
RAW = "a camera's raw file"
HEIC = "HEIC"
READABLE = ("PNG", "JPEG", "TIFF", "BMP", "WebP", "PGM or PPM", HEIC)
RAW_REMEDY = "develop it to a 16-bit TIFF, with the same settings for every picture"

RAW_SUFFIXES = frozenset([
    ".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos",
    ".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw",
    ".x3f",
])  # fmt: skip
# A file with one of these is a picture even if it is empty or damaged.
SUFFIXES = RAW_SUFFIXES | frozenset([
    ".png", ".jpg", ".jpeg", ".jpe", ".jfif", ".mpo", ".tif", ".tiff", ".bmp", ".dib", ".webp",
    ".pgm", ".ppm", ".pnm", ".pbm", ".heic", ".heif", ".hif", ".avif", ".gif", ".jp2", ".j2k",
    ".jxl", ".psd", ".exr", ".hdr", ".pam", ".pfm", ".tga", ".pcx",
])  # fmt: skip
_SIGNATURES = {
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    RAW: rb"II\*\x00.{4}CR|IIR[OS]|MMOR|IIU\x00|FUJIFILMCCD|.{4}ftypcrx|.{6}HEAPCCDR|\x00MRM|FOVb",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "BMP": rb"BM.{12}[\x0c-\x7c]\x00\x00\x00",
    "WebP": rb"RIFF.{4}WEBP",
    "PGM or PPM": rb"P[1-6]\s+[#\d]",
    "AVIF": rb".{4}ftyp.{0,20}avi[fs]",
    HEIC: rb".{4}ftyp(he[iv][cxms]|m[is]f1)",
    "GIF": rb"GIF8[79]a",
    "JPEG 2000": rb".{4}jP  |\xff\x4f\xff\x51",
    "JPEG XL": rb".{4}JXL |\xff\x0a",
    "Photoshop": rb"8BPS",
    "OpenEXR": rb"v/1\x01",
    "PAM or PFM": rb"P[7Ff]\n",
}
_SIGNATURE = re.compile(
    b"|".join(b"(?P<_%d>%s)" % e for e in enumerate(_SIGNATURES.values())), re.S
)
_USUAL_COMPRESSIONS = (1, 5, 7, 8, 32773, 32946)  # None, LZW, JPEG, Deflate and PackBits


def format_of(data: bytes) -> str | None:
    """In words, from the first `HEAD_BYTES`."""
    match = _SIGNATURE.match(data)
    return list(_SIGNATURES)[int(str(match.lastgroup)[1:])] if match else None


def unreadable(data: bytes, opened: bool) -> str:
    """The cause and the remedy. `opened`: its header was understood, and its pixels failed."""
    name = format_of(data)
    if name is None and len(data) >= HEAD_BYTES:
        return f"is not a {', '.join(READABLE[:-1])} or {HEIC} image; save it as PNG"
    if name and name not in READABLE:
        return f"is in the {name} format, which is not supported; save it as PNG"
    if kind := _unsupported_kind(name, data, opened):
        return f"is a {name} {kind}, which is not supported; save it as an 8- or 16-bit PNG"
    return f"is truncated or damaged{f' ({name})' if name else ''}; copy or save it again"


def _unsupported_kind(name: str | None, data: bytes, opened: bool) -> str | None:
    """A whole file that no decoder takes is not at fault."""
    if name == "JPEG" and not opened and data.rfind(b"\xff\xd9") > data.rfind(b"\xff\xda") > 0:
        return "of more than 8 bits, or of another rare kind"
    if name == "BMP" and not opened and len(data) >= int.from_bytes(data[2:6], "little"):
        return "of a rare depth or compression"
    with suppress(SyntaxError, ValueError, TypeError, KeyError, OSError, struct.error):
        if name == "TIFF":
            tags = TiffImagePlugin.ImageFileDirectory_v2(data[: 16 if data[2] == 43 else 8])
            file = io.BytesIO(data)
            file.seek(tags.next or 0)
            tags.load(file)
            compression, bits = tags.get(Tag.Compression, 1), tags[Tag.BitsPerSample][0]
            if has_its_strips(tags, len(data)) and not (
                opened and compression in _USUAL_COMPRESSIONS
            ):
                channels = tags.get(Tag.SamplesPerPixel, 1)
                return f"of {channels} x {bits} bits with compression {compression}"
    return None


def has_its_strips(tags: TiffImagePlugin.ImageFileDirectory_v2, size_bytes: int) -> bool:
    offsets = tags.get(Tag.StripOffsets) or tags.get(Tag.TileOffsets, ())
    counts = tags.get(Tag.StripByteCounts) or tags.get(Tag.TileByteCounts, ())
    ends = (offset + count for offset, count in zip(offsets, counts, strict=False))
    return bool(offsets) and all(end <= size_bytes for end in ends)
