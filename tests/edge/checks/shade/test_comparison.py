import colorsys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.checks.shade.comparison import Comparison, paper_features
from edge.colour.spaces import srgb_decode

hsv = st.tuples(st.floats(0, 1), st.floats(0, 1), st.floats(0.05, 1))


def differences(standard_hsv, sample_hsv):
    standard, sample = (srgb_decode(colorsys.hsv_to_rgb(*c)) for c in (standard_hsv, sample_hsv))
    pair = Comparison(np.array([50, 1, 2]), np.array([[51, 3, -1]]), standard, sample[None])
    return paper_features(pair)[0]


def test_the_six_features_are_sample_less_standard():
    values = differences((0.3, 0.5, 0.6), (0.3, 0.52, 0.55))
    assert values == pytest.approx([0, 2, -5, 1, 2, -3], abs=1e-3)


def test_hue_wraps_at_red():
    across_red = differences((0.99, 0.8, 0.5), (0.01, 0.8, 0.5))[0]
    assert across_red == pytest.approx(differences((0.4, 0.8, 0.5), (0.42, 0.8, 0.5))[0], abs=1e-3)
    assert across_red > 0


def test_opposite_hues_mean_nothing_near_grey():
    assert abs(differences((0.1, 0.002, 0.5), (0.6, 0.002, 0.5))[0]) < 0.25


@given(hsv, hsv)
def test_swapping_two_colours_keeps_the_size_of_their_hsv_differences(first, second):
    there, back = differences(first, second)[:3], differences(second, first)[:3]
    assert np.abs(there) == pytest.approx(np.abs(back), abs=1e-2)
