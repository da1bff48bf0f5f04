"""How tables name colour: Lab columns, wavelengths, illuminant and observer."""

import re
from collections.abc import Iterable

import numpy as np

from edge.colour.spectra import WAVELENGTHS_NM
from edge.core.arrays import Array
from edge.files.table_cells import name_key

# Instruments that stop a little short of 400-700 nm are extended flat, as CIE 15 advises.
NEEDED_RANGE_NM = (420, 680)
WIDEST_STEP_NM = 20
TRADE_NAMES = {"TL84": "FL11", "CWF": "FL2"}

_LAB = re.compile(r"(?:cielab|cie|lab)?([lab])(?:star|value)?(?:(?:d\d\d|f\d\d?|tl84)\d*(?:deg)?)?")
_BRACKETS = re.compile(r"\(.*\)|\[.*\]")
_WAVELENGTH = re.compile(
    r"(?:r|refl|reflectance|spec|spectral|spectrum|wl|λ)?(?:nm)?([3-8]\d\d)(?:nm)?"
)
_LAMP = r"D50|D55|D65|D75|TL83|TL84|CWF|U30|U35"
_ILLUMINANTS = (
    re.compile(rf"(?<![a-z0-9])({_LAMP})(?![a-z0-9])", re.IGNORECASE),
    re.compile(
        r"\billum\w*[\W_]+(?:CIE\W*)?([ABCE]|FL?\d\d?|D\d\d|LED\S*|Custom)\b", re.IGNORECASE
    ),
    re.compile(r"(?<![A-Za-z0-9])([AC]|FL?\d\d?) ?[/,] ?(?:2|10) ?(?:[°º\ufffd]|[Dd]eg|\))"),
)
_OBSERVERS = (
    re.compile(r"(?<![\d.,])(2|10)[ _]?(?:[°º\ufffd]|deg(?:rees?)?)(?! ?[CF]\b|\w)", re.IGNORECASE),
    re.compile(r"\bobserver\w*[\W_]+(?:CIE\W*)?(2|10|1931|1964)(?!\d)", re.IGNORECASE),
    re.compile(rf"(?:{_LAMP}|\b[AC]|\bFL?\d\d?) ?[/_] ?(2|10)(?![\d./])"),
)


def lab_coordinate(name: str) -> str | None:
    """The letter l, a or b, for names such as L*, LAB_A and b (D65/10)."""
    found = _LAB.fullmatch(name_key(_BRACKETS.sub("", name)))
    return found[1] if found else None


def wavelength_nm(name: str) -> int | None:
    """For names such as 400, R400, nm400, 400 nm and SPECTRAL_NM_400."""
    if re.fullmatch(r"\d(\.\d+)?[eE]\+?0*2", name):
        name = f"{float(name):g}"
    found = _WAVELENGTH.fullmatch(name_key(re.sub(r"(?<=\d)[.,]0+\b", "", name)))
    return int(found[1]) if found else None


def is_colour_name(name: str) -> bool:
    return lab_coordinate(name) is not None or wavelength_nm(name) is not None


def stated_viewings(texts: Iterable[str]) -> tuple[set[str], set[int]]:
    """Every illuminant and every observer that the texts name."""
    text = "\n;\n".join(texts)
    illuminants = {name.upper() for pattern in _ILLUMINANTS for name in pattern.findall(text)}
    observers = {name for pattern in _OBSERVERS for name in pattern.findall(text)}
    illuminants = {re.sub(r"^F(?=\d)", "FL", TRADE_NAMES.get(name, name)) for name in illuminants}
    return illuminants, {2 if name in ("2", "1931") else 10 for name in observers}


def resample(wavelengths_nm: Array, values: Array) -> Array:
    """Spectra on the last axis, onto WAVELENGTHS_NM. Raises ValueError with the fault."""
    order = np.argsort(wavelengths_nm)
    given, values = wavelengths_nm[order], values[..., order]
    steps, (low, high) = np.diff(given), NEEDED_RANGE_NM
    if len(given) < 2 or given[0] > low or given[-1] < high or steps.max() > WIDEST_STEP_NM:
        raise ValueError(
            f"the spectra must cover {low} to {high} nm in steps of {WIDEST_STEP_NM} nm or less; "
            "export the whole range"
        )
    if steps.min() == 0:
        raise ValueError(f"{given[steps.argmin()]:g} nm is there twice; keep one")
    wanted = np.clip(WAVELENGTHS_NM, given[0], given[-1])
    if np.isin(wanted, given).all():
        return values[..., np.searchsorted(given, wanted)]
    from scipy.interpolate import CubicSpline  # Slow to import, and seldom needed.

    return np.asarray(CubicSpline(given, values, axis=-1)(wanted))
