"""A collection's images by class, with an optional groups.csv."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import numpy as np

from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.images import tell_left_out
from edge.files.masks import is_mask_folder
from edge.files.tables import read_table
from training.collection.samples import read_collection, subfolders

GROUPS = "groups.csv"


@dataclass(frozen=True)
class Dataset:
    folder: Path
    classes: list[str]
    paths: list[Path]
    labels: Array  # Places in `classes`
    groups: Array  # Images with the same number show the same tile


def read_dataset(folder: Path, held_out: bool = False) -> Dataset:
    """The images to learn from, or those that are `held_out` to test a model."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give one that holds a folder per class")
    collection = read_collection(folder, held_out)
    found: dict[str, list[Path]] = {}
    for path, name in collection.classes.items():
        found.setdefault(name, []).append(path)
    unlabelled = found.pop("", [])
    if len(found) < 2:
        raise InputError(
            f"{folder} holds {len(found)} class folders; put each of two or more classes' images "
            "in a folder named after it, or add labels.csv with the columns file and class"
        )
    tell_left_out(unlabelled, "as of no class")
    if collection.is_plain:
        _check_none_empty(folder, collection.classes)
    found = dict(sorted(found.items()))
    for name, images in found.items():
        if len(images) == 1 and not held_out:
            raise InputError(
                f"{images[0]} is the only image of the class {name}, so nothing could test it; "
                "add more (20 or so), or remove it"
            )
    paths = [path for images in found.values() for path in images]
    labels = np.repeat(np.arange(len(found)), [len(images) for images in found.values()])
    return Dataset(folder, list(found), paths, labels, _read_groups(folder, paths))


def _check_none_empty(folder: Path, samples: Iterable[Path]) -> None:
    used = {sample.parts[len(folder.parts)] for sample in samples}
    for each in subfolders(folder):
        if each.name not in used and not is_mask_folder(each.name):
            raise InputError(f"the class {each} holds no images; add some, or remove the folder")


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
        if image == str(written) and label not in ("", *written.parts) and written.parent.name:
            raise InputError(
                f"{table.where(row)}: {text} is labelled {label} but lies in {written.parent}; "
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
