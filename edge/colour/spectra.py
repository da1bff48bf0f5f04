"""From reflectance spectra to colour. The CIE tables come from colour-science, on first use."""

import warnings
from functools import cache
from types import ModuleType
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from edge.colour.spaces import xyz_to_lab
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.core.settings import Settings

WAVELENGTHS_NM = np.arange(400, 701, 10)
_OBSERVERS = {2: "CIE 1931 2 Degree Standard Observer", 10: "CIE 1964 10 Degree Standard Observer"}


class Viewing(Settings):
    illuminant: str = "D65"  # As colour-science names it: D65, D50, A, C, FL2, FL11...
    observer: Literal[2, 10] = 10

    def __str__(self) -> str:
        return f"{self.illuminant}/{self.observer}°"


DAYLIGHT = Viewing()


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


@cache
def weights(viewing: Viewing = DAYLIGHT) -> Array:
    """(31, 3) ASTM E308 weights: reflectance @ weights is XYZ, and their sum is the white."""
    colour = colour_science()
    if viewing.illuminant not in colour.SDS_ILLUMINANTS:
        raise InputError(f"illuminant {viewing.illuminant} is unknown; use D65, D50, A or FL11")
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


def chart_reflectances() -> Array:
    """(24, 31): the ColorChecker, row by row from dark skin to black (BabelColor's average)."""
    patches = colour_science().SDS_COLOURCHECKERS["BabelColor Average"]
    return np.array([resample(patch) for patch in patches.values()])
