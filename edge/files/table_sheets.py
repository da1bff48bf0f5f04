"""CSV, TSV and xlsx files, laid out as people lay them out."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Set
from itertools import islice, pairwise
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

from edge.core.errors import InputError
from edge.files.csv_writer import unmarked
from edge.files.table_cells import MAX_COLUMNS, MAX_ROWS, NUMBER_LIKE, Sheet, check_size, name_key
from edge.files.table_names import is_colour_name

SEPARATORS = "\t;,"
HEAD_ROWS = 100  # Where the header is looked for
SUMMARIES = {"total", "totals", "grandtotal", "sum", "mean", "average"}
WAVELENGTH_HEADERS = {"wavelength", "wavelengthnm", "nm", "wl", "lambda", "λ", "λnm"}

Rows = list[tuple[int, list[str]]]  # Line number and cells


def read_delimited(path: Path, text: str, expected: Set[str]) -> Sheet:
    def split(separator: str) -> Iterator[tuple[int, list[str]]]:
        source = io.StringIO(text, newline=None)
        reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
        line = 1
        for cells in reader:
            if any(cell.count("\n") and cell.count(separator) > 1 for cell in cells):
                # A quote that is never closed would swallow the rows after it.
                _check_quotes(path, text, line)
            yield line, [unmarked(cell.strip()) for cell in cells]
            line = reader.line_num + 1

    def rows_alike(separator: str) -> int:
        head = islice(filter(str.strip, io.StringIO(text, newline=None)), HEAD_ROWS)
        widths = map(len, csv.reader(head, delimiter=separator, skipinitialspace=True))
        return max(Counter(width for width in widths if width > 1).values(), default=0)

    try:
        separator = max(SEPARATORS, key=rows_alike)
        return _lay_out(path, _filled(path, split(separator)), expected, "line")
    except csv.Error as error:
        raise InputError(f"{path} is not a table ({error}); save it as CSV or xlsx") from error


def _check_quotes(path: Path, text: str, line: int) -> None:
    if text.count('"') % 2:
        raise InputError(f'{path}, line {line}: a quote (") is never closed; close or remove it')


def read_workbook(path: Path, data: bytes, expected: Set[str]) -> Sheet:
    import openpyxl  # A tenth of a second that CSV files need not pay.

    try:
        _check_unpacked_size(path, data)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # About styles that it does not keep
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            pages = {
                page.title: _filled(path, _page_rows(page))
                for page in book.worksheets
                if page.sheet_state == "visible"
            }
    except (zipfile.BadZipFile, KeyError, OSError, ParseError) as error:
        raise InputError(f"{path} is not a whole xlsx workbook; save it as xlsx or CSV") from error
    known = {title: _most_known(rows, expected) for title, rows in pages.items() if rows}
    best = [title for title in known if known[title] == max(known.values())]
    if len(best) > 1:
        raise InputError(
            f"{path}: the table could be on sheet {best[0]!r} or {best[1]!r}; "
            "hide the other sheets, or save the right one as CSV"
        )
    return _lay_out(path, pages[best[0]] if best else [], expected, "row")


def blank_but_shown(path: Path) -> Iterator[str]:
    """A workbook's cells that openpyxl's quick reader gives as empty. It takes another pass."""
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        for xml in (archive.read(name) for name in archive.namelist() if "worksheets/" in name):
            if re.search(rb'<mergeCell ref="[A-Z]+(\d+):[A-Z]+(?!\1")', xml):
                yield "cells that are merged across rows; unmerge them, and fill each"
            if re.search(rb"</f><v ?(/>|></v>)", re.sub(rb't="str"><f>.*?</f>', b"", xml)):
                yield "a formula with no saved value; open and save it in a spreadsheet"


def _check_unpacked_size(path: Path, data: bytes) -> None:
    """Parsing is slow, so the size is taken from the raw XML first."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        parts = [part for part in archive.infolist() if part.filename.endswith(".xml")]
        check_size(path, size_bytes=sum(part.file_size for part in parts))
        for xml in map(archive.read, parts):
            check_size(path, rows=xml.count(b"</c></row>") - HEAD_ROWS)


def _page_rows(page: Any) -> Iterator[tuple[int, list[str]]]:
    page.reset_dimensions()  # Some programs state them wrongly.
    for number, cells in enumerate(page.iter_rows(), 1):
        yield number, [_shown(cell) for cell in cells]


def _shown(cell: Any) -> str:
    if cell.value is None:
        return ""
    # Someone who typed 2% means 2, as the same sheet saved as CSV would say.
    if cell.data_type == "n" and "%" in cell.number_format.replace('"%"', "").replace("\\%", ""):
        return f"{100 * cell.value:.12g}%"
    return str(cell.value).strip()


