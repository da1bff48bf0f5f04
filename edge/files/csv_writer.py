"""CSV files that open safely in a spreadsheet: users' text never becomes a formula."""

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def as_text(cell: str) -> str:
    """A leading apostrophe is how spreadsheets mark text."""
    return "'" + cell if cell.startswith(FORMULA_STARTS) else cell


def unmarked(cell: str) -> str:
    """The inverse of `as_text`."""
    return cell[1:] if cell[:1] == "'" and cell.startswith(FORMULA_STARTS, 1) else cell


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Streams `rows`. Pass numbers as numbers, since "-1.5" is text; None is an empty cell."""
    # Excel reads UTF-8 only after a byte-order mark.
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write("\ufeff")
        writer = csv.writer(file)
        writer.writerow(map(as_text, header))
        writer.writerows(
            [as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows
        )
