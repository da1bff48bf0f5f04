"""The table of samples that a plant has measured or graded."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.colour.spectra import Viewing
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.table_colour import has_colour, read_colours
from edge.files.tables import read_table


@dataclass(frozen=True)
class GradedRow:
    path: Path
    lab: Array | None
    grade: int | None
    group: str | None


def read_graded(
    path: Path, viewing: Viewing | None, tell: Callable[[str], None] = lambda note: None
) -> list[GradedRow]:
    """Samples are found beside the table first, then from the working folder.

    Without `viewing`, the grades alone are read. `tell` hears what was taken for the colour.
    """
    table = read_table(path, expect=("lot",))
    if not has_colour(table) and not table.has("grade"):
        raise InputError(f"{path} has neither L, a, b columns nor a grade column; add one of them")
    names, unknown = table.text("sample"), np.full((len(table), 3), np.nan)
    labs = unknown
    if viewing and has_colour(table):
        colours = read_colours(table, viewing, allow_blank=True)
        labs = colours.lab
        tell(colours.note)
    grades = table.numbers("grade", allow_blank=True) if table.has("grade") else unknown[:, 0]
    lots = next((table.text(name, True) for name in ("lot", "group") if table.has(name)), None)
    rows = []
    for index, (name, lab, grade) in enumerate(zip(names, labs, grades, strict=True)):
        read, graded = bool(np.isfinite(lab).all()), bool(np.isfinite(grade))
        if graded and grade not in range(1, 6):
            raise InputError(f"{table.where(index)}: grade {grade:g} is not one of 1 to 5")
        if viewing and not read and not graded:
            raise InputError(f"{table.where(index)} has no reading and no grade; fill it in")
        written = Path(name.replace("\\", "/"))
        sample = next((each for each in (path.parent / written, written) if each.exists()), None)
        if sample is None:
            raise InputError(
                f"{table.where(index)}: sample {name} is not there; write its path from the table"
            )
        group = lots[index] if lots else None
        rows.append(GradedRow(sample, lab if read else None, int(grade) if graded else None, group))
    return rows
