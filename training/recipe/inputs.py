"""Which columns of a table are a recipe's amounts, where the user has not said."""

import re

import numpy as np

from edge.colour.spaces import (
    lab_to_linear_srgb,
    lab_to_srgb,
    lab_to_xyz,
    xyz_to_hunter_lab,
)
from edge.colour.spectra import WAVELENGTHS_NM, white_of
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.table_cells import name_key
from edge.files.table_colour import Colours
from edge.files.table_names import wavelength_nm
from edge.recipe.amounts import is_label
from edge.recipe.model import listed

_DEVICE = re.compile(r"(CMYK|CMY|RGB|\dCLR|PC\d+)_\w+")  # The channels of CGATS
# What instruments work out from a colour. "Hunter L" is one; "Hunter Green" is a dye.
_MEASURES = (
    "star|delta|ks(max|sum)?|de(ab|cmc)?|nm|lamp|xyz|xyy|(cie)?(lab|lch|luv)|cie|hunter[lab]?|hsv|hsl"
    "|hex|munsell|chroma|hue|lightness|whiteness|yellowness|[wy]i|metamerism|stdev"
)
_QUALIFIERS = "[a-z]|d[labch]|ab|cmc|angle|deg|index|max|sum|mean|value|sci|sce"
_SUSPECT = re.compile(
    r"\b(star|delta|ks|lamp|whiteness|yellowness|metamerism|strength|density|d[labch])\b|^de\b"
)
_SIGNS = {
    r"\*": "star",
    "[δ∆]": "delta",
    r"\bk ?/ ?s": "ks",
    r"\bh ?[°º]": "hue",
    r"\(D[56]\d": "lamp",
}
# These may be dyes or a colour, and their values need not tell.
_TRIOS = ("rgb", "xyz", "lab")
_LIKENESS, _MOST_APART, _SAME = 0.9, 0.2, 0.02


def likely_inputs(colours: Colours) -> tuple[list[str], str]:
    """The columns of numbers that are neither colour nor a label, and a note. In doubt, it asks."""
    table = colours.table
    colour = {*table.lab_columns(), *table.spectral_columns}
    others = (name for index, name in enumerate(table.columns) if index not in colour)
    numeric = [name for name in others if not is_label(name) and table.is_numeric(name)]
    measures = list(filter(_is_measure, numeric))
    found = [name for name in numeric if name not in measures]
    devices = [name for name in found if _DEVICE.fullmatch(name)]
    doubtful = set(devices if len(devices) < len(found) else ())
    doubtful |= {name for name in found if _SUSPECT.search(_in_words(name))}
    for trio in _TRIOS:
        pattern = f"(s?{trio}|s)?[{trio}](value)?"
        alike = [name for name in found if re.fullmatch(pattern, name_key(name))]
        if {name_key(name).removesuffix("value")[-1] for name in alike} == set(trio):
            doubtful |= set(alike) - set(devices)
    coordinates = _coordinates(colours)
    for name in found:
        if _restates(table.numbers(name, allow_blank=True), coordinates + _band(colours, name)):
            doubtful.add(name)
    if doubtful or not found:
        unsure = ", ".join(name for name in found if name in doubtful)
        example = ",".join(name for name in found if name not in doubtful) or "alum,weld"
        raise InputError(
            f"which columns of {table.path} are amounts? "
            + f"{unsure} may describe the colour. " * bool(unsure)
            + f"Name them: --inputs {example}"
        )
    left_out = f", and {listed(measures)} as colour" * bool(measures)
    return found, f"took {', '.join(found)} as the inputs{left_out}; --inputs names others"


def _in_words(name: str) -> str:
    """ΔL* (D65) is "delta l star lamp"."""
    for sign, word in _SIGNS.items():
        name = re.sub(sign, f" {word} ", name, flags=re.IGNORECASE)
    return " ".join(re.findall(r"[^\W\d_]+", name.casefold()))


def _is_measure(name: str) -> bool:
    words = [word for word in _in_words(name).split() if not re.fullmatch(_QUALIFIERS, word)]
    is_density = re.fullmatch(r"D_(RED|GREEN|BLUE|VIS)", name)  # Of CGATS
    return bool(is_density or (words and all(re.fullmatch(_MEASURES, word) for word in words)))


def _coordinates(colours: Colours) -> list[Array]:
    """The rows' colour in the usual spaces, on their usual scales."""
    lab, white = colours.lab, white_of(colours.viewing)
    xyz, rgb = lab_to_xyz(lab, white), lab_to_srgb(lab)
    chroma, hue = np.hypot(*lab.T[1:]), np.degrees(np.arctan2(lab[:, 2], lab[:, 1])) % 360
    chromaticity = xyz[:, :2] / xyz.sum(axis=1, keepdims=True).clip(1e-9)
    spaces = (lab, xyz_to_hunter_lab(xyz, white), xyz, 100 * xyz, chromaticity, rgb, 255 * rgb)
    return [*np.hstack([*spaces, lab_to_linear_srgb(lab)]).T, chroma, hue]


def _band(colours: Colours, name: str) -> list[Array]:
    """For a name like a wavelength, the reflectance nearest to it."""
    if colours.spectra is None or not (nm := wavelength_nm(name)):
        return []
    band = colours.spectra[:, np.abs(WAVELENGTHS_NM - nm).argmin()]
    return [band, 100 * band]


def _restates(values: Array, coordinates: list[Array]) -> bool:
    """Whatever its name, a column that gives the answer away. A dye may follow a coordinate, but
    hardly with the same numbers too."""
    known = np.isfinite(values)
    for each in coordinates:
        own, theirs = values[known], each[known]
        apart = np.linalg.norm(own - theirs) / (np.linalg.norm(theirs) + 1e-9)
        if len(own) < 3 or not np.ptp(own) or not np.ptp(theirs):
            if apart < _SAME and own.any():
                return True
        elif apart < _MOST_APART and np.corrcoef(own, theirs)[0, 1] > _LIKENESS:
            return True
    return False
