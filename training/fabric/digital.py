"""A customer's digital standard, hitched to the camera by one swatch and its reading."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.calibration.fusion import smoothest_spectra
from edge.checks.shade.reference import Hitch
from edge.colour.difference import ciede2000
from edge.colour.spaces import lab_to_xyz
from edge.colour.spectra import Viewing, reflectance_to_lab, weights, white_of
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.table_cells import name_key
from edge.files.table_colour import read_colours, typed_lab
from edge.files.table_conditions import Gloss
from edge.files.table_gloss import one_gloss
from edge.files.tables import read_table

SUFFIXES = (".qtx", ".cxf", ".cxf3", ".xml", ".csv", ".tsv", ".txt", ".xlsx", ".cgats", ".ti3")
MOST_SWATCH_DE00 = 3.0  # The camera's error grows with the distance from the swatch.
# Between the camera's own reading and the instrument's; past it, they are of two cloths.
_MOST_CAMERA_DE00 = {True: 6.0, False: 20.0}  # By whether it is calibrated
_NAMED = 8


@dataclass(frozen=True)
class Reading:
    """One colour from an instrument."""

    name: str
    lab: Array
    reflectance: Array | None
    gloss: Gloss | None = None
    note: str = ""  # For the user: what was taken from its file

    def spectrum(self, like: Array, viewing: Viewing) -> Array:
        """From Lab alone: the one with that colour that is nearest `like`."""
        if self.reflectance is not None:
            return self.reflectance
        change = lab_to_xyz(self.lab, white_of(viewing)) - like @ weights(viewing)
        return np.asarray(like + smoothest_spectra(change, viewing))


def is_digital(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES and not path.is_dir()


def read_reading(
    text: str, name: str | None, option: str, viewing: Viewing, batch: bool
) -> Reading:
    """A file, or L,a,b. Of a QTX file's one standard and one batch, `batch` says which."""
    if not Path(text).is_file():
        lab, note = typed_lab(text, viewing)
        return Reading(text, lab, None, note=note)
    table = read_table(Path(text))
    names = table.samples
    rows = list(range(len(table)))
    if name is not None:
        rows = [row for row in rows if name_key(names[row]) == name_key(name)]
    elif table.has("standard"):
        standards = table.text("standard", allow_blank=True)
        rows = [row for row in rows if (names[row] != standards[row]) == batch] or rows
    if len({names[row] for row in rows}) == 1:
        one_gloss(table.select(rows))  # No name could choose between SCI and SCE.
    if len(rows) != 1:
        shown = ", ".join(map(repr, names[:_NAMED])) + ", ..." * (len(names) > _NAMED)
        found = f"no colour {name!r}" if not rows else "several colours"
        raise InputError(f"{text} has {found}; choose one of {shown} with {option}")
    chosen = read_colours(table.select(rows), viewing)
    title = names[rows[0]] or Path(text).stem
    return Reading(title, chosen.lab[0], chosen.spectrum(0), chosen.gloss, chosen.note)


def hitch(
    standard: Reading, swatch: Reading, seen: Array, viewing: Viewing, calibrated: bool
) -> Hitch:
    """`seen` is the swatch's spectrum as the camera alone would have it."""
    if standard.gloss and swatch.gloss and standard.gloss != swatch.gloss:
        raise InputError(
            f"{standard.name} was measured with gloss {standard.gloss}, and the swatch with gloss "
            f"{swatch.gloss}; measure the swatch as the standard was"
        )
    if (apart := float(ciede2000(standard.lab, swatch.lab))) > MOST_SWATCH_DE00:
        raise InputError(
            f"the swatch is {apart:.1f} dE00 from {standard.name}, too far for the camera to "
            f"bridge; use one within {MOST_SWATCH_DE00:g}, and best within 1"
        )
    by_camera = float(ciede2000(swatch.lab, reflectance_to_lab(seen, viewing)))
    if by_camera > _MOST_CAMERA_DE00[calibrated]:
        raise InputError(
            f"the camera sees the swatch {by_camera:.0f} dE00 from its reading; check that both "
            "are of the same cloth"
        )
    own = swatch.spectrum(seen if standard.reflectance is None else standard.reflectance, viewing)
    return Hitch(
        name=standard.name, standard=standard.spectrum(own, viewing).tolist(), swatch=own.tolist()
    )
