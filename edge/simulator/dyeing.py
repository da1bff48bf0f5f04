"""Shade errors as a dyehouse makes them, by Kubelka and Munk's law.

A dyeing is held as its depth: the logarithm of absorption over scattering (K/S) by wavelength.
K/S is proportional to the amount of dye, so more of the same recipe adds a constant to the depth.
"""

import numpy as np

from edge.colour.difference import ciede2000
from edge.colour.spectra import WAVELENGTHS_NM, reflectance_to_lab
from edge.core.arrays import Array

SURFACE_REFLECTANCE = 0.004  # Comes back from the fibres' surface, however deep the dyeing
_TRIAL_AMOUNTS = np.concatenate([[0.0], np.geomspace(0.002, 8, 48)])


def depth_of(reflectance: Array) -> Array:
    body = np.clip(reflectance - SURFACE_REFLECTANCE, 1e-4, 0.99)
    return np.asarray(np.log((1 - body) ** 2 / (2 * body)))


def reflectance_of(depth: Array) -> Array:
    ratio = np.exp(depth)
    return np.asarray(SURFACE_REFLECTANCE + 1 / (1 + ratio + np.sqrt(ratio * (ratio + 2))))


def dyeing_error(reflectance: Array, de00: float, rng: np.random.Generator) -> Array:
    """A change of depth that moves the shade by `de00` under D65, in a random direction."""
    if de00 == 0:
        return np.zeros(len(WAVELENGTHS_NM))
    depth, lab = depth_of(reflectance), reflectance_to_lab(reflectance)
    for _ in range(100):  # A black cannot go much darker, nor a white lighter.
        direction = _error_direction(rng)
        trials = reflectance_of(depth + _TRIAL_AMOUNTS[:, None] * direction)
        reached = np.maximum.accumulate(ciede2000(lab, reflectance_to_lab(trials)))
        if reached[-1] > de00:
            return np.asarray(np.interp(de00, reached, _TRIAL_AMOUNTS) * direction)
    raise ValueError(f"no dyeing error moves this shade by {de00} dE00")


def off_shade(reflectance: Array, de00: float, rng: np.random.Generator) -> Array:
    return reflectance_of(depth_of(reflectance) + dyeing_error(reflectance, de00, rng))


def random_shade(rng: np.random.Generator) -> Array:
    """Bleached cotton dyed with a yellow, a red and a blue, from pale to nearly black."""
    amounts = rng.dirichlet([0.7] * 3) * np.exp(rng.uniform(np.log(0.3), np.log(25)))
    return reflectance_of(np.log(0.015 + amounts @ (_dye_bands(rng) + 0.02)))


def _dye_bands(rng: np.random.Generator) -> Array:
    """(3, 31) absorption of a yellow, a red and a blue dye, different at each call."""
    peaks_nm = rng.uniform([400, 495, 585], [450, 555, 660])[:, None]
    widths_nm = rng.uniform(30, 65, (3, 1))
    return np.asarray(np.exp(-0.5 * ((WAVELENGTHS_NM - peaks_nm) / widths_nm) ** 2))


def _error_direction(rng: np.random.Generator) -> Array:
    """The whole bath too strong or weak, and each of its three dyes off by some more."""
    direction = 0.6 * rng.standard_normal() + rng.standard_normal(3) @ _dye_bands(rng)
    return np.asarray(direction / np.abs(direction).max())
