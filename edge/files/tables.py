"""The one place that reads tables: CSV, TSV, xlsx, CGATS, QTX and CxF3."""

import json
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from edge.colour.spectra import DAYLIGHT, Viewing
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files import table_instruments as instruments
from edge.files import table_names as names
from edge.files.table_cells import (
    NUMBER_LIKE,
    Sheet,
    check_size,
    decimal_marks,
    name_key,
    parse_number,
)
from edge.files.table_sheets import HEAD_ROWS, blank_but_shown, read_delimited, read_workbook

USUAL_NAMES = ("sample", "grade", "path", "label", "group")
OTHER_SPELLINGS = {"sample": ("samplename", "name", "sampleid")}
_PLAIN_NUMBERS = re.compile(r"[0-9.\-\n]*")


def read_table(path: Path, expect: Iterable[str] = ()) -> "Table":
    """`expect` names columns that the caller wants, which helps to tell the header from titles."""
    if not path.is_file():
        raise InputError(f"{path} is not a file; give a table (CSV, xlsx, CGATS, QTX or CxF3)")
    check_size(path, size_bytes=path.stat().st_size)
    sheet = _read_sheet(path, {name_key(name) for name in (*expect, *USUAL_NAMES)})
    if not sheet.rows:
        raise InputError(f"{path} has no rows under a header; give a table with both")
    return Table(path, sheet)


