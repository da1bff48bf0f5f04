"""Reading calibration shots and a chart's reference from the files that a user names."""

from dataclasses import fields, replace
from pathlib import Path

import numpy as np

from edge.arrays import Array
from edge.calibration.fitting import Shots
from edge.calibration.fusion import smoothest_spectra
from edge.calibration.patches import NAMES
from edge.colour.spaces import lab_to_xyz
from edge.colour.spectra import DAYLIGHT, chart_reflectances, weights, white_of
from edge.errors import InputError
from edge.files.images import image_files, read_image
from edge.files.tables import read_table
from edge.imaging.frames import LAMPS, Exposure


def read_shots(path: Path, position_mm: dict[str, float]) -> Shots:
    """One chart image, or a folder per lamp. `position_mm` is by "<lamp>/<file name>"."""
    if not path.is_dir():
        return Shots({LAMPS[0]: [read_image(path)]})
    shots: dict[str, dict[str, list[Exposure]]] = {kind.name: {} for kind in fields(Shots)}
    for lamp, folder in _lamp_folders(path).items():
        files = image_files(folder)
        for kind, by_lamp in shots.items():
            by_lamp[lamp] = [
                replace(read_image(file), position_mm=position_mm.get(f"{lamp}/{file.name}", 0.0))
                for file in files
                if file.name.lower().startswith(kind)
            ]
        if not shots["chart"][lamp]:
            raise InputError(f"{folder} has no image named chart*; add a shot of the chart")
    return Shots(**shots)


def _lamp_folders(path: Path) -> dict[str, Path]:
    folders = {}
    for child in sorted(path.iterdir()):
        if not child.is_dir() or child.name.startswith((".", "__")):
            continue
        if child.name.upper() in LAMPS:
            folders[child.name.upper()] = child
        elif any(file.name.lower().startswith("chart") for file in image_files(child)):
            raise InputError(f"{child} is not named after a lamp; name it {', '.join(LAMPS)}")
    return folders or {LAMPS[0]: path}


def read_reference(path: Path) -> Array:
    """(24, 31) reflectances. Lab values move the ColorChecker's own spectra to match them."""
    table = read_table(path)
    if len(table) != len(NAMES):
        raise InputError(
            f"{path} has {len(table)} rows; give the chart's 24 patches, from dark skin to black"
        )
    spectra = table.spectra()
    if spectra is not None:
        return spectra
    viewing, usual = table.viewing or DAYLIGHT, chart_reflectances()
    xyz = lab_to_xyz(table.lab_under(viewing), white_of(viewing))
    return np.asarray(usual + smoothest_spectra(xyz - usual @ weights(viewing), viewing))
