"""Which columns are a recipe's amounts."""

import numpy as np
import pytest

from edge.colour.spaces import lab_to_srgb, lab_to_xyz, xyz_to_hunter_lab
from edge.colour.spectra import reflectance_to_lab, white_of
from edge.core.errors import InputError
from edge.files.csv_writer import write_csv
from training.recipe import simulated
from training.recipe.dyeings import read_dyeings

RNG = np.random.default_rng(0)
AMOUNTS = RNG.uniform(0, 1, (20, 3)) * [10, 100, 100]
LAB = reflectance_to_lab(simulated.dye(AMOUNTS))
XYZ, RGB = 100 * lab_to_xyz(LAB, white_of()), np.rint(255 * lab_to_srgb(LAB))
ANY = RNG.uniform(0, 9, (20, 3))
DYES = ("alum", "madder", "weld")


@pytest.fixture
def dips(tmp_path):
    def write(names, values, dyes=DYES):
        rows = np.column_stack([AMOUNTS[:, : len(dyes)], values[:, : len(names)], LAB])
        write_csv(tmp_path / "dips.csv", [*dyes, *names, "L*", "a*", "b*"], rows.round(3).tolist())
        return tmp_path / "dips.csv"

    return write


@pytest.mark.parametrize(
    "names",
    [
        ["Batch no", "SAMPLE_LOC", "Date"],
        ["C*", "h°", "C*ab (D65)"],
        ["XYZ_X", "LCH_H", "Hue angle"],
        ["dE*ab", "ΔE00", "DE CMC(2:1)"],
        ["dL*", "Delta E", "MEAN_DE"],
        ["K/S", "K/S 520 nm", "KS_max"],
        ["Hunter L", "a (Hunter)", "HunterB"],
        ["hex", "Whiteness index", "D_RED"],
    ],
)
def test_labels_and_measures_of_the_colour_are_left_out(dips, names):
    assert read_dyeings(dips(names, ANY)).inputs == DYES


@pytest.mark.parametrize(
    "names",
    [
        ["pH", "Temp °C", "time"],
        ["Hunter Green", "Cadmium Red Hue", "Bleu de France"],
        ["red", "green", "blue"],
        ["A", "B", "C"],
        ["R", "Y", "B"],
        ["R706", "305", "Ciel"],
    ],
)
def test_dyes_and_conditions_with_such_names_are_kept(dips, names):
    assert read_dyeings(dips(names, ANY)).inputs == (*DYES, *names)


@pytest.mark.parametrize(
    ("names", "values"),
    [
        (["RGB_R", "RGB_G", "RGB_B"], ANY),
        (["R", "G", "B"], ANY),
        (["X", "Y", "Z"], ANY),
        (["L", "a", "b"], xyz_to_hunter_lab(XYZ / 100, white_of())),
        (["red", "green", "blue"], RGB),
        (["Rot", "Grün", "Blau"], RGB / 255),
        (["Y"], XYZ[:, 1:]),
        (["x", "y"], XYZ / XYZ.sum(axis=1, keepdims=True)),
        (["Buntheit"], np.hypot(LAB[:, 1:2], LAB[:, 2:])),
        (["Colour strength", "dL", "dE to standard"], ANY),
    ],
)
def test_what_may_be_colour_is_asked_about(dips, names, values):
    with pytest.raises(InputError, match=r"Name them: --inputs alum,madder,weld$"):
        read_dyeings(dips(names, values))
    assert read_dyeings(dips(names, values), DYES).inputs == DYES


def test_device_channels_alone_are_the_inputs(dips):
    channels = ("RGB_R", "RGB_G", "RGB_B")
    assert read_dyeings(dips(channels, ANY, dyes=())).inputs == channels


def test_the_colour_cannot_be_named_as_an_input(dips):
    with pytest.raises(InputError, match="both an input and the colour"):
        read_dyeings(dips([], ANY), ["alum", "a"])
