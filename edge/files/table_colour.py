"""The colour of a table's rows as CIELAB, with a note of what was taken for it and why."""

import re
from dataclasses import dataclass, replace

import numpy as np

from edge.colour.difference import ciede2000
from edge.colour.spectra import (
    DAYLIGHT,
    USUAL_VIEWINGS,
    Viewing,
    cie_name,
    reflectance_to_lab,
    white_of,
)
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.table_cells import name_key
from edge.files.table_conditions import Gloss, Stated, is_viewing
from edge.files.table_gloss import KEEP_ONE, one_gloss
from edge.files.table_names import is_hunter
from edge.files.table_values import LAB_LIMITS, Coordinates, read_coordinates, read_spectra
from edge.files.tables import Table

AGREEMENT_DE00 = 0.5  # Between a row's Lab and its own spectrum
_WEIGHTS_DE00 = 0.1  # What an instrument's own weights and range may account for
_WHOLE_NUMBERS_DE00 = 0.7  # And Lab that is written without decimals
_ROWS_COMPARED = 200
_COLUMNS = {
    "illuminant": "illum|illobs|lightsource|lichtart|viewing",
    "observer": "observer|obs$|beobachter|viewing",
}
_HOW_TO_STATE = "above the header (ILLUMINANT D65, OBSERVER 10)"


@dataclass(frozen=True)
class Colours:
    table: Table  # The rows that were taken: those of another gloss are left out.
    viewing: Viewing
    gloss: Gloss | None
    lab: Array  # (rows, 3)
    spectra: Array | None  # (rows, 31); NaN in a row that has none
    note: str  # For the user: every command that reads colour prints it.

    def spectrum(self, row: int) -> Array | None:
        return None if self.spectra is None or np.isnan(self.spectra[row, 0]) else self.spectra[row]


def has_colour(table: Table) -> bool:
    return bool(table.spectral_columns or table.lab_columns() or table.has("XYZ_Y"))


def read_colours(
    table: Table,
    viewing: Viewing | None = None,
    gloss: Gloss | None = None,
    allow_blank: bool = False,
    gloss_remedy: str = KEEP_ONE,
) -> Colours:
    """Under `viewing`, or else the table's own. Lab cannot be converted, so another is refused."""
    table, gloss = one_gloss(table, gloss, gloss_remedy)
    spectra = read_spectra(table, allow_blank=True)
    lab, taken = np.full((len(table), 3), np.nan), []
    if spectra is not None:
        viewing, why = (viewing, "") if viewing else _viewing_of_spectra(table, spectra)
        lab = reflectance_to_lab(spectra, viewing)
        taken.append(f"its spectra, under {viewing}{why}")
    if (missing := np.isnan(lab[:, 0])).any():
        rest = table.select(np.flatnonzero(missing).tolist())
        if written := read_coordinates(rest, viewing or DAYLIGHT, allow_blank):
            viewing, why = _viewing_of_coordinates(rest, written, viewing)
            lab[missing] = written.lab(viewing)
            scale = written.scale + ", converted to CIELAB," * (written.scale != "CIELAB")
            taken.append(f"its {scale} as under {viewing}{why}")
        else:
            read_spectra(rest, allow_blank)  # Names the empty cell
    if viewing is None or not taken:
        raise InputError(
            f"{table.path} has no colour; add columns L, a and b, or R400, R410 ... R700"
        )
    note = f"{table.path}: took {', and otherwise '.join(taken)}"
    return Colours(table, viewing, gloss, lab, spectra, note + f", gloss {gloss}" * bool(gloss))


def typed_lab(text: str, viewing: Viewing) -> tuple[Array, str]:
    """For an option that takes a file or L,a,b: the colour, and the note."""
    try:
        lab = np.array(text.split(","), float)
    except ValueError:
        lab = np.empty(0)
    low, high = LAB_LIMITS
    if len(lab) != 3 or not ((low <= lab) & (lab <= high)).all():
        raise InputError(f"{text} is neither a file nor L,a,b; write it like 55.2,24,-3.5")
    return lab, f"took {text} as CIELAB under {viewing}"


def stated_viewing(table: Table, written: Coordinates | None) -> Stated:
    """Words about these very values outrank titles and keywords, which outrank free text."""
    cells = [
        f"{kind} {cell}"
        for index, name in enumerate(table.columns)
        for kind, spellings in _COLUMNS.items()
        if re.match(spellings, name_key(name))
        for cell in set(table.cells(index))
    ]
    cells += [cell for own in table.labels[1:] if all(map(is_viewing, own)) for cell in own]
    return (
        Stated.in_names(table.columns[index] for index in (written.columns if written else ()))
        | Stated.in_texts(cells)
        | Stated.in_texts(table.remarks)
        | Stated.in_texts(table.hints)
    )


