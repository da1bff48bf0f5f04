"""Data in the shape of the fabric paper's, whose own are not public."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from edge.checks.shade.comparison import Comparison, paper_features
from edge.colour.difference import ciede2000, grade_of
from edge.colour.spaces import SRGB_TO_XYZ, SRGB_WHITE, xyz_to_lab
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.tables import read_table
from edge.simulator.dyeing import off_shade, random_shade
from edge.simulator.optics import Optics

FEATURES = ("dH", "dS", "dV", "dL", "da", "db")
FOLDS = 5
SAMPLES = 1400
SHADES = 10
DIFFERENCES_DE00 = (0.2, 12.0)  # Evenly on a log scale, so that each grade is about as common


def simulate(seed: int) -> tuple[Array, Array]:
    """Features and grades of simulated dyeings, by the paper's recipe: an uncalibrated camera
    under one of three lamps, and grades from CIEDE2000 on that camera's own colours."""
    rng, optics = np.random.default_rng(seed), Optics()
    shades = np.array([random_shade(rng) for _ in range(SHADES)])
    standards = shades[np.arange(SAMPLES) % SHADES]
    least, most = np.log(DIFFERENCES_DE00)
    sizes = np.exp(rng.uniform(least, most, SAMPLES))
    samples = [off_shade(*pair, rng) for pair in zip(standards, sizes, strict=True)]

    responses = np.array([optics.response(lamp) for lamp in optics.lamps])
    responses = (responses / responses.sum(axis=1, keepdims=True))[rng.integers(3, size=SAMPLES)]
    rgb = np.einsum("snw,nwc->snc", [standards, samples], responses)
    lab = xyz_to_lab(rgb @ SRGB_TO_XYZ.T, SRGB_WHITE)
    return paper_features(Comparison(*lab, *rgb)), grade_of(ciede2000(*lab))


def read(path: Path, inputs: Sequence[str]) -> tuple[Array, Array]:
    """A table with the named features and a `grade` column."""
    table = read_table(path, expect=inputs)
    features = np.column_stack([table.numbers(name) for name in inputs])
    grades = table.numbers("grade")
    for row in np.flatnonzero(~np.isin(grades, range(1, 6))).tolist():
        raise InputError(f"{table.where(row)}: the grade is {grades[row]:g}; give 1, 2, 3, 4 or 5")
    _, counts = np.unique(grades, return_counts=True)
    if len(counts) < 2 or counts.min() < FOLDS:
        raise InputError(
            f"{path} cannot be split into {FOLDS} folds; give two grades or more, with {FOLDS} "
            "samples of each"
        )
    return features, grades.astype(int)
