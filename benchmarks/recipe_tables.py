"""Tables of several kinds for the recipe benchmarks: (training rows, held-out rows)."""

import numpy as np

from benchmarks.common import DATA
from edge.colour.spectra import reflectance_to_lab
from edge.files.table_colour import read_colours
from edge.files.tables import read_table
from training.recipe import simulated


def fogra(inks):
    """Distinct mixtures of the given inks and no others, with their Lab."""
    table = read_table(DATA / "recipes" / "FOGRA39L.ti3")
    amounts = np.column_stack([table.numbers(f"CMYK_{ink}") for ink in "CMYK"])
    amounts, first = np.unique(amounts, axis=0, return_index=True)
    kept = ~amounts[:, len(inks) :].any(axis=1)
    return amounts[kept, : len(inks)], read_colours(table).lab[first][kept]


def printed(inks, noise=0.0):
    amounts, lab = fogra(inks)

    def draw(rng):
        order = rng.permutation(len(lab))
        return amounts[order], lab[order] + rng.normal(0, noise, lab.shape), None

    return draw


def natural(spectral=False, repeats=1):
    def draw(rng):
        amounts = np.repeat(rng.uniform(0, 1, (600, 3)) ** 1.5 * [10, 100, 100], repeats, axis=0)
        spectra = simulated.dye(amounts, rng)
        return amounts, reflectance_to_lab(spectra), spectra if spectral else None

    return draw


def synthetic(dyes, spectral=False):
    """Up to three of many dyes at a time, over three decades of amount."""

    def draw(rng):
        bands = [
            simulated.band(centre, rng.uniform(25, 55))
            + 0.2 * simulated.band(centre - 110, 50)
            + 0.01
            for centre in np.linspace(410, 650, dyes)
        ]
        chosen = rng.random((1800, dyes)).argsort(axis=1) < 3
        amounts = chosen * 10 ** rng.uniform(-2.5, 0.5, chosen.shape)
        uptake = amounts * rng.lognormal(0, 0.02, amounts.shape) / (1 + amounts.sum(1)[:, None] / 5)
        spectra = simulated.dyed_cotton(5 * uptake @ bands)
        return amounts, reflectance_to_lab(spectra), spectra if spectral else None

    return draw


def kinds():
    """Name: (training rows, a function that draws amounts, Lab and spectra in random order)."""
    return {
        "FOGRA39 CMY": (102, printed("CMY")),
        "FOGRA39 CMY, few rows": (25, printed("CMY")),
        "FOGRA39 CMY, noise of 0.5 added": (102, printed("CMY", noise=0.5)),
        "FOGRA39 CMYK": (102, printed("CMYK")),
        "FOGRA39 CMYK, many rows": (1200, printed("CMYK")),
        "simulated madder and weld": (102, natural()),
        "simulated madder and weld, spectra": (102, natural(spectral=True)),
        "simulated madder and weld, few rows": (20, natural()),
        "simulated madder and weld, in threes": (120, natural(repeats=3)),
        "simulated 3 dyes, 3 decades": (60, synthetic(3)),
        "simulated 10 dyes, 3 decades": (120, synthetic(10)),
        "simulated 10 dyes, 3 decades, spectra": (120, synthetic(10, spectral=True)),
    }
