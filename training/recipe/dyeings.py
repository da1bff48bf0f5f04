"""The dyeings in a table: which columns are the recipe, and what colour each row came out."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from edge.colour.spectra import DAYLIGHT, Viewing
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.table_cells import name_key
from edge.files.table_colour import read_colours
from edge.files.table_conditions import Gloss
from edge.files.table_gloss import CHOOSE
from edge.files.table_values import read_spectra
from edge.files.tables import Table, read_table
from edge.recipe.amounts import DYE_COLUMN, read_amounts, strength_column
from training.recipe.inputs import likely_inputs


@dataclass(frozen=True)
class Dyeings:
    inputs: tuple[str, ...]
    amounts: Array  # (rows, inputs)
    lab: Array  # (rows, 3)
    spectra: Array | None = None  # (rows, 31)
    viewing: Viewing = DAYLIGHT
    places: list[str] = field(default_factory=list)  # Of the rows, in the table
    notes: list[str] = field(default_factory=list)  # What the user should know of the reading
    gloss: Gloss | None = None


def read_dyeings(
    path: Path, inputs: Sequence[str] | None = None, gloss: Gloss | None = None
) -> Dyeings:
    """Colour is under the table's own illuminant and observer, else D65 and 10 degrees."""
    table, notes = read_table(path, expect=inputs or (DYE_COLUMN,)), []
    if strength := _ladder_strength(table, inputs):
        blank = np.isnan(table.numbers(strength, allow_blank=True))
        for row in np.flatnonzero(blank).tolist():
            notes.append(f"{table.where(row)} has no {strength}: left out")
        table = table.select(np.flatnonzero(~blank).tolist())
    colours = read_colours(table, gloss=gloss, gloss_remedy=CHOOSE)
    table, spectra = colours.table, colours.spectra
    notes.append(colours.note)
    if spectra is not None and np.isnan(spectra).any():
        read_spectra(table)  # Names the row that has none
    if strength:
        dyed = table.select(np.flatnonzero(table.numbers(strength)).tolist())
        inputs = list({name_key(name): name for name in dyed.text(DYE_COLUMN)}.values())
    if not inputs:
        inputs, taken = likely_inputs(colours)
        notes.append(taken)
    amounts = read_amounts(table, inputs)
    colour = {*table.spectral_columns, *table.lab_columns()}
    for name in inputs:
        if table.has(name) and table.index(name) in colour:
            raise InputError(
                f"{path}: column {name!r} is both an input and the colour; "
                "rename the input, or give the colour its own columns, L*, a* and b*"
            )
    places = [table.where(row) for row in range(len(table))]
    return Dyeings(
        tuple(inputs), amounts, colours.lab, spectra, colours.viewing, places, notes, colours.gloss
    )


def _ladder_strength(table: Table, inputs: Sequence[str] | None) -> str | None:
    strength = strength_column(table)
    if strength is None:
        return None
    names = set(map(name_key, table.text(DYE_COLUMN, allow_blank=True)))
    asked = set(map(name_key, inputs or ()))
    return (
        strength if len(names) > 1 and asked <= {*names, DYE_COLUMN, name_key(strength)} else None
    )
