from pathlib import Path

import numpy as np
import pytest

from edge.calibration.chart_reference import read_reference
from edge.calibration.patches import NAMES
from edge.colour.difference import ciede2000
from edge.colour.spectra import DAYLIGHT, PRINT, chart_reflectances, reflectance_to_lab
from edge.core.errors import InputError

CHART = Path(__file__).parents[2] / "cases" / "chart"
OWN = np.array([0.6, -0.4, 0.5])  # No chart is quite the usual one.
SHUFFLED = np.random.default_rng(0).permutation(24)
BY_COLUMN = np.arange(24).reshape(4, 6).T.ravel()
MAKERS = [*NAMES[:18], "white 9.5 (.05 D)", *(f"{n} (.44 D)" for n in NAMES[19:23]), "Black 2"]


@pytest.fixture
def reference(tmp_path):
    def read(lab, order=range(24), name=lambda patch: "", title=""):
        rows = [f"{n},{name(p)},{','.join(map(str, lab[p]))}" for n, p in enumerate(order, 1)]
        lines = ["id,name,L,a,b", *rows]
        if not name(0):
            lines = [line.split(",", 2)[2] for line in lines]
        (tmp_path / "chart.csv").write_text(title + "\n".join(lines))
        return read_reference(tmp_path / "chart.csv")

    return read


def own_lab(viewing=DAYLIGHT):
    return reflectance_to_lab(chart_reflectances(), viewing) + OWN


@pytest.mark.parametrize(
    "name",
    [
        lambda patch: f"{'ABCD'[patch // 6]}{patch % 6 + 1:02}",
        lambda patch: f"{'ABCDEF'[patch % 6]}{patch // 6 + 1}",
        lambda patch: f"{4 - patch // 6}{'abcdef'[patch % 6]}",
        lambda patch: f"Patch {patch + 1}",
        lambda patch: str(4 * (patch % 6) + patch // 6),
        lambda patch: MAKERS[patch].title(),
    ],
)
def test_rows_are_placed_by_their_names(reference, name):
    spectra, note = reference(own_lab(), SHUFFLED, name)
    np.testing.assert_allclose(reflectance_to_lab(spectra), own_lab(), atol=1e-6)
    assert note.endswith("placed by 'name'")


def test_rows_without_names(reference):
    for order in (range(24), BY_COLUMN):
        spectra, _ = reference(own_lab(), order)
        np.testing.assert_allclose(reflectance_to_lab(spectra), own_lab(), atol=1e-6)
    with pytest.raises(InputError, match="add a column patch"):
        reference(own_lab(), SHUFFLED)


def test_a_chart_of_other_colours_goes_by_its_names_alone(reference):
    lab = own_lab()[SHUFFLED]
    spectra, _ = reference(lab, BY_COLUMN, lambda patch: f"{'ABCDEF'[patch % 6]}{patch // 6 + 1}")
    np.testing.assert_allclose(reflectance_to_lab(spectra), lab, atol=1e-6)


@pytest.mark.parametrize("title", ["", "Illuminant D50\n", "Illuminant D50 Observer 2\n"])
def test_a_makers_lab_is_honoured_under_its_own_viewing(reference, title):
    spectra, note = reference(own_lab(PRINT), title=title)
    np.testing.assert_allclose(reflectance_to_lab(spectra, PRINT), own_lab(PRINT), atol=1e-6)
    assert "D50/2°" in note


@pytest.mark.parametrize("name", ["d50-stated.cie", "d50-unstated.cie", "by-column-A1-F4.txt"])
def test_makers_files_teach_the_same_blue(cli, tmp_path, name):
    options = "--bayer", "RGGB", "--reference", CHART / name, "-o", tmp_path / "cal", "--json"
    done = cli("calibrate", CHART / "chart.png", *options)
    assert done.lines[0]["held_out_de00"] == pytest.approx(1.45, abs=0.05)
    assert "D50/2°" in done.err
    options = "--calibration", tmp_path / "cal", "-o", tmp_path / "blue", "--no-surface", "--json"
    (taught,) = cli("train", "fabric", CHART / "blue-patch.png", *options).lines
    # Its D50 values, taken for D65, put the blue over 3 dE00 off.
    assert (
        ciede2000(reflectance_to_lab(chart_reflectances()[NAMES.index("blue")]), taught["lab"])
        < 1.5
    )


def test_a_file_without_a_header_is_asked_for_one():
    with pytest.raises(InputError, match="add a header"):
        read_reference(CHART / "no-header.txt")