def _read_sheet(path: Path, expected: set[str]) -> Sheet:
    data = path.read_bytes()
    if data.startswith(b"PK\x03\x04"):
        return read_workbook(path, data, expected)
    # Bytes that are not Unicode matter only in a cell that is used, and are refused there.
    text = data.decode(json.detect_encoding(data), errors="replace")
    if text[:2000].count("\0") > 20:
        raise InputError(f"{path} is not a table that can be read; save it as CSV or xlsx")
    if re.match(r"\s*<(\?xml|(\w+:)?CxF)", text):
        return instruments.read_cxf(path, data)
    if instruments.QTX_MARK.search(text[:2000]):
        return instruments.read_qtx(path, text)
    if "BEGIN_DATA_FORMAT" in text:
        check_size(path, rows=text.count("\n") // 2 - HEAD_ROWS)
        return instruments.read_cgats(path, text)
    return read_delimited(path, text, expected)


class Table:
    """Columns by name, forgiving case and punctuation. Every fault names its file and line."""

    def __init__(self, path: Path, sheet: Sheet) -> None:
        self.path, self._sheet = path, sheet
        self.columns = [unicodedata.normalize("NFC", name) for name in sheet.header]
        self.places, self.remarks = sheet.places, sheet.remarks
        self.hints, self.implied = sheet.hints, sheet.implied
        self._keys = [name_key(name) for name in self.columns]
        self._axes = [names.lab_coordinate(name) for name in self.columns]

    def __len__(self) -> int:
        return len(self._sheet.rows)

    def where(self, row: int) -> str:
        """The start of a message about a row, counted from 0: "lab.csv, line 7"."""
        return f"{self.path}, {self.places[row]}"

    def select(self, rows: Sequence[int], columns: Sequence[int] | None = None) -> "Table":
        header, cells = self._sheet.header, [self._sheet.rows[i] for i in rows]
        if columns is not None and len(columns) < len(header):
            header, *cells = ([row[i] for i in columns] for row in (header, *cells))
        places = [self.places[i] for i in rows]
        return Table(self.path, replace(self._sheet, header=header, rows=cells, places=places))

    def check_all_read(self) -> None:
        """For a table in which a blank has a meaning, so that nothing may be passed over."""
        for fault in chain(self._sheet.unread, blank_but_shown(self.path)):
            raise InputError(f"{self.path} has {fault}")
        keys = list(filter(None, self._keys))
        for twice in (key for key in keys if keys.count(key) > 1):
            raise InputError(f"{self.path} has more than one column {twice!r}; rename the others")

    def has(self, name: str) -> bool:
        return bool(self._matches(name))

    def index(self, name: str) -> int:
        found = self._matches(name)
        if len(found) > 1:  # Dyes called a and b, beside Lab.
            found = [index for index in found if index not in self.lab_columns()] or found
        if len(found) > 1:
            raise InputError(f"{self.path} has more than one column {name!r}; rename the others")
        if not found:
            shown = ", ".join(map(repr, self.columns[:14])) + ", ..." * (len(self.columns) > 14)
            raise InputError(f"{self.path} has no column {name!r}, only {shown}; add or rename it")
        return found[0]

    def is_numeric(self, name: str) -> bool:
        """Whether half the filled cells look like numbers: one slip must not hide a column."""
        cells = list(filter(None, self.cells(self.index(name))))
        return 2 * sum(bool(NUMBER_LIKE.fullmatch(cell)) for cell in cells) >= len(cells) > 0

    def text(self, name: str, allow_blank: bool = False) -> list[str]:
        index = self.index(name)
        cells = self.cells(index)
        for row, cell in enumerate(cells):
            if "\ufffd" in cell:
                raise self.fault(row, index, "is not Unicode; save the file as CSV UTF-8")
            if not cell and not allow_blank:
                raise self.fault(row, index, "is empty; fill it in or delete the row")
        return [unicodedata.normalize("NFC", cell).replace("\xa0", " ") for cell in cells]

    @property
    def samples(self) -> list[str]:
        """Each row's name, which may be empty."""
        return self.text("sample", allow_blank=True) if self.has("sample") else [""] * len(self)

    def numbers(self, name: str, allow_blank: bool = False) -> Array:
        """Finite floats; a blank cell is NaN if allowed. "2%" is 2."""
        return self._numbers(self.index(name), allow_blank)

    def lab_columns(self, viewing: Viewing = DAYLIGHT) -> tuple[int, ...]:
        """The indices of L, a and b, or nothing. Of several sets, the one under `viewing`."""
        try:
            return names.lab_columns(self.columns, viewing)
        except ValueError as error:
            raise InputError(f"{self.path} has {error}") from error

    @cached_property
    def spectral_columns(self) -> dict[int, int]:
        """Wavelengths by column index, or nothing."""
        try:
            return names.spectral_columns(self.columns)
        except ValueError as error:
            raise InputError(f"{self.path} has {error}") from error

    @cached_property
    def labels(self) -> list[set[str]]:
        """The different cells of each column that holds no colour."""
        others = (at for at, name in enumerate(self.columns) if not names.is_colour_name(name))
        return [set(self.cells(index)) for index in others]

    def label_like(self, pattern: str) -> str | None:
        """A cell that is just this, whatever its column is called."""
        return min(filter(re.compile(pattern).fullmatch, chain(*self.labels)), default=None)

    @cached_property
    def _marks(self) -> str:
        return decimal_marks(chain.from_iterable(self._sheet.rows))

    def _matches(self, name: str) -> list[int]:
        spellings = (name_key(name) or name, *OTHER_SPELLINGS.get(name, ()))
        tries = (
            [index for index, column in enumerate(self.columns) if column == name],
            *([i for i, key in enumerate(self._keys) if key == each] for each in spellings),
            [index for index, axis in enumerate(self._axes) if axis == name.lower()],
        )
        return next(filter(None, tries), [])

    def cells(self, index: int) -> list[str]:
        return [row[index] for row in self._sheet.rows]

    def block(self, columns: Sequence[int], allow_blank: bool) -> Array:
        """Columns that make one value: a row has all of them or, if allowed, none."""
        values = np.column_stack([self._numbers(index, allow_blank) for index in columns])
        blank = np.isnan(values)
        for row, column in np.argwhere(blank & ~blank.all(axis=1, keepdims=True))[:1]:
            raise self.fault(row, columns[column], "is empty; fill it in or delete the row")
        return values

    def _numbers(self, index: int, allow_blank: bool) -> Array:
        cells = self.cells(index)
        joined = "\n".join(cells)
        if _PLAIN_NUMBERS.fullmatch(joined) and self._marks != ",":
            try:
                return np.array(list(map(float, cells)))
            except ValueError:
                pass  # The loop below finds the cell.
        values = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            if not cell and not allow_blank:
                raise self.fault(row, index, "is empty; fill it in or delete the row")
            try:
                values[row] = parse_number(cell, self._marks) if cell else np.nan
            except ValueError as error:
                raise self.fault(row, index, str(error)) from error
            if "%" not in cell and abs(values[row]) > 0 and "%" in joined:
                raise self.fault(row, index, "lacks the % that others have; use it on all or none")
        return values

    def fault(self, row: int, index: int, fault: str) -> InputError:
        cell = self._sheet.rows[row][index]
        value = f"{cell[:60]!r}" if cell else "the cell"
        return InputError(f"{self.where(row)}, column {self.columns[index]!r}: {value} {fault}")
