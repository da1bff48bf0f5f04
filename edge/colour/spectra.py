"""From reflectance spectra to colour."""

import csv
import re
import warnings
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from edge.colour.spaces import xyz_to_lab
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.core.settings import Settings

WAVELENGTHS_NM = np.arange(400, 701, 10)
# Instruments that stop a little short of 400-700 nm are extended flat, as CIE 15 advises.
NEEDED_RANGE_NM = (420, 680)
WIDEST_STEP_NM = 20
# Those that a station knows without colour-science, each with that library's name for it
ILLUMINANTS = {
    "D65": "D65", "D50": "D50", "D55": "D55", "D75": "D75", "A": "A", "C": "C", "CWF": "FL2",
    "F7": "FL7", "TL84": "FL11", "TL83": "FL12", "LED-B3": "LED-B3",
}  # fmt: skip
_OTHER_NAMES = {"F2": "CWF", "F02": "CWF", "F07": "F7", "F11": "TL84", "F12": "TL83", "U30": "TL83"}
_OBSERVERS: dict[Literal[2, 10], str] = {
    2: "CIE 1931 2 Degree Standard Observer",
    10: "CIE 1964 10 Degree Standard Observer",
}


class Viewing(Settings):
    illuminant: str = "D65"  # One of ILLUMINANTS, or as colour-science names it
    observer: Literal[2, 10] = 10

    def __str__(self) -> str:
        return f"{self.illuminant}/{self.observer}°"


DAYLIGHT = Viewing()
PRINT = Viewing(illuminant="D50", observer=2)  # ISO 13655: the graphic arts' and chart makers'
USUAL_VIEWINGS = tuple(
    Viewing(illuminant=name, observer=angle)
    for name in ILLUMINANTS.values()
    for angle in _OBSERVERS
)


@cache
def colour_science() -> ModuleType:
    """Imported late, because it takes a second and a station never needs it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        import colour
    module: ModuleType = colour
    return module


def resample(distribution: Any) -> Array:
    """A colour-science spectrum at WAVELENGTHS_NM."""
    return np.asarray(np.interp(WAVELENGTHS_NM, distribution.wavelengths, distribution.values))


def covers_the_visible(wavelengths_nm: ArrayLike) -> bool:
    given, (low, high) = np.sort(wavelengths_nm), NEEDED_RANGE_NM
    if len(given) < 2:
        return False
    return bool(given[0] <= low and given[-1] >= high and np.diff(given).max() <= WIDEST_STEP_NM)


def interpolated(wavelengths_nm: Array, values: Array) -> Array:
    """Measured spectra on the last axis, at WAVELENGTHS_NM. Raises ValueError with the fault."""
    if not covers_the_visible(wavelengths_nm):
        low, high = NEEDED_RANGE_NM
        raise ValueError(
            f"the spectra must cover {low} to {high} nm in steps of {WIDEST_STEP_NM} nm or less; "
            "export the whole range"
        )
    order = np.argsort(wavelengths_nm)
    given, values = wavelengths_nm[order], values[..., order]
    if (steps := np.diff(given)).min() == 0:
        raise ValueError(f"{given[steps.argmin()]:g} nm is there twice; keep one")
    wanted = np.clip(WAVELENGTHS_NM, given[0], given[-1])
    if np.isin(wanted, given).all():
        return values[..., np.searchsorted(given, wanted)]
    from scipy.interpolate import CubicSpline  # Slow to import, and seldom needed.

    return np.asarray(CubicSpline(given, values, axis=-1)(wanted))


@cache
def _tables() -> dict[str, list[list[float]]]:
    tables: dict[str, list[list[float]]] = {}
    lines = Path(__file__).with_suffix(".csv").read_text(encoding="ascii").splitlines()
    for name, *values in csv.reader(line for line in lines if not line.startswith("#")):
        tables.setdefault(name, []).append([*map(float, values)])
    return tables


def usual_name(illuminant: str) -> str:
    """F11 and FL11 are TL84."""
    name = illuminant.strip().upper()
    return ({cie: usual for usual, cie in ILLUMINANTS.items()} | _OTHER_NAMES).get(name, name)


def cie_name(illuminant: str) -> str:
    """TL84 and F11 are FL11."""
    name = usual_name(illuminant)
    return ILLUMINANTS.get(name, re.sub(r"^F0?(?=\d)", "FL", name))


@cache
def weights(viewing: Viewing = DAYLIGHT) -> Array:
    """(31, 3) ASTM E308 weights: reflectance @ weights is XYZ, and their sum is the white."""
    table = _tables().get(f"{usual_name(viewing.illuminant)}/{viewing.observer}")
    return computed_weights(viewing) if table is None else np.array(table).T


def computed_weights(viewing: Viewing) -> Array:
    colour = colour_science()
    if viewing.illuminant not in colour.SDS_ILLUMINANTS:
        raise InputError(f"illuminant {viewing.illuminant} is unknown; use D65, D50, A or TL84")
    observer = colour.MSDS_CMFS[_OBSERVERS[viewing.observer]]
    source = colour.SDS_ILLUMINANTS[viewing.illuminant]
    light = colour.SpectralDistribution(
        np.interp(observer.wavelengths, source.wavelengths, source.values), observer.wavelengths
    )
    whole = colour.SpectralShape(360, 830, 10)
    table = colour.colorimetry.adjust_tristimulus_weighting_factors_ASTME308(
        colour.colorimetry.tristimulus_weighting_factors_ASTME2022(observer, light, whole),
        whole,
        colour.SpectralShape(WAVELENGTHS_NM[0], WAVELENGTHS_NM[-1], 10),
    )
    return np.asarray(table / table[:, 1].sum())


def white_of(viewing: Viewing = DAYLIGHT) -> Array:
    return np.asarray(weights(viewing).sum(axis=0))


def reflectance_to_lab(reflectance: ArrayLike, viewing: Viewing = DAYLIGHT) -> Array:
    return xyz_to_lab(np.asarray(reflectance) @ weights(viewing), white_of(viewing))


def body_reflectance(absorption: Array) -> Array:
    """Of an opaque layer with this K/S, in the form that stays exact for deep shades."""
    return np.asarray(1 / (1 + absorption + np.sqrt(absorption * (absorption + 2))))


def absorption_of(reflectance: Array) -> Array:
    """K/S, by Kubelka and Munk."""
    within = np.clip(reflectance, 0.002, 0.999)
    return np.asarray((1 - within) ** 2 / (2 * within))


def chart_reflectances() -> Array:
    """(24, 31): the ColorChecker, row by row from dark skin to black (BabelColor's average)."""
    return np.array(_tables()["chart"])


def band_reflectances(reflectances: Array) -> Array:
    """(n, 3): roughly the red, green and blue of (n, 31) spectra."""
    bands = slice(18, 25), slice(10, 18), slice(3, 10)
    return np.stack([reflectances[:, band].mean(axis=1) for band in bands], axis=1)
