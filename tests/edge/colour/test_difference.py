import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.colour.difference import cie76, ciede2000, cmc, grade_of, in_words, lch_differences
from edge.colour.spaces import (
    SRGB_WHITE,
    hunter_lab_to_xyz,
    lab_to_xyz,
    srgb_decode,
    srgb_encode,
    xyz_to_hunter_lab,
    xyz_to_lab,
)
from edge.colour.spectra import (
    Viewing,
    chart_reflectances,
    colour_science,
    reflectance_to_lab,
    weights,
    white_of,
)
from edge.core.errors import InputError

labs = st.tuples(st.floats(0, 100), st.floats(-110, 110), st.floats(-110, 110))


def test_ciede2000_matches_the_published_pairs(data):
    table = np.loadtxt(data / "colour-difference/sharma34.csv", delimiter=",", skiprows=1)
    np.testing.assert_allclose(ciede2000(table[:, :3], table[:, 3:6]), table[:, 6], atol=1e-4)


def test_cmc_matches_the_reference_values(data):
    path = data / "colour-difference/cmc_reference.csv"
    for row in np.loadtxt(path, delimiter=",", skiprows=1, usecols=range(9)):
        assert cmc(row[:3], row[3:6], *row[6:8]) == pytest.approx(row[8], abs=1e-4)


@pytest.mark.parametrize(
    ("ours", "name"), [(ciede2000, "CIE 2000"), (cmc, "CMC"), (cie76, "CIE 1976")]
)
def test_formulas_agree_with_colour_science_on_any_shape(ours, name):
    first, second = np.random.default_rng(0).uniform((0, -90, -90), (100, 90, 90), (2, 50, 40, 3))
    theirs = colour_science().delta_E(first, second, method=name)
    np.testing.assert_allclose(ours(first, second), theirs, atol=1e-8)


@pytest.mark.parametrize(("lightness", "chroma"), [(1, 1), (1.4, 1), (2, 1)])
def test_cmc_agrees_with_colour_science_on_near_pairs_and_greys(lightness, chroma):
    rng = np.random.default_rng(0)
    first = rng.uniform((1, -90, -90), (100, 90, 90), (2000, 3))
    first[:200, 1:] = 0
    second = first + rng.normal(0, 1, first.shape)
    theirs = colour_science().delta_E(first, second, method="CMC", l=lightness, c=chroma)
    np.testing.assert_allclose(cmc(first, second, lightness, chroma), theirs, atol=1e-6)


def test_ciede2000_agrees_with_colour_science_at_greys_and_across_the_hue_circle():
    """Where Sharma, Wu and Dalal found that implementations go wrong."""
    hues = np.radians([0, 0.1, 89, 179, 181.5, 275, 359.9])
    colours = np.array([(50, 0, 0), *((50, 2.5 * np.cos(h), 2.5 * np.sin(h)) for h in hues)])
    first, second = np.broadcast_arrays(colours[:, None], colours)
    theirs = colour_science().delta_E(first, second, method="CIE 2000")
    np.testing.assert_allclose(ciede2000(first, second), theirs, atol=1e-8)


def test_lab_and_srgb_agree_with_colour_science():
    colour, values = colour_science(), np.random.default_rng(0).uniform(0, 1, (500, 3)) ** 3
    theirs = colour.XYZ_to_Lab(values, colour.XYZ_to_xy(white_of()))
    np.testing.assert_allclose(xyz_to_lab(values, white_of()), theirs, atol=1e-8)
    np.testing.assert_allclose(srgb_encode(values), colour.cctf_encoding(values), atol=1e-8)


@pytest.mark.parametrize("illuminant", ["A", "C", "D50", "D65"])
@pytest.mark.parametrize(("observer", "name"), [(2, "1931 2"), (10, "1964 10")])
def test_hunter_lab_agrees_with_its_makers_constants(illuminant, observer, name):
    colour, viewing = colour_science(), Viewing(illuminant=illuminant, observer=observer)
    makers = colour.TVS_ILLUMINANTS_HUNTERLAB[f"CIE {name} Degree Standard Observer"][illuminant]
    xyz, white = chart_reflectances() @ weights(viewing), white_of(viewing)
    ours = xyz_to_hunter_lab(xyz, white)
    theirs = colour.XYZ_to_Hunter_Lab(100 * xyz, 100 * white, makers.K_ab)
    np.testing.assert_allclose(ours, theirs, atol=0.1)
    np.testing.assert_allclose(hunter_lab_to_xyz(ours, white), xyz, atol=1e-12)


@given(labs, labs)
def test_signed_parts_add_up_to_the_whole(first, second):
    parts = lch_differences(first, second)
    assert np.linalg.norm(parts) == pytest.approx(cie76(first, second), abs=1e-6)
    assert ciede2000(first, first) == 0


@given(labs)
def test_lab_round_trip(lab):
    np.testing.assert_allclose(xyz_to_lab(lab_to_xyz(lab, SRGB_WHITE), SRGB_WHITE), lab, atol=1e-8)


@given(st.floats(0, 1))
def test_srgb_round_trip(value):
    assert srgb_encode(srgb_decode(value)) == pytest.approx(value, abs=1e-6)


def test_nan_stays_nan():
    for formula in (ciede2000, cmc, cie76):
        assert np.isnan(formula((50, 1, 1), (50, np.nan, 1)))


def test_grades_and_words():
    assert grade_of([0, 0.5, 0.51, 1.6, 3.1, 6.1]).tolist() == [1, 1, 2, 3, 4, 5]
    assert in_words((50, 10, 10), (49, 11, 10.1)) == "darker, redder"
    assert in_words((50, 10, 10), (50, 10, 8)) == "bluer"
    assert in_words((50, 10, 10), (50.05, 10, 10)) == ""
    assert lch_differences((50, 20, 0), (50, 20, 1))[2] > 0


def test_white_points_match_the_standard_tables():
    np.testing.assert_allclose(white_of(), (0.94811, 1, 1.07304), atol=3e-4)
    np.testing.assert_allclose(
        white_of(Viewing(illuminant="A", observer=2)), (1.0985, 1, 0.35585), atol=3e-4
    )
    dark_skin = reflectance_to_lab(chart_reflectances()[0], Viewing(illuminant="D50", observer=2))
    assert ciede2000((38.44, 13.61, 14.53), dark_skin) < 0.3
    with pytest.raises(InputError, match="unknown"):
        white_of(Viewing(illuminant="candle"))
