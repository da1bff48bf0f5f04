"""A folder per class, with an optional groups.csv."""

import unicodedata
from collections import Counter
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.core.store import MANIFEST
from edge.files.images import image_files, is_lamp_folder, lamp_files
from edge.files.tables import read_table

GROUPS = "groups.csv"
MAX_IMAGES = 50_000
_LITTER = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information")


@dataclass(frozen=True)
class Dataset:
    folder: Path
    classes: list[str]
    paths: list[Path]
    labels: Array  # Places in `classes`
    groups: Array  # Images with the same number show the same tile


def read_dataset(folder: Path) -> Dataset:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give one that holds a folder per class")
    found: dict[str, list[Path]] = {}
    for each in _subfolders(folder):
        found.setdefault(_composed(each.name), []).extend(_class_images(each))
    if len(found) < 2:
        raise InputError(
            f"{folder} holds {len(found)} class folders; put each of two or more classes' images "
            "in a folder named after it"
        )
    paths = [path for images in found.values() for path in images]
    if len(paths) > MAX_IMAGES:
        raise InputError(f"{folder} holds {len(paths)} images; keep at most {MAX_IMAGES}")
    labels = np.repeat(np.arange(len(found)), [len(images) for images in found.values()])
    return Dataset(folder, list(found), paths, labels, _read_groups(folder, paths))


def samples_under(source: Path) -> list[Path]:
    """Itself if it is one sample, or else those in it at any depth."""
    samples = [source] if source.is_file() or is_lamp_folder(source) else _samples(source)
    if not samples:
        raise InputError(f"{source} holds no images; give a folder of them")
    if len(samples) > MAX_IMAGES:
        raise InputError(f"{source} holds {len(samples)} images; keep at most {MAX_IMAGES}")
    return samples


def _subfolders(folder: Path) -> list[Path]:
    """Without litter, and without a model or a calibration that is kept beside the images."""
    folders = (each for each in sorted(folder.iterdir()) if each.is_dir())
    return [f for f in folders if not f.name.startswith(_LITTER) and not (f / MANIFEST).exists()]


def _samples(folder: Path) -> list[Path]:
    """Images at any depth. A folder with an image for each of several lamps is one sample."""
    samples = image_files(folder)
    for inner in _subfolders(folder):
        samples += [inner] if len(lamp_files(inner)) > 1 else _samples(inner)
    return samples


def _class_images(folder: Path) -> list[Path]:
    images = _samples(folder)
    if not images:
        raise InputError(f"the class {folder} holds no images; add some, or remove the folder")
    if len(images) == 1:
        raise InputError(
            f"{images[0]} is the only image of the class {folder.name}, so nothing could test it; "
            "add more (20 or so), or remove the folder"
        )
    return images


def _read_groups(folder: Path, paths: list[Path]) -> Array:
    """An image that the table does not list is a group by itself."""
    names = [_composed(path.relative_to(folder).as_posix()) for path in paths]
    listed = _listed_groups(folder / GROUPS, set(names)) if (folder / GROUPS).exists() else {}
    keys = [f"group {listed[name]}" if name in listed else f"image {name}" for name in names]
    return np.asarray(np.unique(keys, return_inverse=True)[1])


def _listed_groups(path: Path, images: set[str]) -> dict[str, str]:
    table = read_table(path)
    labels = table.text("label", allow_blank=True) if table.has("label") else [""] * len(table)
    counts = Counter(PurePosixPath(image).name for image in images)
    by_name = {PurePosixPath(i).name: i for i in images if counts[PurePosixPath(i).name] == 1}
    listed, matched = {}, False
    rows = zip(table.text("path"), labels, table.text("group", allow_blank=True), strict=True)
    for row, (text, label, group) in enumerate(rows):
        written = PurePosixPath(text.replace("\\", "/"))
        # An image that was since moved to another class is still the same tile.
        image = str(written) if str(written) in images else by_name.get(written.name)
        if image == str(written) and label not in ("", written.parts[0]):
            raise InputError(
                f"{table.where(row)}: {text} is labelled {label} but lies in {written.parts[0]}; "
                "move the image or correct the label"
            )
        matched |= image is not None
        if image and group:
            listed[image] = group
    if not matched:
        raise InputError(f"{path} names none of the images; write each path as CLASS/image.jpg")
    return listed


def _composed(text: str) -> str:
    """macOS spells ğ in file names as a g and a mark."""
    return unicodedata.normalize("NFC", text)
