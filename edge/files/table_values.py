"""A table's spectra and its three colour coordinates, as numbers on a known scale."""

import re
from dataclasses import dataclass
from typing import Literal

import numpy as np

from edge.colour.spaces import hunter_lab_to_xyz, xyz_to_lab
from edge.colour.spectra import WAVELENGTHS_NM, Viewing, interpolated, white_of
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.table_names import is_hunter
from edge.files.tables import Table

Scale = Literal["CIELAB", "Hunter Lab", "XYZ"]
LARGEST_FRACTION = 2.0  # Brightened whites pass 1; nothing passes 2.
_WHITEST = 1.02  # Nor does any pass this at every wavelength.
_PERCENT = r"(?i)%\s?R(?:efl\w*|\b)|\b(?:R|refl\w*)\W*(?:in )?(?:%|percent)\W?|SPECTRAL_NORM\W+100"
DARKEST_XYZ = 1.1  # On the scale of 100, no cloth's X, Y and Z are all under this.
LAB_LIMITS = np.array([[0.0, -200, -200], [110, 200, 200]])


@dataclass(frozen=True)
class Coordinates:
    """As written. They are a colour only once their illuminant and observer are known."""

    values: Array  # (rows, 3)
    scale: Scale
    columns: tuple[int, ...]

    def lab(self, viewing: Viewing) -> Array:
        if self.scale == "CIELAB":
            return self.values
        white = white_of(viewing)
        xyz = self.values / 100 if self.scale == "XYZ" else hunter_lab_to_xyz(self.values, white)
        return xyz_to_lab(xyz, white)


def read_coordinates(table: Table, viewing: Viewing, allow_blank: bool) -> Coordinates | None:
    """Where the table has them under several viewings, those under this one."""
    if columns := table.lab_columns(viewing):
        values, (low, high) = table.block(columns, allow_blank), LAB_LIMITS
        for row, axis in np.argwhere((values < low) | (values > high))[:1]:
            raise table.fault(row, columns[axis], "is outside CIELAB's range; correct it")
        hunter = any(is_hunter(table.columns[index]) for index in columns)
        return Coordinates(values, "Hunter Lab" if hunter else "CIELAB", columns)
    if not table.has("XYZ_Y"):
        return None
    columns = tuple(table.index(f"XYZ_{axis}") for axis in "XYZ")
    values = table.block(columns, allow_blank)
    if (values < DARKEST_XYZ).any() and not (values >= DARKEST_XYZ).any():
        raise InputError(f"{table.path} seems to have XYZ from 0 to 1; give it from 0 to 100")
    return Coordinates(values, "XYZ", columns)


def read_spectra(table: Table, allow_blank: bool = False) -> Array | None:
    """(rows, 31) reflectance as fractions on WAVELENGTHS_NM, from fractions or percent."""
    bands = table.spectral_columns
    if not (columns := list(bands)):
        return None
    words = " ".join([*table.remarks, table.columns[columns[0]]])
    _check_is_reflectance(table, words)
    values = table.block(columns, allow_blank)
    peaks = values.max(axis=1)
    marked = "%" in table.columns[columns[0]] + "".join(table.cells(columns[0]))
    if marked or (peaks > LARGEST_FRACTION).any() or (values.min(axis=1) > _WHITEST).any():
        for row in np.flatnonzero((peaks <= 1) & (not marked))[:1]:
            raise InputError(
                f"{table.where(row)} has reflectance as a fraction, and "
                f"{table.places[np.nanargmax(peaks)]} in percent; use one for all"
            )
        values = values / 100
    elif re.search(_PERCENT, words) or table.label_like(_PERCENT):
        raise InputError(
            f"{table.path} speaks of percent, but its values look like fractions; write % after "
            "each if they are percent, or else remove the word"
        )
    for row, column in np.argwhere((values < -0.02) | (values > LARGEST_FRACTION))[:1]:
        raise table.fault(row, columns[column], "is no reflectance; give 0 to 1, or percent")
    spectra, whole = np.full((len(table), len(WAVELENGTHS_NM)), np.nan), ~np.isnan(peaks)
    try:
        spectra[whole] = interpolated(np.array([*bands.values()]), values[whole])
    except ValueError as error:
        raise InputError(f"{table.path}: {error}") from error
    return spectra.clip(0, None)


def _check_is_reflectance(table: Table, words: str) -> None:
    if label := table.label_like(r"K/S|[Aa]bs\.?|(?i:absorbance|transmittance)|% ?T"):
        raise InputError(f"{table.path} holds {label}; export reflectance alone")
    other = re.search(r"(?i)\bK/S\b|absorbance", words)
    if other and not re.search(r"(?i)refl|%R|\bR_?\d{3}\b", words):
        raise InputError(
            f"{table.path} speaks of {other[0]}; export reflectance, or if it is that, "
            "write Reflectance above the header"
        )
