"""The samples of a collection: those to learn from or to test on, each with its class."""

import logging
import re
import unicodedata
from dataclasses import dataclass, field
from itertools import takewhile
from pathlib import Path

from edge.core.errors import InputError
from edge.core.store import MANIFEST
from edge.files import images
from edge.files.masks import is_mask_folder
from training.collection.class_tables import Row, is_class_table, read_classes
from training.collection.splits import Split, held_out_split, split_named, split_of

MAX_IMAGES = 50_000
_HOLDERS = ("images", "imgs", "img")  # Folders that name no class
_GOOD = re.compile(r"good|ok|normal|pass|(no|non)[-_ ]?defect(s|ive)?|defect[-_ ]?free")


@dataclass
class Contents:
    """What lies in a folder, at any depth."""

    samples: list[Path] = field(default_factory=list)
    masks: list[Path] = field(default_factory=list)
    strangers: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)


@dataclass(frozen=True)
class Collection:
    classes: dict[Path, str]  # Of each sample; empty where nothing gives one
    is_plain: bool  # It has no splits and no table, so its folders need not be classes.


def read_collection(source: Path, held_out: bool = False) -> Collection:
    """What may be learnt from, or what is `held_out`. With no splits, either is all of it."""
    contents, depth = _contents(source), len(source.parts)
    folders = {sample: sample.parts[depth:-1] for sample in contents.samples}
    splits: dict[Path, Split | None] = {sample: split_of(own) for sample, own in folders.items()}
    apart = held_out_split(set(splits.values()))
    rows = _rows(contents.tables, splits, depth, apart, held_out)
    splits |= {sample: row.split for sample, row in rows.items() if not splits[sample]}
    apart = held_out_split(set(splits.values()))
    chosen = [each for each in folders if not apart or (splits[each] == apart) == held_out]
    if not chosen:
        raise InputError(
            f"{source} holds only a {apart} set; give a folder of images to learn from"
        )
    if apart and not held_out:
        logging.getLogger(__name__).warning(
            "Left out, for evaluate: the %s set's %d images.", apart, len(folders) - len(chosen)
        )
    classes = _by_folder({sample: folders[sample] for sample in chosen})
    if any(rows[sample].label for sample in chosen if sample in rows):
        classes = _by_table(classes, rows)
    return Collection(classes, not rows and not any(splits.values()))


def samples_under(source: Path) -> list[Path]:
    """Itself if it is one sample, or else those in it at any depth."""
    return [source] if _is_sample(source) else _contents(source).samples


def samples_to_learn(source: Path) -> list[Path]:
    """The same, without a test set."""
    return [source] if _is_sample(source) else list(read_collection(source).classes)


def good_samples(source: Path, nested: bool = True) -> list[Path]:
    """One sample, or a folder of them; of a collection, the good class of its training set.

    Unless `nested`, a folder that holds samples of its own stands for those alone.
    """
    if not source.is_dir() or images.is_lamp_folder(source):
        return [source]
    files, folders = images.list_folder(source)
    has_own = any(map(images.is_image, files)) or any(map(images.is_lamp_folder, folders))
    if not nested and has_own and not any(map(is_class_table, files)):
        return images.samples_at(source)
    collection = read_collection(source)
    names = set(collection.classes.values())
    if good := {name for name in names if _GOOD.fullmatch(name.casefold())}:
        names = good
    elif len(names) > 1 and not (collection.is_plain and nested):
        listed = ", ".join(sorted(filter(None, names))[:5])
        raise InputError(
            f"{source} does not say which class is good ({listed}); name that class good, or give "
            "a folder of good images alone"
        )
    others = [sample for sample, name in collection.classes.items() if name not in names]
    images.tell_left_out(others, "as not in the good class")
    return [sample for sample, name in collection.classes.items() if name in names]


def subfolders(folder: Path) -> list[Path]:
    """Without a model or a calibration that is kept beside the images."""
    return [each for each in images.list_folder(folder)[1] if not (each / MANIFEST).exists()]


def _is_sample(source: Path) -> bool:
    return source.is_file() or images.is_lamp_folder(source)


def _contents(source: Path) -> Contents:
    contents = Contents()
    _walk(source, contents)
    images.tell_left_out(contents.masks, "as masks")
    images.tell_left_out(contents.strangers, "as not images")
    if not contents.samples:
        raise InputError(f"{source} holds no images; give a folder of them")
    if (count := len(contents.samples)) > MAX_IMAGES:
        raise InputError(f"{source} holds {count} images; keep at most {MAX_IMAGES}")
    return contents


def _walk(folder: Path, contents: Contents) -> None:
    """A folder with an image for each of several lamps is one sample."""
    files = images.list_folder(folder)[0]
    samples, masks, strangers = images.sift(files)
    contents.samples += samples
    contents.masks += masks
    contents.strangers += [each for each in strangers if not is_class_table(each)]
    contents.tables += filter(is_class_table, files)
    for inner in subfolders(folder):
        if is_mask_folder(inner.name):
            contents.masks.append(inner)
        elif len(images.lamp_files(inner)) > 1:
            contents.samples.append(inner)
        else:
            _walk(inner, contents)


def _rows(
    tables: list[Path],
    splits: dict[Path, Split | None],
    depth: int,
    apart: Split | None,
    held_out: bool,
) -> dict[Path, Row]:
    """A table that lies in a split's folder, or is named after one, is for that split."""
    rows = {}
    for table in tables:
        own = split_of([*table.parts[depth:-1], *re.split("[-_]", table.stem)])
        if own and apart and (own == apart) != held_out:
            continue
        start = table.parent.parts
        samples = [
            sample
            for sample, split in splits.items()
            if sample.parts[: len(start)] == start and (not own or split in (own, None))
        ]
        for sample, row in read_classes(table, samples).items():
            rows[sample] = Row(row.label, row.split or own, row.where)
    return rows


def _by_folder(folders: dict[Path, tuple[str, ...]]) -> dict[Path, str]:
    """The first folder that is no split. One that holds all of the splits names the collection."""
    distinct, names = set(folders.values()), {}
    starts = {
        tuple(takewhile(lambda n: not split_named(n), own)) for own in distinct if split_of(own)
    }
    start = starts.pop() if len(starts) == 1 else ()
    for own in distinct:
        inner = own[len(start) :] if own[: len(start)] == start else own
        names[own] = next(
            (n for n in inner if not split_named(n) and n.casefold() not in _HOLDERS), ""
        )
    # macOS spells ğ in file names as a g and a mark.
    return {sample: unicodedata.normalize("NFC", names[own]) for sample, own in folders.items()}


def _by_table(by_folder: dict[Path, str], rows: dict[Path, Row]) -> dict[Path, str]:
    labels, classes = {row.label for row in rows.values()} - {""}, {}
    for sample, folder in by_folder.items():
        row, lies_in = rows.get(sample), folder if folder in labels else ""
        if row and row.label and lies_in not in ("", row.label):
            raise InputError(
                f"{row.where}: {sample.name} is labelled {row.label} but lies in {folder}; "
                "move the image or correct the label"
            )
        classes[sample] = (row and row.label) or lies_in
    return classes
