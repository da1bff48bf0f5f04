"""A table that gives each image's class: one column of names, or a column of 0 and 1 for each."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edge.core.errors import InputError
from edge.files.tables import Table, read_table
from training.collection.splits import Split, split_named

_TABLE = re.compile(r"(.*[-_])?(class(es)?|labels?|annotations?|metadata|train|val|valid|test)")
_FILE_COLUMNS = ("filename", "file", "path", "image", "image_id", "id")
_CLASS_COLUMNS = ("class", "label", "labels", "class_name", "category", "grade", "type")
_SPLIT_COLUMNS = ("split", "set", "subset")


@dataclass(frozen=True)
class Row:
    label: str  # Empty if it gives none
    split: Split | None
    where: str


def is_class_table(path: Path) -> bool:
    return path.suffix.lower() in (".csv", ".tsv", ".xlsx") and bool(
        _TABLE.fullmatch(path.stem.casefold())
    )


def read_classes(path: Path, samples: Sequence[Path]) -> dict[Path, Row]:
    """Of the `samples` that it names, which lie in its folder at any depth."""
    table, spellings = read_table(path, _FILE_COLUMNS + _CLASS_COLUMNS), _spellings(path, samples)
    if path.stem.casefold().endswith("metadata") and not any(map(table.has, _CLASS_COLUMNS)):
        return {}  # Notes on the images, such as their lots
    columns = [name for name in table.columns if name]
    named = {
        name: [_named(cell, spellings) for cell in table.text(name, allow_blank=True)]
        for name in columns
    }
    # Where images are numbered, a column of classes or of row numbers seems to name some too.
    files = max(
        columns,
        key=lambda name: (len({e[0] for e in named[name] if e}), name.casefold() in _FILE_COLUMNS),
    )
    if not any(named[files]):
        raise InputError(
            f"{path} names none of the images; give it a header and a column of their file names, "
            "or remove it"
        )
    split = next(filter(table.has, _SPLIT_COLUMNS), None)
    splits = table.text(split, allow_blank=True) if split else [""] * len(table)
    others = [
        n for n in columns if n != files and not (split and table.index(n) == table.index(split))
    ]
    rows: dict[Path, Row] = {}
    for at, (found, label) in enumerate(zip(named[files], _labels(table, others), strict=True)):
        row = Row(label, split_named(splits[at]), table.where(at))
        if len(found) > 1:
            raise InputError(f"{row.where} may mean {found[0]} or {found[1]}; write its whole path")
        if found and rows.setdefault(found[0], row).label != label:
            raise InputError(f"{row.where} gives {found[0].name} a second class; keep one")
    return rows


def _spellings(table: Path, samples: Sequence[Path]) -> dict[str, list[Path]]:
    """Each sample by every tail of its path, with its ending and without."""
    spellings, depth = defaultdict(list), len(table.parent.parts)
    for sample in samples:
        parts = sample.parts[depth:]
        for start in range(len(parts)):
            tail = unicodedata.normalize("NFC", "/".join(parts[start:]))
            for spelling in {tail, tail.removesuffix(sample.suffix)}:
                spellings[spelling].append(sample)
    return dict(spellings)


def _named(cell: str, spellings: dict[str, list[Path]]) -> list[Path]:
    """By the longest tail that fits, since a path may come from another computer."""
    parts = cell.replace("\\", "/").split("/")
    tails = ("/".join(parts[start:]) for start in range(len(parts)))
    return next((spellings[tail] for tail in tails if tail in spellings), [])


def _labels(table: Table, columns: list[str]) -> list[str]:
    if usual := next(filter(table.has, _CLASS_COLUMNS), None):
        return table.text(usual, allow_blank=True)
    numbers = {name: table.numbers(name) for name in columns if table.is_numeric(name)}
    marks = {name: own for name, own in numbers.items() if set(own) <= {0, 1}}
    if len(marks) > 1:
        labels = []
        for row in range(len(table)):
            marked = [name for name, own in marks.items() if own[row]]
            if len(marked) > 1:
                raise InputError(f"{table.where(row)} marks {' and '.join(marked)}; keep one class")
            labels.append("".join(marked))
        return labels
    if len(columns) > 1:
        raise InputError(
            f"{table.path} does not say which of {', '.join(columns[:5])} is the class; "
            "name that column 'class'"
        )
    return table.text(columns[0], allow_blank=True) if columns else [""] * len(table)
