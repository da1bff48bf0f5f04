"""Sphere instruments measure with the gloss included or excluded, and often export both."""

import re

from edge.core.errors import InputError
from edge.files.table_cells import name_key
from edge.files.table_conditions import Gloss, glosses_in
from edge.files.table_names import is_colour_name
from edge.files.tables import Table

# Remedies, for a command without that option and with it
KEEP_ONE = "keep one kind in the file"
CHOOSE = "choose with --gloss included or --gloss excluded"
_HEADING = re.compile("specular|gloss|scisce|spinspex")
_PLAINLY: dict[str, Gloss] = {"with": "included", "without": "excluded"}
_CELL = re.compile("^(sci|sce|spex)$", re.IGNORECASE | re.MULTILINE)


def one_gloss(
    table: Table, wanted: Gloss | None = None, remedy: str = KEEP_ONE
) -> tuple[Table, Gloss | None]:
    """The rows and columns of one kind, and that kind if the table states it."""
    by_column = [_one_in(name) if is_colour_name(name) else None for name in table.columns]
    by_row = _of_rows(table)
    found = {gloss for gloss in (*by_column, *by_row) if gloss}
    if not found and len(found := glosses_in("\n".join([*table.remarks, *table.hints]))) > 1:
        raise InputError(
            f"{table.path} speaks of gloss both included and excluded, and does not say which "
            "rows are which; add a column gloss with SCI or SCE"
        )
    if not found:
        return table, None
    if wanted is None and len(found) > 1:
        raise InputError(
            f"{table.path} has readings with gloss included (SCI) and excluded (SCE); {remedy}"
        )
    gloss = wanted or min(found)
    if gloss not in found:
        raise InputError(
            f"{table.path} was measured with gloss {min(found)}, and this needs gloss {gloss}; "
            "measure it that way"
        )
    rows, columns = (
        [index for index, own in enumerate(kinds) if own in (None, gloss)]
        for kinds in (by_row, by_column)
    )
    return table.select(rows, columns), gloss


def _one_in(text: str) -> Gloss | None:
    """A cell with SCI+SCE names the instrument's mode, and says nothing of one reading."""
    found = glosses_in(text)
    return found.pop() if len(found) == 1 else None


def _of_rows(table: Table) -> list[Gloss | None]:
    """From any column of words: instruments also write it into the sample's name."""
    kinds: list[Gloss | None] = [None] * len(table)
    for index, name in enumerate(table.columns):
        if is_colour_name(name):
            continue
        cells = table.cells(index)
        if _HEADING.match(name_key(name)) or _CELL.search("\n".join(cells)):
            own = _of_its_column(table, index)
        elif glosses_in("\n".join(cells)):
            own = list(map(_one_in, cells))
        else:
            continue
        kinds = [earlier or later for earlier, later in zip(kinds, own, strict=True)]
    if len(set(kinds)) > 2:
        raise InputError(
            f"{table.where(kinds.index(None))} does not say whether gloss was included, as the "
            "other rows do; write SCI or SCE"
        )
    return kinds


def _of_its_column(table: Table, index: int) -> list[Gloss | None]:
    """Here "Included" is enough, and rows that differ in some other word must not be blended."""
    cells = table.cells(index)
    kinds = [_PLAINLY.get(cell.lower()) or _one_in(f"gloss {cell.upper()}") for cell in cells]
    # A column called gloss may as well hold a gloss meter's readings, or "matt".
    is_meant = any(kinds) or not name_key(table.columns[index]).startswith("gloss")
    if (
        None in kinds
        and is_meant
        and len(set(cells)) > 1
        and not table.is_numeric(table.columns[index])
    ):
        raise table.fault(kinds.index(None), index, "is no kind of gloss; write SCI or SCE")
    return kinds
