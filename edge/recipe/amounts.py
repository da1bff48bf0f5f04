"""Amounts from a table: a column for each input, or a dye's name and its strength on each row."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import compress

import numpy as np

from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.table_cells import name_key
from edge.files.tables import Table
from edge.recipe.model import RecipeModel, listed

LARGEST_AMOUNT = 1e9
DYE_COLUMN = "dye"
LIBRARY_INPUTS = 10  # From here up, a table of recipes need not have a column for every dye.
_LABEL = re.compile(
    r"(sample|row|run|batch|lot|patch|recipe|trial)?(id|no|nr|number|name|loc)?|index|date"
    r"|grade|observer(angle)?|viewingangle|illuminant|replicate|(note|comment|remark)s?"
)
_STRENGTH = re.compile(
    r"(conc|concentration|amount|strength|dosage|depth|owf)(pct|percent|owf|gl)?"
)


def is_label(column: str) -> bool:
    """A column that names or describes its row, even if in numbers."""
    return bool(_LABEL.fullmatch(name_key(column)))


def strength_column(table: Table) -> str | None:
    """Where the table is a set of ladders, each row one dye at one strength."""
    found = [name for name in table.columns if _STRENGTH.fullmatch(name_key(name))]
    return found[0] if len(found) == 1 and table.has(DYE_COLUMN) else None


def read_amounts(table: Table, inputs: Sequence[str]) -> Array:
    """(rows, inputs)"""
    strength = strength_column(table)
    if strength and not any(map(table.has, inputs)):
        amounts = _from_ladders(table, inputs, strength)
    else:
        if len({table.index(name) for name in inputs}) < len(inputs):
            raise InputError(
                f"two of {', '.join(inputs)} are one column of {table.path}; name each once"
            )
        amounts = np.column_stack([table.numbers(name) for name in inputs])
    for row, column in np.argwhere(np.abs(amounts) > LARGEST_AMOUNT)[:1]:
        raise InputError(
            f"{table.where(row)}: {inputs[column]} is past {LARGEST_AMOUNT:g}; use a larger unit"
        )
    return amounts


def read_recipes(table: Table, model: RecipeModel) -> tuple[Array, list[str]]:
    """(rows, inputs), and the dyes of a library that were taken as 0 for want of a column."""
    inputs = model.manifest.inputs
    optional = (model.limits[0] == 0) & (len(inputs) >= LIBRARY_INPUTS)
    needed = [table.has(name) or not may for name, may in zip(inputs, optional, strict=True)]
    if all(needed) or (strength_column(table) and not any(map(table.has, inputs))):
        return read_amounts(table, inputs), []
    given = list(compress(inputs, needed))
    absent = [name for name in inputs if name not in given]
    # A misspelt dye must never count as 0, so every column has to be accounted for.
    table.check_all_read()
    known = {*map(table.index, given), *table.lab_columns(), *table.spectral_columns}
    for index, name in enumerate(table.columns):
        if index not in known and not is_label(name):
            nearest = get_close_matches(name, absent, n=1)
            raise InputError(
                f"{table.path}: column {name!r} is none of the model's dyes; correct its name"
                + "".join(f" (to {each!r}?)" for each in nearest)
                + ", or call it note"
            )
    if not given:
        raise InputError(f"{table.path} has no column for any dye; use {listed(inputs)}")
    amounts = np.zeros((len(table), len(inputs)))
    amounts[:, needed] = read_amounts(table, given)
    return amounts, absent


def _from_ladders(table: Table, inputs: Sequence[str], strength: str) -> Array:
    columns = {name_key(name): column for column, name in enumerate(inputs)}
    dyes, strengths = table.text(DYE_COLUMN, allow_blank=True), table.numbers(strength)
    amounts = np.zeros((len(table), len(inputs)))
    for row in np.flatnonzero(strengths).tolist():
        if name_key(dyes[row]) not in columns:
            raise InputError(
                f"{table.where(row)}: there is no dye {dyes[row]!r}; use {listed(inputs)}"
            )
        amounts[row, columns[name_key(dyes[row])]] = strengths[row]
    return amounts
