"""The one place that reads and writes images. Arrays are always in RGB order."""

import logging
import os
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from edge.core.arrays import Array
from edge.core.documents import Document, parse
from edge.core.errors import InputError
from edge.files import formats
from edge.files.decoding import decode
from edge.files.masks import masks_among
from edge.imaging.frames import LAMPS, Exposure, Frames

POSITIONS = "positions.json"
LITTER = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")
_WRITTEN = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp", ".webp")
_COMPANIONS = (".csv", ".db", ".ini", ".json", ".md", ".txt", ".xlsx", ".xml", ".xmp", ".yaml")
_NAMED = 3
_READERS = min(os.cpu_count() or 1, 4)
_AHEAD_BYTES, _MOST_AHEAD = 64_000_000, 8

Sample = Exposure | dict[str, Exposure]


class _Positions(Document):
    """Where the belt was for each lamp, so that a sample saved from the line still aligns."""

    position_mm: dict[str, float]


def read_image(path: str | os.PathLike[str]) -> Exposure:
    """Upright uint8 or uint16 pixels: (h, w) from one channel, else RGB, or RGBA if transparent."""
    return decode(Path(path))


def is_image(path: Path) -> bool:
    """By its ending, or else its first bytes. Hidden files, such as `._photo.jpg`, are not."""
    if path.name.startswith(".") or (suffix := path.suffix.lower()) in _COMPANIONS:
        return False
    if suffix in formats.SUFFIXES:
        return True
    if not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        return formats.format_of(file.read(formats.HEAD_BYTES)) is not None


def list_folder(folder: str | os.PathLike[str]) -> tuple[list[Path], list[Path]]:
    """Its files and its folders, sorted by name, without what operating systems leave."""
    try:
        with os.scandir(folder) as entries:
            found = sorted((e.name, e.is_dir()) for e in entries if not e.name.startswith(LITTER))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}; give a folder of images") from error
    root = Path(folder)
    return [root / n for n, inner in found if not inner], [root / n for n, inner in found if inner]


def image_files(folder: str | os.PathLike[str]) -> list[Path]:
    """The images directly in a folder, sorted by name, whether or not they can be read."""
    return list(filter(is_image, list_folder(folder)[0]))


def sift(files: Sequence[Path]) -> tuple[list[Path], list[Path], list[Path]]:
    """One folder's files as samples, masks, and strangers: neither images nor their notes."""
    images, strangers = [], []
    for file in files:
        if is_image(file):
            images.append(file)
        elif file.suffix.lower() not in _COMPANIONS:
            strangers.append(file)
    masks = masks_among(images)
    return (
        [each for each in images if each not in masks] if masks else images,
        sorted(masks),
        strangers,
    )


def tell_left_out(paths: Sequence[Path], why: str) -> None:
    if paths:
        more = f" and {len(paths) - _NAMED} more" if len(paths) > _NAMED else ""
        names = ", ".join(map(str, paths[:_NAMED]))
        logging.getLogger(__name__).warning("Left out, %s: %s%s", why, names, more)


def lamp_files(folder: Path) -> dict[str, Path]:
    """The images in a folder that are named after a lamp, in the lamps' order."""
    files, found = image_files(folder), {}
    for lamp in LAMPS:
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
    files, folders = list_folder(folder)
    samples, masks, strangers = sift(files)
    of_lamps = list(filter(is_lamp_folder, folders))
    tell_left_out(masks, "as masks")
    tell_left_out(strangers, "as not images")
    if samples or of_lamps:
        tell_left_out(sorted(set(folders) - set(of_lamps)), "as folders within the folder")
    return sorted([*samples, *of_lamps]) if of_lamps else samples


def read_sample(path: str | os.PathLike[str]) -> Sample:
    """An image, or a folder with one image per lamp."""
    path = Path(path)
    if not path.is_dir():
        return read_image(path)
    files = lamp_files(path)
    if not files:
        names = ", ".join(f"{lamp}.png" for lamp in LAMPS)
        raise InputError(
            f"{path} has no image named after a lamp ({names}); rename them, or give image files"
        )
    samples, _, _ = sift(list_folder(path)[0])
    if others := [each for each in samples if each not in files.values()]:
        raise InputError(
            f"{others[0]} lies beside {next(iter(files.values())).name}, which makes the folder "
            "one sample with an image for each lamp; move it, or rename that one"
        )
    position_mm = _read_positions(path / POSITIONS)
    return {
        lamp: replace(read_image(file), position_mm=position_mm.get(lamp, 0.0))
        for lamp, file in files.items()
    }


def read_ahead(paths: Sequence[str | os.PathLike[str]]) -> Iterator["Future[Sample]"]:
    """Each sample's reading, in order. The next are decoded meanwhile: fewer if they are large."""
    reads: deque[Future[Sample]] = deque()
    ahead = 0
    with ThreadPoolExecutor(_READERS, "reader") as pool:
        for index in range(len(paths)):
            reads += [
                pool.submit(read_sample, p) for p in paths[index + len(reads) : index + 1 + ahead]
            ]
            if (reading := reads.popleft()).exception() is None:
                sample = reading.result()
                frames = sample.values() if isinstance(sample, dict) else [sample]
                size_bytes = sum(frame.pixels.nbytes for frame in frames)
                ahead = min(max(_AHEAD_BYTES // size_bytes, 1), _MOST_AHEAD)
            yield reading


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
    if suffix not in _WRITTEN:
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
