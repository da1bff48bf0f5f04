"""Amounts from a table: a column for each input, or a dye's name and its strength on each row."""

import re
from collections.abc import Sequence

import numpy as np

from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.table_cells import name_key
from edge.files.tables import Table
from edge.recipe.model import listed

LARGEST_AMOUNT = 1e9
DYE_COLUMN = "dye"
_STRENGTH = re.compile(
    r"(conc|concentration|amount|strength|dosage|depth|owf)(pct|percent|owf|gl)?"
)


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