def _filled(path: Path, rows: Iterable[tuple[int, list[str]]]) -> Rows:
    kept = list(islice((row for row in rows if any(row[1])), MAX_ROWS + HEAD_ROWS + 1))
    check_size(path, rows=len(kept) - HEAD_ROWS)
    return kept


def _known(cells: list[str], expected: Set[str]) -> int:
    keys = {name_key(cell) for cell in cells[:MAX_COLUMNS]}
    colours = {key for key in keys if not key.isdigit() and is_colour_name(key)}
    # One "A" or "B" among a row's values is a grade or a class, not a column's name.
    return len(keys & expected) + (len(colours) if len(colours) > 2 else 0)


def _most_known(rows: Rows, expected: Set[str]) -> tuple[int, bool]:
    head = [cells for _, cells in rows[:HEAD_ROWS]]
    is_grid = sum(sum(map(bool, cells)) > 1 for cells in head) > 1
    return max(_known(cells, expected) for cells in head), is_grid


def _header_index(rows: Rows, expected: Set[str]) -> int:
    """The row with most known names; else the first that is about as full as the fullest."""
    head = [cells for _, cells in rows[:HEAD_ROWS]]
    filled = [sum(map(bool, cells)) for cells in head]
    enough = max(min(2, max(filled)), max(filled) - 1)
    return max(
        range(len(head)),
        key=lambda index: (
            _known(head[index], expected) * (filled[index] > max(filled) / 2),
            filled[index] >= enough,
        ),
    )


def _holds_values(header: list[str], expected: Set[str]) -> bool:
    """Mostly numbers that are no wavelengths, and no name that is known."""
    filled = list(filter(None, header))
    numbers = [cell for cell in filled if NUMBER_LIKE.fullmatch(cell) and not is_colour_name(cell)]
    is_named = name_key(header[0]) in WAVELENGTH_HEADERS or _known(header, expected)
    return not is_named and 2 * len(numbers) > len(filled)


def _lay_out(path: Path, rows: Rows, expected: Set[str], unit: str) -> Sheet:
    if not rows:
        raise InputError(f"{path} is empty; save the table again")
    start = _header_index(rows, expected)
    header, body = rows[start][1], rows[start + 1 :]
    width = 1 + max(index for index, name in enumerate(header) if name)
    check_size(path, rows=len(body), columns=width)
    if _holds_values(header, expected):
        raise InputError(
            f"{path} has no header: {unit} {rows[start][0]} is numbers; "
            "add a header that names the columns, such as L,a,b"
        )
    for line, cells in body:
        # Only in a text file can a stray separator have shifted the values.
        if unit == "line" and any(cells[len(header) :]):
            raise InputError(
                f"{path}, line {line} has more cells than the header on line {rows[start][0]}; "
                "name every column, and put quotes round any value that holds the separator"
            )
    if body and name_key(word := next(filter(None, body[-1][1]))) in SUMMARIES:
        raise InputError(f"{path}, {unit} {body[-1][0]} is a summary ({word!r}); delete that row")
    named = {index for index, name in enumerate(header) if name}
    unread = [
        f"values in {unit} {line}, above the header; move them under it"
        for line, cells in rows[:start]
        if sum(map(bool, cells)) > 1 and cells[0] and ":" not in cells[0]
    ] + [
        f"a value in {unit} {line} under no column name; name the column"
        for line, cells in body
        if len(cells) > len(named) and any(c for at, c in enumerate(cells) if at not in named)
    ]
    sheet = Sheet(
        header[:width],
        [cells[:width] + [""] * (width - len(cells)) for _, cells in body],
        [f"{unit} {line}" for line, _ in body],
        [" ".join(filter(None, cells)) for _, cells in rows[:start]],
        tuple(unread[:1]),
        # Settings may stand in two rows, each value under its name.
        tuple(
            f"{name} {value}"
            for (_, above), (_, below) in pairwise(rows[:start])
            for name, value in zip(above, below, strict=False)
        ),
    )
    return _transposed(sheet) if name_key(header[0]) in WAVELENGTH_HEADERS else sheet


def _transposed(sheet: Sheet) -> Sheet:
    """Spectra that run down the page, a sample to a column."""
    header, *rows = map(list, zip(sheet.header, *sheet.rows, strict=True))
    rows = [row for row in rows if any(row)]
    places = [f"sample {row[0]!r}" for row in rows]
    return Sheet(["sample", *header[1:]], rows, places, sheet.remarks, hints=sheet.hints)
