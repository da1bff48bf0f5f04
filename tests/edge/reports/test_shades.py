from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.colour.difference import ciede2000, lch_differences
from edge.reports.shades import box_sides, code_555, taper_order


def length(points):
    return np.linalg.norm(np.diff(points, axis=0), axis=1).sum()


@given(seed=st.integers(0, 1000), count=st.integers(1, 6))
def test_the_taper_is_near_the_shortest_path(seed, count):
    points = np.random.default_rng(seed).normal(size=(count, 3))
    order = taper_order(points)
    assert sorted(order) == list(range(count)) and points[order[0], 0] >= points[order[-1], 0]
    shortest = min(length(points[list(path)]) for path in permutations(range(count)))
    assert length(points[order]) <= 1.15 * shortest


def test_shades_along_a_line_are_simply_sorted():
    steps = np.random.default_rng(0).normal(size=80)
    assert np.array_equal(taper_order(steps[:, None] * [1, 0.5, -2]), np.argsort(-steps))


@pytest.mark.parametrize("standard", [(30, 4, -22), (50, 55, 30), (85, 1, 6), (20, 0, 0)])
def test_two_rolls_of_one_code_match_within_the_tolerance(standard):
    standard = np.array(standard, float)
    box = box_sides(standard, 1.0)
    labs = standard + np.random.default_rng(0).uniform(-1, 1, (3000, 3)) * box.max() / 2
    same = labs[[code_555(each, box) == "555" for each in lch_differences(standard, labs)]][:200]
    assert 0.6 < ciede2000(same[:, None], same).max() < 1.02
