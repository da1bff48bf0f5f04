"""The one place that reads and writes images. Arrays are always in RGB order."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

import cv2
import numpy as np

from edge.core.arrays import Array
from edge.core.documents import Document, parse
from edge.core.errors import InputError
from edge.files.decoding import decode
from edge.imaging.frames import LAMPS, Exposure, Frames

SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp"})
POSITIONS = "positions.json"


class _Positions(Document):
    """Where the belt was for each lamp, so that a sample saved from the line still aligns."""

    position_mm: dict[str, float]


def read_image(path: str | os.PathLike[str]) -> Exposure:
    """Upright uint8 or uint16 pixels: (h, w) from one channel, else RGB, or RGBA if transparent."""
    return decode(Path(path))


def is_image(path: Path) -> bool:
    """By name alone. Hidden files, such as the `._photo.jpg` that macOS leaves, are not images."""
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


def image_files(folder: str | os.PathLike[str]) -> list[Path]:
    """The images directly in a folder, sorted by name."""
    try:
        with os.scandir(folder) as entries:
            names = sorted(entry.name for entry in entries if not entry.is_dir())
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; give a folder of images") from error
    return [path for name in names if is_image(path := Path(folder, name))]


def lamp_files(folder: Path, lamps: Sequence[str] = LAMPS) -> dict[str, Path]:
    """The images in a folder that are named after a lamp, in the lamps' order."""
    files, found = image_files(folder), {}
    for lamp in lamps:
        named = [path for path in files if path.stem.casefold() == lamp.casefold()]
        if len(named) > 1:
            raise InputError(f"{named[0]} and {named[1].name} are both for lamp {lamp}; keep one")
        if named:
            found[lamp] = named[0]
    return found


def is_lamp_folder(path: Path) -> bool:
    """An a.png, or an A.png beside B.png, is a sample of its own and not lamp A's frame."""
    lamps = lamp_files(path) if path.is_dir() else {}
    return bool(lamps) and (
        list(lamps) != ["A"] or [each.stem for each in image_files(path)] == ["A"]
    )


def samples_in(folder: Path) -> list[Path]:
    """The images and the folders of lamps that lie directly in a folder, sorted by name."""
    return sorted([*image_files(folder), *filter(is_lamp_folder, folder.iterdir())])


def read_sample(
    path: str | os.PathLike[str], lamps: Sequence[str] = LAMPS
) -> Exposure | dict[str, Exposure]:
    """An image, or a folder with one image per lamp."""
    path = Path(path)
    if not path.is_dir():
        return read_image(path)
    files = lamp_files(path, lamps)
    if not files:
        names = ", ".join(f"{lamp}.png" for lamp in lamps)
        raise InputError(
            f"{path} has no image named after a lamp ({names}); rename them, or give image files"
        )
    position_mm = _read_positions(path / POSITIONS)
    images = {lamp: read_image(file) for lamp, file in files.items()}
    return {
        lamp: Exposure(image.pixels, position_mm.get(lamp, 0.0), image.exif_exposure)
        for lamp, image in images.items()
    }


def _read_positions(path: Path) -> dict[str, float]:
    if not path.exists():
        return {}
    return parse(path.read_bytes(), _Positions, path, "capture the sample again").position_mm


def encode_image(pixels: Array, suffix: str = ".png", quality: int = 90) -> bytes:
    """PNG and TIFF keep every bit, and alpha. `quality` is for JPEG, which takes uint8 alone."""
    if pixels.ndim == 3:
        order = cv2.COLOR_RGBA2BGRA if pixels.shape[2] == 4 else cv2.COLOR_RGB2BGR
        pixels = cv2.cvtColor(np.ascontiguousarray(pixels), order)
    suffix = suffix.lower()
    if suffix not in SUFFIXES:
        raise InputError(f"'{suffix}' is not an image format; end the name with .png or .jpg")
    if pixels.dtype != np.uint8 and suffix not in (".png", ".tif", ".tiff"):
        raise InputError(f"{suffix} holds 8 bits only; end the name with .png")
    options = [cv2.IMWRITE_JPEG_QUALITY, quality] if suffix in (".jpg", ".jpeg") else []
    return cv2.imencode(suffix, pixels, options)[1].tobytes()


def write_image(path: str | os.PathLike[str], pixels: Array) -> None:
    """In the format that the name's ending asks for. Makes the folder."""
    path = Path(path)
    data = encode_image(pixels, path.suffix)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)


def write_sample(stem: Path, frames: Frames) -> Path:
    """Save what `read_sample` reads back exactly: `stem`.png, or a folder for several lamps."""
    if not isinstance(frames, Mapping):
        path = stem.with_name(f"{stem.name}.png")
        write_image(path, frames.pixels if isinstance(frames, Exposure) else frames)
        return path
    for lamp, frame in frames.items():
        write_sample(stem / lamp, frame)
    position_mm = {
        lamp: frame.position_mm for lamp, frame in frames.items() if isinstance(frame, Exposure)
    }
    if any(position_mm.values()):
        (stem / POSITIONS).write_text(_Positions(position_mm=position_mm).model_dump_json())
    return stem


def samples_at(path: Path) -> list[Path]:
    """Itself, or those in it if it is a folder of samples."""
    return [path] if not path.is_dir() or is_lamp_folder(path) else samples_in(path) or [path]
