import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.colour.difference import ciede2000
from edge.colour.spectra import reflectance_to_lab, weights
from edge.simulator.dyeing import depth_of, off_shade, random_shade, reflectance_of
from edge.simulator.fabric import Stain, continuing, dye_piece, truth_of
from edge.simulator.library import shades


@given(st.floats(0.005, 0.99))
def test_depth_is_kubelka_munk_and_inverts(reflectance):
    assert reflectance_of(depth_of(np.array(reflectance))) == pytest.approx(reflectance)
    assert np.exp(depth_of(np.array(0.504))) == pytest.approx(0.25)


@given(st.integers(0, 1000), st.floats(0.1, 20))
def test_a_shade_error_has_the_size_asked_for(seed, de00):
    rng = np.random.default_rng(seed)
    standard = random_shade(rng)
    labs = reflectance_to_lab([standard, off_shade(standard, de00, rng)])
    assert ciede2000(*labs) == pytest.approx(de00, rel=0.02)


def test_side_to_side_shading_shows_in_the_zones_and_hides_in_the_mean():
    standard = shades()[8]
    piece = dye_piece(standard, np.random.default_rng(0), side_de00=1.5, mottling=0)
    truth = truth_of(piece, standard)
    left, centre, right = truth.zones["D65"][:3]
    assert left > 1.2 and centre < 0.05
    assert right == pytest.approx(1.5, abs=0.03)
    assert truth.whole["D65"] < 0.1
    assert truth.worst == max(truth.zones["D65"])


def test_the_truth_is_the_mean_of_what_is_rendered_stain_and_all():
    standard, stain = shades()[3], Stain(de00=25, radius_mm=12, across=0.15, along=0.2)
    piece = dye_piece(standard, np.random.default_rng(1), stains=[stain], mottling=0.03)
    xyz = piece.seen_by(weights())
    assert np.allclose(xyz[:, :16].mean(axis=(0, 1)), piece.zone_reflectances()[0] @ weights())
    row, column = np.unravel_index(np.abs(xyz - xyz.mean((0, 1))).sum(2).argmax(), (48, 48))
    assert row > 32 and column < 16  # The leading edge is the last row.
    assert truth_of(piece, standard).stained


def test_mottling_runs_on_from_one_length_of_cloth_to_the_next():
    rng = np.random.default_rng(2)
    first, other = (dye_piece(shades()[0], rng, mottling=0.05) for _ in range(2))
    trailing_edge = first.seen_by(weights())[0]
    joined, cut = (
        np.abs(piece.seen_by(weights())[-1] - trailing_edge).mean()
        for piece in (continuing(first, other), other)
    )
    assert joined < cut / 2
