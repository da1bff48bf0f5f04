"""A chart's own measured colours, from its maker's file or the plant's instrument."""

import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from edge.calibration.fusion import smoothest_spectra
from edge.calibration.patches import NAMES
from edge.colour.difference import ciede2000
from edge.colour.spaces import lab_to_xyz
from edge.colour.spectra import (
    DAYLIGHT,
    PRINT,
    Viewing,
    chart_reflectances,
    reflectance_to_lab,
    weights,
    white_of,
)
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.table_cells import name_key
from edge.files.table_colour import Colours, read_colours, stated_viewing
from edge.files.table_conditions import Gloss
from edge.files.table_gloss import CHOOSE
from edge.files.table_values import read_coordinates
from edge.files.tables import Table, read_table

ROWS, COLUMNS = 4, 6
ALIKE_DE00 = 6.0  # Editions of the chart, and its copies, are nearer than this on average.
_PLAINLY_NEARER = 1.5
_LAYOUT = np.arange(len(NAMES)).reshape(ROWS, COLUMNS)
_PATCHES = {name_key(name): index for index, name in enumerate(NAMES)}


def read_reference(path: Path, gloss: Gloss | None = None) -> tuple[Array, str]:
    """(24, 31) reflectances from dark skin to black, and a note of how the file was taken.

    Lab values move the ColorChecker's own spectra to match them.
    """
    table = read_table(path)
    needed = DAYLIGHT if table.spectral_columns else None
    colours = read_colours(table, needed, gloss, gloss_remedy=CHOOSE)
    if len(colours.lab) != len(NAMES):
        raise InputError(f"{path} has {len(colours.lab)} rows; give the chart's 24 patches alone")
    patches, how = _placed(colours)
    order = np.argsort(patches)
    if colours.spectra is not None and np.isfinite(colours.spectra).all():
        return colours.spectra[order], f"{colours.note}; {how}"
    if (viewing := _likeliest_viewing(colours, patches)) != colours.viewing:
        colours = read_colours(colours.table, viewing)
        how = f"its values fit the chart best under that; {how}"
    usual, xyz = chart_reflectances(), lab_to_xyz(colours.lab[order], white_of(viewing))
    spectra = usual + smoothest_spectra(xyz - usual @ weights(viewing), viewing)
    return spectra, f"{colours.note}; {how}"


def _differences(lab: Array, viewing: Viewing) -> Array:
    """(rows, patches), from the usual chart."""
    return ciede2000(lab[:, None], reflectance_to_lab(chart_reflectances(), viewing))


def _placed(colours: Colours) -> tuple[Array, str]:
    """Each row's patch. Makers count from different corners, so the colours say which way."""
    table, differences = colours.table, _differences(colours.lab, colours.viewing)
    named = [(patches, f"patches placed by {column!r}") for column, patches in _namings(table)]
    as_given = (_LAYOUT.ravel(), "patches taken row by row from dark skin")
    ways = [*named, as_given, (_LAYOUT.T.ravel(), "patches taken column by column from dark skin")]
    errors = [differences[np.arange(len(NAMES)), patches].mean() for patches, _ in ways]
    if min(errors) < ALIKE_DE00:
        return ways[int(np.argmin(errors))]
    if not named and differences.min(axis=0).mean() < ALIKE_DE00 / 2:
        raise InputError(
            f"{table.path} has the chart's colours in an order of its own; add a column patch, "
            "from 1 for dark skin to 24 for black, row by row"
        )
    return ways[0] if named else as_given  # A chart of other colours


def _namings(table: Table) -> Iterator[tuple[str, Array]]:
    """Every way in which a column names the 24 patches, the plainest first."""
    for meanings in (_by_colour_name, _by_position, _by_number):
        for index, column in enumerate(table.columns):
            for patches in meanings(table.cells(index)):
                if sorted(patches) == list(range(len(NAMES))):
                    yield column, patches


def _by_colour_name(cells: list[str]) -> Iterator[Array]:
    """The maker's own run on, as in "white 9.5 (.05 D)"."""
    keys = [name_key(cell).lstrip("0123456789") for cell in cells]
    starts = [max(filter(key.startswith, _PATCHES), key=len, default="") for key in keys]
    if all(starts):
        yield np.array([_PATCHES[start] for start in starts])


def _by_position(cells: list[str]) -> Iterator[Array]:
    """A1 to D6, or A1 to F4."""
    parts = [re.fullmatch(r"([a-f])0*([1-6])|0*([1-6])([a-f])", name_key(cell)) for cell in cells]
    pairs = [(ord(p[1] or p[4]) - ord("a"), int(p[2] or p[3]) - 1) for p in parts if p]
    if len(pairs) == len(NAMES):
        rows, columns = sorted(np.transpose(pairs), key=np.max)
        if rows.max() < ROWS:
            yield from (layout[rows, columns] for layout in _from_each_corner())


def _by_number(cells: list[str]) -> Iterator[Array]:
    """1 to 24, or "Patch 1" and so on."""
    parts = [re.fullmatch(r"\D*(\d\d?)\D*", cell) for cell in cells]
    numbers = np.array([int(part[1]) for part in parts if part])
    if len(numbers) == len(NAMES) and np.ptp(numbers) < len(NAMES):
        for layout in _from_each_corner():
            yield from (each.ravel()[numbers - numbers.min()] for each in (layout, layout.T))


def _from_each_corner() -> list[Array]:
    return [_LAYOUT[::down, ::across] for down in (1, -1) for across in (1, -1)]


def _likeliest_viewing(colours: Colours, patches: Array) -> Viewing:
    """Makers publish D50 and 2 degrees, often without saying so. Their values show it."""
    table = colours.table
    if table.implied or colours.spectra is not None:
        return colours.viewing
    stated = stated_viewing(table, read_coordinates(table, DAYLIGHT, allow_blank=False))

    def error(viewing: Viewing) -> float:
        mean = _differences(colours.lab, viewing)[np.arange(len(NAMES)), patches].mean()
        return float(mean if viewing == colours.viewing else _PLAINLY_NEARER * mean)

    return min([colours.viewing, *filter(stated.allows, (PRINT, Viewing(observer=2)))], key=error)
