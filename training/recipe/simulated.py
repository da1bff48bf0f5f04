"""Simulated dyeings of cotton with alum, madder and weld. No cloth was dyed or measured.

The bands are drawn to look like the dyes. They differ from the fitted Kubelka-Munk model on
purpose: alum shifts the hue, the dyes compete for the fibre, and light reflects inside it.
"""

from itertools import product
from pathlib import Path

import numpy as np

from edge.colour.spectra import WAVELENGTHS_NM, body_reflectance
from edge.core.arrays import Array
from edge.files.csv_writer import write_csv

INPUTS = ("alum", "madder", "weld")
# The paper's four alum levels, and dyes within its range; % on the weight of the fibre.
LEVELS = ((0, 2, 5, 10), (0, 10, 25, 50, 75, 100), (0, 10, 25, 50, 100))
BATH_VARIATION = 0.02  # Of each dye's uptake, from one dyeing to the next


def band(centre_nm: Array | float, width_nm: float) -> Array:
    return np.asarray(np.exp(-0.5 * ((WAVELENGTHS_NM - centre_nm) / width_nm) ** 2))


def dyed_cotton(absorption: Array) -> Array:
    """Reflectance, with Saunderson's outer and inner reflections."""
    body = body_reflectance(0.008 + 0.03 * band(380, 60) + absorption)
    return np.asarray(0.015 + 0.985 * 0.6 * body / (1 - 0.4 * body))


def dye(amounts: Array, rng: np.random.Generator | None = None) -> Array:
    """(rows, 31) reflectance for (rows, 3) amounts. Without `rng`, the mean dyeing."""
    alum, madder, weld = amounts.T[:, :, None]
    if rng is not None:
        madder, weld = np.array([madder, weld]) * rng.lognormal(0, BATH_VARIATION, (2, *alum.shape))
    mordanted = 1 - np.exp(-alum / 3)
    free_sites = 1 / (1 + madder / 70 + weld / 110)
    red = band(485 + 22 * mordanted, 48) + 0.55 * band(400, 45) + 0.02
    yellow = band(375 + 35 * mordanted, 42) + 0.012
    return dyed_cotton(
        free_sites
        * (madder * (0.008 + 0.04 * mordanted) * red + weld * (0.01 + 0.07 * mordanted) * yellow)
    )


def experiment(rng: np.random.Generator) -> tuple[Array, Array]:
    """120 dyeings, as many as the paper's: amounts and reflectance."""
    amounts = np.array(list(product(*LEVELS)), dtype=float)
    return amounts, dye(amounts, rng)


def write_experiment(path: Path, rng: np.random.Generator) -> None:
    header = [*INPUTS, *(f"R{nm}" for nm in WAVELENGTHS_NM)]
    write_csv(path, header, np.hstack(experiment(rng)).round(5).tolist())