def _declared(table: Table, stated: Stated, usual: Viewing) -> tuple[Viewing, str]:
    """What the table states, or else its format implies, or else `usual`; and which it was."""
    if len(stated.illuminants) > 1 or len(stated.observers) > 1:
        raise InputError(f"{table.path} states several viewings ({stated}); keep one")
    default = table.implied or usual
    viewing = Viewing(
        illuminant=min(stated.illuminants, default=default.illuminant),
        observer=2 if min(stated.observers, default=default.observer) == 2 else 10,
    )
    try:
        white_of(viewing)
    except InputError as error:
        raise InputError(f"{table.path}: {error}") from error
    unstated = "implied by its format" if table.implied else "assumed"
    lamp, angle = (
        "stated" if each else unstated for each in (stated.illuminants, stated.observers)
    )
    return viewing, f" ({lamp})" if lamp == angle else f" (illuminant {lamp}, observer {angle})"


def _viewing_of_coordinates(
    table: Table, written: Coordinates, needed: Viewing | None
) -> tuple[Viewing, str]:
    # Hunter's scale is the one without stars in that maker's software, but not in everyone's.
    if _may_be_hunter(table, written) and (
        is_hunter(" ".join(table.remarks)) or table.label_like(r"(?i)hunter\W*(l\W*a\W*b)?")
    ):
        raise InputError(
            f"{table.path} speaks of Hunter, whose L, a and b are not CIELAB; "
            "call the columns Hunter L, Hunter a and Hunter b, or L*, a* and b*"
        )
    stated = stated_viewing(table, written)
    own, why = _declared(table, stated, needed or DAYLIGHT)
    if needed and (own.observer, cie_name(own.illuminant)) != (
        needed.observer,
        cie_name(needed.illuminant),
    ):
        is_implied = table.implied is not None and not stated.is_whole
        otherwise = f", or if it is that, say so {_HOW_TO_STATE}" * is_implied
        raise InputError(
            f"{table.path} has {written.scale} under {own}{why}, and this needs {needed}; "
            f"export that or spectra{otherwise}"
        )
    return needed or own, why


def _may_be_hunter(table: Table, written: Coordinates) -> bool:
    name = table.columns[written.columns[0]]
    return written.scale == "CIELAB" and not re.search(r"(?i)\*|star|cie|lab", name)


def _viewing_of_spectra(table: Table, spectra: Array) -> tuple[Viewing, str]:
    """Lab beside the spectra shows which viewing the user works in, whatever the words say."""
    written = read_coordinates(table, DAYLIGHT, allow_blank=True)
    stated = stated_viewing(table, written)
    rows = np.flatnonzero(
        np.isfinite(spectra[:, 0] + (written.values[:, 0] if written else np.nan))
    )
    if written is None or not len(rows):
        return _declared(table, stated, DAYLIGHT)
    rows = rows[:_ROWS_COMPARED]
    readings = [replace(written, values=written.values[rows])]
    if _may_be_hunter(table, written):
        readings.append(replace(readings[0], scale="Hunter Lab"))

    def error(viewing: Viewing) -> float:
        lab = reflectance_to_lab(spectra[rows], viewing)
        return min(float(np.median(ciede2000(each.lab(viewing), lab))) for each in readings)

    best, shown = min(USUAL_VIEWINGS, key=error), " (as its Lab and spectra agree)"
    try:
        declared, why = _declared(table, stated, DAYLIGHT)
    except InputError:
        if error(best) > AGREEMENT_DE00:
            raise
        return best, shown
    whole_numbers = not (readings[0].values % 1).any()
    allowed = _WEIGHTS_DE00 + _WHOLE_NUMBERS_DE00 * whole_numbers
    if error(best) < min(AGREEMENT_DE00, (error(declared) - allowed) / 2):
        return best, shown
    if error(declared) <= max(AGREEMENT_DE00, allowed):
        return declared, why
    if table.implied is None and not stated.is_whole:
        raise InputError(
            f"{table.path}: L, a and b are not what its spectra give under any usual illuminant; "
            f"remove either set of columns, or state the viewing {_HOW_TO_STATE}"
        )
    return declared, f"{why}, though its Lab is {error(declared):.1f} dE00 from them"
