"""The dyeings in a table: which columns are the recipe, and what colour each row came out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edge.colour.difference import ciede2000
from edge.colour.spectra import DAYLIGHT, Viewing
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.table_cells import name_key
from edge.files.tables import Table, read_table
from edge.recipe.amounts import DYE_COLUMN, read_amounts, strength_column

AGREEMENT_DE00 = 0.5
# The device channels of CGATS.
_DEVICE = re.compile(r"(CMYK|CMY|RGB|\dCLR|PC\d+)_\w+")
_NOT_AN_AMOUNT = re.compile(
    r"(sample|row|run|batch|lot|patch|recipe|trial)?(id|no|nr|number|name)?|index|date|grade"
    r"|xyz[xyz]|(lab|lch)[lch]|ks|de(00|76|cmc)?|observer|replicate"
)


@dataclass(frozen=True)
class Dyeings:
    inputs: tuple[str, ...]
    amounts: Array  # (rows, inputs)
    lab: Array  # (rows, 3)
    spectra: Array | None = None  # (rows, 31)
    viewing: Viewing = DAYLIGHT
    places: list[str] = field(default_factory=list)  # Of the rows, in the table
    notes: list[str] = field(default_factory=list)  # What the user should know of the reading


def read_dyeings(path: Path, inputs: Sequence[str] | None = None) -> Dyeings:
    """Colour is under the illuminant and observer that the table states, else D65 and 10."""
    table, notes = read_table(path, expect=inputs or (DYE_COLUMN,)), []
    viewing = table.viewing or DAYLIGHT
    if strength := _ladder_strength(table, inputs):
        blank = np.isnan(table.numbers(strength, allow_blank=True))
        for row in np.flatnonzero(blank).tolist():
            notes.append(f"{table.where(row)} has no {strength}: left out")
        table = table.select(np.flatnonzero(~blank).tolist())
        dyed = table.select(np.flatnonzero(table.numbers(strength)).tolist())
        inputs = list({name_key(name): name for name in dyed.text(DYE_COLUMN)}.values())
    lab, spectra = table.lab_under(viewing), table.spectra()
    if not inputs:
        inputs = _likely_inputs(table)
        notes.append(f"took {', '.join(inputs)} as the inputs; --inputs names others")
    amounts = read_amounts(table, inputs)
    colour = {*table.spectral_columns, *(table.lab_columns if spectra is None else ())}
    for name in inputs:
        if table.has(name) and table.index(name) in colour:
            raise InputError(
                f"{path}: column {name!r} is both an input and the colour; "
                "give the colour its own columns, L*, a* and b*"
            )
    if spectra is not None:
        _check_agreement(table, inputs, lab, viewing)
    places = [table.where(row) for row in range(len(table))]
    return Dyeings(tuple(inputs), amounts, lab, spectra, viewing, places, notes)


def _ladder_strength(table: Table, inputs: Sequence[str] | None) -> str | None:
    strength = strength_column(table)
    if strength is None:
        return None
    names = set(map(name_key, table.text(DYE_COLUMN, allow_blank=True)))
    asked = set(map(name_key, inputs or ()))
    return (
        strength if len(names) > 1 and asked <= {*names, DYE_COLUMN, name_key(strength)} else None
    )


def _likely_inputs(table: Table) -> list[str]:
    """Device channels, or else the columns of numbers that are no colour and no identifier."""
    colour = {*table.lab_columns, *table.spectral_columns}
    others = [name for index, name in enumerate(table.columns) if index not in colour]
    if devices := [name for name in others if _DEVICE.fullmatch(name)]:
        return devices
    found = [
        name
        for name in others
        if not _NOT_AN_AMOUNT.fullmatch(name_key(name)) and table.is_numeric(name)
    ]
    # Chroma, hue and XYZ would give the answer away.
    unclear = [name for name in found if name in ("C*", "h", "h*", "h°", "H*", "X", "Z")]
    if unclear or not found:
        raise InputError(
            f"which columns of {table.path} are amounts? Name them: --inputs alum,weld"
        )
    return found


def _check_agreement(table: Table, inputs: Sequence[str], lab: Array, viewing: Viewing) -> None:
    """Lab beside the spectra shows which viewing the user thinks in, where none is stated."""
    if table.viewing or any(table.has(n) and table.index(n) in table.lab_columns for n in inputs):
        return
    written = table.lab(allow_blank=True)
    if written is not None and (ciede2000(written, lab) > AGREEMENT_DE00).mean() > 0.5:
        raise InputError(
            f"{table.path}: L, a and b are not what its spectra give under {viewing}; state "
            "their illuminant and observer above the header (Illuminant D50, Observer 2), "
            "or remove either set of columns"
        )
