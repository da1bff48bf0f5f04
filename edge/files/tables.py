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

from edge.colour.spaces import xyz_to_lab
from edge.colour.spectra import DAYLIGHT, WAVELENGTHS_NM, Viewing, reflectance_to_lab, white_of
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files import table_instruments as instruments
from edge.files.table_cells import Sheet, check_size, decimal_marks, name_key, parse_number
from edge.files.table_colour import lab_coordinate, resample, stated_viewings, wavelength_nm
from edge.files.table_sheets import HEAD_ROWS, read_delimited, read_workbook

USUAL_NAMES = ("sample", "grade", "path", "label", "group")
OTHER_SPELLINGS = {"sample": ("samplename", "name", "sampleid")}
LARGEST_FRACTION = 2.0  # Brightened whites pass 1; nothing passes 2.
LAB_LIMITS = ((0.0, 110.0), (-200.0, 200.0), (-200.0, 200.0))
_NUMBER_LIKE = re.compile(r"[+\-\u2212]?[\d.,\s]+([eE][+-]?\d+)?%?")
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


def typed_lab(text: str) -> Array:
    """For an option that takes a file or L,a,b."""
    try:
        lab = np.array(text.split(","), float)
    except ValueError:
        lab = np.empty(0)
    low, high = np.transpose(LAB_LIMITS)
    if len(lab) != 3 or not ((low <= lab) & (lab <= high)).all():
        raise InputError(f"{text} is neither a file nor L,a,b; write it like 55.2,24,-3.5")
    return lab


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

    def __len__(self) -> int:
        return len(self._sheet.rows)

    def where(self, row: int) -> str:
        """The start of a message about a row, counted from 0: "lab.csv, line 7"."""
        return f"{self.path}, {self._sheet.places[row]}"

    def select(self, rows: Sequence[int]) -> "Table":
        cells, places = self._sheet.rows, self._sheet.places
        kept = replace(self._sheet, rows=[cells[i] for i in rows], places=[places[i] for i in rows])
        return Table(self.path, kept)

    def check_all_read(self) -> None:
        """For a table in which a blank cell has a meaning, so that nothing may be passed over."""
        for fault in self._sheet.unread:
            raise InputError(f"{self.path} has {fault}")
        keys = [key for key in map(name_key, self.columns) if key]
        for twice in (key for key in keys if keys.count(key) > 1):
            raise InputError(f"{self.path} has more than one column {twice!r}; rename the others")

    def has(self, name: str) -> bool:
        return bool(self._matches(name))

    def index(self, name: str) -> int:
        found = self._matches(name)
        if len(found) > 1:  # Dyes called a and b, beside Lab.
            found = [index for index in found if index not in self.lab_columns] or found
        if len(found) > 1:
            raise InputError(f"{self.path} has more than one column {name!r}; rename the others")
        if not found:
            shown = ", ".join(map(repr, self.columns[:14])) + ", ..." * (len(self.columns) > 14)
            raise InputError(f"{self.path} has no column {name!r}, only {shown}; add or rename it")
        return found[0]

    def is_numeric(self, name: str) -> bool:
        """Whether most filled cells look like numbers: one slip must not hide a column."""
        cells = list(filter(None, self._cells(self.index(name))))
        return 2 * sum(bool(_NUMBER_LIKE.fullmatch(cell)) for cell in cells) > len(cells)

    def text(self, name: str, allow_blank: bool = False) -> list[str]:
        index = self.index(name)
        cells = self._cells(index)
        for row, cell in enumerate(cells):
            if "\ufffd" in cell:
                raise self._fault(row, index, "is not Unicode; save the file as CSV UTF-8")
            if not cell and not allow_blank:
                raise self._fault(row, index, "is empty; fill it in or delete the row")
        return [unicodedata.normalize("NFC", cell).replace("\xa0", " ") for cell in cells]

    def numbers(self, name: str, allow_blank: bool = False) -> Array:
        """Finite floats; a blank cell is NaN if allowed. "2%" is 2."""
        return self._numbers(self.index(name), allow_blank)

    @cached_property
    def lab_columns(self) -> tuple[int, ...]:
        """The indices of L, a and b, or nothing."""
        axes = [lab_coordinate(name) for name in self.columns]
        found = [[index for index, axis in enumerate(axes) if axis == each] for each in "lab"]
        if not all(found):
            return ()
        # Among several of a name, L* or LAB_L outranks a bare letter, and then neighbours count.
        found = [[i for i in each if len(self.columns[i]) > 1] or each for each in found]
        if all(len(each) == 1 for each in found):
            return tuple(each[0] for each in found)
        runs = [(i, i + 1, i + 2) for i in found[0] if i + 1 in found[1] and i + 2 in found[2]]
        if len(runs) != 1:
            raise InputError(
                f"{self.path} has more than one column that could be L, a or b; "
                "call the colour's L*, a* and b*, and rename the others"
            )
        return runs[0]

    @cached_property
    def spectral_columns(self) -> dict[int, int]:
        """Wavelengths by column index, or nothing. A few dyes named by number are no spectrum."""
        found = {i: nm for i, name in enumerate(self.columns) if (nm := wavelength_nm(name))}
        return found if len(found) >= 10 else {}

    @property
    def has_colour(self) -> bool:
        return bool(self.spectral_columns or self.lab_columns or self.has("XYZ_Y"))

    @property
    def viewing(self) -> Viewing | None:
        """The illuminant and observer that the file states; the default for one left unstated."""
        illuminants, observers = self._stated
        if not illuminants and not observers:
            return None
        if len(illuminants) > 1 or len(observers) > 1:
            raise InputError(
                f"{self.path} states several viewings ({self._stated_in_words}); keep one"
            )
        viewing = Viewing(
            illuminant=min(illuminants, default=DAYLIGHT.illuminant),
            observer=2 if observers == {2} else 10,
        )
        try:
            white_of(viewing)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from error
        return viewing

    def lab(self, allow_blank: bool = False) -> Array | None:
        """(rows, 3) as written, so under `viewing`. Most callers want `lab_under`."""
        if not self.lab_columns:
            if not self.has("XYZ_Y"):
                return None
            xyz = np.column_stack([self.numbers(f"XYZ_{axis}", allow_blank) for axis in "XYZ"])
            return xyz_to_lab(xyz / 100, white_of(self.viewing or DAYLIGHT))
        lab = self._block(self.lab_columns, allow_blank)
        low, high = np.transpose(LAB_LIMITS)
        for row, axis in np.argwhere((lab < low) | (lab > high))[:1]:
            raise self._fault(row, self.lab_columns[axis], "is outside CIELAB's range; correct it")
        return lab

    def spectra(self, allow_blank: bool = False) -> Array | None:
        """(rows, 31) reflectance as fractions on WAVELENGTHS_NM, from fractions or percent."""
        columns = list(self.spectral_columns)
        if not columns:
            return None
        values = self._block(columns, allow_blank)
        peaks = values.max(axis=1)
        marked = "%" in self.columns[columns[0]] + "".join(self._cells(columns[0]))
        if marked or (peaks > LARGEST_FRACTION).any():
            for row in np.flatnonzero((peaks <= 1) & (not marked))[:1]:
                raise InputError(
                    f"{self.where(row)} has reflectance as a fraction, and "
                    f"{self._sheet.places[np.nanargmax(peaks)]} in percent; use one for all"
                )
            values = values / 100
        for row, column in np.argwhere((values < -0.02) | (values > LARGEST_FRACTION))[:1]:
            raise self._fault(row, columns[column], "is no reflectance; give 0 to 1, or percent")
        spectra = np.full((len(self), len(WAVELENGTHS_NM)), np.nan)
        whole = ~np.isnan(peaks)
        try:
            spectra[whole] = resample(np.array(list(self.spectral_columns.values())), values[whole])
        except ValueError as error:
            raise InputError(f"{self.path}: {error}") from error
        return spectra.clip(0, None)

    def lab_under(self, viewing: Viewing, allow_blank: bool = False) -> Array:
        """(rows, 3), from spectra where there are any. Refuses Lab of another viewing."""
        if (spectra := self.spectra(allow_blank)) is not None:
            return reflectance_to_lab(spectra, viewing)
        if not self.has_colour:
            raise InputError(
                f"{self.path} has no colour; add columns L, a and b, or R400, R410 ... R700"
            )
        illuminants, observers = self._stated
        if illuminants - {viewing.illuminant} or observers - {viewing.observer}:
            raise InputError(
                f"{self.path} states its Lab for {self._stated_in_words}, and this needs "
                f"{viewing.illuminant}, {viewing.observer} degrees; export that, or spectra"
            )
        return np.asarray(self.lab(allow_blank))

    @cached_property
    def _stated(self) -> tuple[set[str], set[int]]:
        texts = [*self._sheet.remarks]
        for index, name in enumerate(self.columns):
            if name_key(name).startswith(("illum", "observer", "illobs", "viewing")):
                kind = "observer" if name_key(name).startswith("obs") else "illuminant"
                texts += [f"{kind} {cell}" for cell in set(self._cells(index))]
            elif lab_coordinate(name):
                texts.append(name)
        return stated_viewings(texts)

    @property
    def _stated_in_words(self) -> str:
        illuminants, observers = self._stated
        return ", ".join([*sorted(illuminants), *(f"{angle} degrees" for angle in observers)])

    @cached_property
    def _marks(self) -> str:
        return decimal_marks(chain.from_iterable(self._sheet.rows))

    def _matches(self, name: str) -> list[int]:
        keys = [name_key(column) for column in self.columns]
        spellings = (name_key(name) or name, *OTHER_SPELLINGS.get(name, ()))
        tries = (
            [index for index, column in enumerate(self.columns) if column == name],
            *([i for i, key in enumerate(keys) if key == spelling] for spelling in spellings),
            [i for i, column in enumerate(self.columns) if lab_coordinate(column) == name.lower()],
        )
        return next(filter(None, tries), [])

    def _cells(self, index: int) -> list[str]:
        return [row[index] for row in self._sheet.rows]

    def _block(self, columns: Sequence[int], allow_blank: bool) -> Array:
        """Columns that make one value: a row has all of them or, if allowed, none."""
        values = np.column_stack([self._numbers(index, allow_blank) for index in columns])
        blank = np.isnan(values)
        for row, column in np.argwhere(blank & ~blank.all(axis=1, keepdims=True))[:1]:
            raise self._fault(row, columns[column], "is empty; fill it in or delete the row")
        return values

    def _numbers(self, index: int, allow_blank: bool) -> Array:
        cells = self._cells(index)
        joined = "\n".join(cells)
        if _PLAIN_NUMBERS.fullmatch(joined) and self._marks != ",":
            try:
                return np.array(list(map(float, cells)))
            except ValueError:
                pass  # The loop below finds the cell.
        values = np.full(len(cells), np.nan)
        for row, cell in enumerate(cells):
            if not cell and not allow_blank:
                raise self._fault(row, index, "is empty; fill it in or delete the row")
            try:
                values[row] = parse_number(cell, self._marks) if cell else np.nan
            except ValueError as error:
                raise self._fault(row, index, str(error)) from error
            if "%" not in cell and abs(values[row]) > 0 and "%" in joined:
                raise self._fault(row, index, "lacks the % that others have; use it on all or none")
        return values

    def _fault(self, row: int, index: int, fault: str) -> InputError:
        cell = self._sheet.rows[row][index]
        value = f"{cell[:60]!r}" if cell else "the cell"
        return InputError(f"{self.where(row)}, column {self.columns[index]!r}: {value} {fault}")
