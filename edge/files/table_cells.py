"""What every table format is read into, and how its cells become numbers."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from edge.colour.spectra import Viewing
from edge.core.errors import InputError

MAX_ROWS = 100_000
MAX_COLUMNS = 1_000
MAX_BYTES = 64 << 20

NUMBER_LIKE = re.compile(r"[+\-\u2212]?[\d.,\s]+([eE][+-]?\d+)?%?")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d{1,2})?", re.ASCII)
_COULD_BE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_SURELY_DECIMAL = r"\n[+\-\u2212]?(?![1-9]\d{{0,2}}{0}\d{{3}} ?%?\n)\d*{0}\d+ ?%?(?=\n)"


@dataclass(frozen=True)
class Sheet:
    """Text cells without outer spaces. Every row is as wide as the header."""

    header: list[str]
    rows: list[list[str]]
    places: list[str]  # Of each row, for messages: "line 7"
    remarks: list[str]  # Titles and keywords, which may state an illuminant and observer
    unread: tuple[str, ...] = ()  # What a person sees in the file, and `rows` lacks
    hints: tuple[str, ...] = ()  # Free text, which counts where the remarks are silent
    implied: Viewing | None = None  # What the format means where the file says nothing


def check_size(path: Path, rows: int = 0, columns: int = 0, size_bytes: int = 0) -> None:
    if rows > MAX_ROWS or columns > MAX_COLUMNS or size_bytes > MAX_BYTES:
        raise InputError(
            f"{path} is past the limit for a table ({MAX_ROWS:,} rows, {MAX_COLUMNS:,} columns, "
            f"{MAX_BYTES >> 20} MB unpacked); give a part of it"
        )


def name_key(name: str) -> str:
    """A column's name without case, spaces or punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold()))


def decimal_marks(cells: Iterable[str]) -> str:
    """Those of "." and "," that some cell uses where it cannot be a thousands separator."""
    joined = "\n" + "\n".join(cells) + "\n"
    return "".join(
        mark
        for mark in ".,"
        if mark in joined and re.search(_SURELY_DECIMAL.format(re.escape(mark)), joined)
    )


def parse_number(cell: str, marks: str) -> float:
    """Raises ValueError with the fault and remedy. `marks` are the table's `decimal_marks`."""
    text = unicodedata.normalize("NFKC", cell).replace("\u2212", "-").removesuffix("%").rstrip()
    if not _NUMBER.fullmatch(text):
        raise ValueError("is not a number; write a plain one, without thousands separators")
    if _COULD_BE_THOUSANDS.fullmatch(text) and ("," in text) != (marks == ","):
        raise ValueError(
            "could hold a decimal mark or a thousands separator; "
            "use a decimal point throughout, and no thousands separators"
        )
    return float(text.replace(",", "."))
