"""Specifications as a table: a row for each product, and one more for each of its customers."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from edge.checks.specification import OTHER_LIMITS, SIGNED_LIMITS, Specification
from edge.checks.typed import NONE, typed_illuminants, typed_tones
from edge.core.documents import plain_name
from edge.core.errors import InputError
from edge.core.settings import describe
from edge.files.csv_writer import unmarked, write_csv
from edge.files.table_cells import name_key
from edge.files.tables import Table, read_table

MOST_ROWS = 2000

_WORDS = ("customer", "formula", "shape")
_NUMBERS = ("tolerance", "edge_mm", "flaw_limit", "smallest_flaw_mm", "max_points", "close_call")
_ENDS = ("min", "max")
_SIGNED = tuple(f"{name}_{end}" for name in SIGNED_LIMITS for end in _ENDS)
COLUMNS = (
    *("product", "customer", "formula", "tolerance", "illuminants", *_SIGNED, *OTHER_LIMITS),
    *("shape", *_NUMBERS[1:], "routes", "tones"),
)
_IGNORED = ("note", "notes", "comment", "comments", "remark", "remarks", "")

Row = tuple[str, Specification]


def write_specifications(path: Path, rows: Iterable[Row]) -> None:
    write_csv(path, COLUMNS, ([*map(_cells(*row).get, COLUMNS)] for row in rows))


def _cells(product: str, terms: Specification) -> dict[str, Any]:
    cells = {"product": product, **terms.values(), "illuminants": " ".join(terms.illuminants or ())}
    for name, (low, high) in terms.set_limits().items():
        cells |= {f"{name}_min": low, f"{name}_max": high, name: high}
    tones = (f"{name}={group}" for name, groups in (terms.tones or {}).items() for group in groups)
    routes = (f"{name}={route}" for name, route in (terms.routes or {}).items())
    return cells | {"routes": " | ".join(routes), "tones": " | ".join(tones)}


def read_specifications(path: Path) -> list[Row]:
    """Each row is a change: a blank cell leaves a term as it is, and `none` takes it away."""
    table = read_table(path, expect=COLUMNS)
    table.check_all_read()
    known = {*map(name_key, (*COLUMNS, *SIGNED_LIMITS, *_IGNORED))}
    for unknown in (name for name in table.columns if name_key(name) not in known):
        raise InputError(
            f"{path} has a column {unknown!r}, which is no term; call it note, or one of "
            + ", ".join(COLUMNS)
        )
    if len(table) > MOST_ROWS:
        raise InputError(f"{path} has {len(table)} rows; give up to {MOST_ROWS}")
    rows: dict[tuple[str, str], Row] = {}
    products = map(unmarked, table.text("product"))
    for row, (product, cells) in enumerate(zip(products, _filled_cells(table), strict=True)):
        try:
            change = _change(cells)
        except ValidationError as error:
            raise InputError(f"{table.where(row)}: {describe(error)}; correct it") from error
        except InputError as error:
            raise InputError(f"{table.where(row)}: {error}") from error
        if (key := (plain_name(product), (change.customer or "").casefold())) in rows:
            raise InputError(f"{table.where(row)} repeats {product} and its customer; keep one")
        rows[key] = product, change
    return list(rows.values())


def _filled_cells(table: Table) -> Iterator[dict[str, Any]]:
    columns: dict[str, list[Any]] = {}
    for name in filter(table.has, (*COLUMNS[1:], *SIGNED_LIMITS)):
        columns[name] = [*map(unmarked, table.text(name, allow_blank=True))]
        if name in (*_NUMBERS, *_SIGNED, *SIGNED_LIMITS, *OTHER_LIMITS):
            given = [
                row for row, cell in enumerate(columns[name]) if cell.lower() not in ("", NONE)
            ]
            for row, number in zip(given, table.select(given).numbers(name).tolist(), strict=True):
                columns[name][row] = number
    for row in range(len(table)):
        yield {name: cells[row] for name, cells in columns.items() if cells[row] != ""}


def _change(cells: dict[str, Any]) -> Specification:
    limits: dict[str, tuple[float, float] | None] = {}
    for name in (*SIGNED_LIMITS, *OTHER_LIMITS):
        low, high, both = (cells.get(each) for each in (f"{name}_min", f"{name}_max", name))
        given = [each for each in (low, high, both) if each is not None]
        if given and all(isinstance(each, str) for each in given):
            limits[name] = None
        elif given == [both] and both is not None:
            limits[name] = -both if name in SIGNED_LIMITS else 0, both
        elif both is None and isinstance(low, float) and isinstance(high, float):
            limits[name] = low, high
        elif given:
            raise InputError(f"give both {name}_min and {name}_max, or {name} alone for either way")
    values = {name: cells[name] for name in (*_WORDS, *_NUMBERS) if name in cells}
    if "shape" in values:
        values["shape"] = values["shape"].lower()
    routes = dict(each.strip().rpartition("=")[::2] for each in _items(cells.get("routes")))
    ways: dict[str, Any] = {
        name: int(way) if way.isdecimal() else way for name, way in routes.items()
    }
    return Specification(
        **values,
        limits=limits or None,
        illuminants=typed_illuminants(cells.get("illuminants")),
        routes=ways or None,
        tones=typed_tones(_items(cells.get("tones"))),
    )


def _items(cell: str | None) -> list[str]:
    return [each.strip() for each in cell.split("|")] if cell else []
