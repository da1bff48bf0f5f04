"""CSV files that open safely in a spreadsheet: users' text never becomes a formula."""

import csv
import io
from collections.abc import Iterable, Sequence
from pathlib import Path

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
ENCODING = "utf-8-sig"  # Excel reads UTF-8 only after a byte-order mark.
LINE_END = csv.excel.lineterminator


def as_text(text: str) -> str:
    """A leading apostrophe is how spreadsheets mark text."""
    return "'" + text if text.startswith(FORMULA_STARTS) else text


def unmarked(text: str) -> str:
    """The inverse of `as_text`."""
    return text[1:] if text[:1] == "'" and text.startswith(FORMULA_STARTS, 1) else text


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Streams `rows`. Pass numbers as numbers, since "-1.5" is text; None is an empty cell."""
    with path.open("w", encoding=ENCODING, newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(as_text, header))
        writer.writerows(map(_marked, rows))


def cell(value: object) -> str:
    """One cell as `write_csv` writes it, for callers that format each distinct value once."""
    line = io.StringIO()
    csv.writer(line).writerow(_marked([value, None]))  # An empty cell alone would be quoted.
    return line.getvalue().removesuffix("," + LINE_END)


def _marked(row: Sequence[object]) -> list[object]:
    return [as_text(value) if isinstance(value, str) else value for value in row]
