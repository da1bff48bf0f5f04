import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.colour.difference import ciede2000
from edge.colour.spectra import reflectance_to_lab
from edge.recipe.matching import correct, match
from training.recipe import simulated

USED = np.array([5.0, 30, 40])


def dyed(amounts):
    return reflectance_to_lab(simulated.dye(np.array([amounts])))[0]


@settings(max_examples=20)
@given(st.floats(0, 10), st.floats(0, 100), st.floats(0, 100))
def test_any_colour_within_the_taught_amounts_is_reached(recipe_model, alum, madder, weld):
    found = match(recipe_model, recipe_model.predict([alum, madder, weld]).lab[0])
    assert found.de00 < 0.2
    assert (found.amounts >= 0).all() and (found.amounts <= [10, 100, 100]).all()


def test_the_match_holds_when_dyed(recipe_model):
    found = match(recipe_model, dyed(USED), {"Alum": (5, 5)})
    assert found.amounts == pytest.approx(USED, rel=0.05)
    assert ciede2000(dyed(USED), dyed(found.amounts)) < 0.3


@pytest.mark.parametrize("target", [(50, -30, -30), (20, 30, 20), (95, 0, 0), (60, 60, 60)])
def test_out_of_reach_gives_the_nearest(recipe_model, target):
    tries = np.random.default_rng(0).uniform(*recipe_model.limits, (3000, 3))
    found = match(recipe_model, target)
    assert not found.reachable
    assert found.de00 <= ciede2000(target, recipe_model.predict(tries).lab).min() + 0.01


@pytest.mark.parametrize("top_up", [False, True])
def test_a_weak_dye_is_corrected_through_a_biased_camera(recipe_model, top_up):
    weak, bias = np.array([1, 0.8, 1]), np.array([2.0, -3, 1.5])
    standard, lot = dyed(USED), dyed(USED * weak)
    found = correct(recipe_model, USED, lot + bias, standard + bias, top_up=top_up)
    assert ciede2000(standard, dyed(found.amounts * weak)) < ciede2000(standard, lot) / 4
    assert not top_up or (found.amounts >= USED).all()


def test_a_top_up_cannot_lighten(recipe_model):
    assert not correct(recipe_model, USED, dyed(USED * 1.5), dyed(USED), top_up=True).reachable
