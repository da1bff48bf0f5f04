import numpy as np
import pytest
from scipy.optimize import approx_fprime

from edge.colour.difference import ciede2000
from edge.colour.spectra import reflectance_to_lab, weights
from edge.models.tanh_network import forward
from training.recipe import kubelka_munk, network, simulated
from training.recipe.anova import one_way_anova
from training.recipe.dyeings import Dyeings
from training.recipe.gaussian_process import negative_log_likelihood


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_process_gradient(rng):
    unit, targets, settings = rng.random((20, 2)), rng.normal(size=(20, 3)), rng.normal(size=5)
    numeric = approx_fprime(settings, lambda s: negative_log_likelihood(s, unit, targets)[0], 1e-6)
    assert negative_log_likelihood(settings, unit, targets)[1] == pytest.approx(numeric, abs=1e-3)


def test_network_jacobian(rng):
    inputs, (one,) = rng.normal(size=(9, 3)), network.random_weights(3, 7, 1, rng)
    numeric = approx_fprime(one, lambda w: forward(w[None], inputs)[0][0])
    assert len(one) == 36  # As the paper counts them
    np.testing.assert_allclose(network.jacobian(one[None], inputs)[0].T, numeric, atol=1e-5)


@pytest.mark.parametrize(("inputs", "spectral"), [(1, False), (3, False), (3, True), (14, True)])
def test_kubelka_munk_jacobian(rng, inputs, spectral):
    amounts, cosines = rng.random((6, inputs)), rng.normal(0, 0.1, (4, 31))
    amounts[amounts < 0.3] = 0
    problem = kubelka_munk._Problem(amounts, 0, cosines, 0.0, weights(), spectral)
    point = rng.normal(0, 0.3, sum(problem.sizes))
    numeric = approx_fprime(point, problem.errors, 1e-6)
    errors = rng.normal(size=len(numeric))
    square, product = problem.normal_equations(point, errors)
    np.testing.assert_allclose(square, numeric.T @ numeric, rtol=1e-3, atol=0.02)
    np.testing.assert_allclose(product, errors @ numeric, rtol=1e-3, atol=1e-3)


def test_back_propagation_finds_a_known_network(rng):
    inputs = rng.uniform(-1, 1, (80, 2))
    target = forward(network.random_weights(2, 2, 1, rng), inputs)[0][0]
    train, held = network.Rows(inputs[:60], target[:60]), network.Rows(inputs[60:], target[60:])
    assert held.mse(network.back_propagate(2, train, held, rng)[None]) < 1e-8


@pytest.mark.parametrize("optimiser", network.OPTIMISERS)
def test_each_optimiser_lowers_the_training_error(rng, optimiser):
    inputs = rng.uniform(-1, 1, (40, 2))
    rows, start = network.Rows(inputs, inputs.prod(axis=1)), network.random_weights(2, 3, 1, rng)
    assert network.refine(start[0], rows, optimiser, rng).value < rows.mse(start)[0] / 2


def test_kubelka_munk_predicts_mixtures_from_ladders(rng):
    bands = np.array([simulated.band(centre, 40) + 0.02 for centre in (430, 530, 620)])
    ladders = np.vstack([np.zeros(3), *(step * np.eye(3) for step in (0.1, 0.3, 1, 3))])
    spectra, mixtures = simulated.dyed_cotton(ladders @ bands), rng.uniform(0, 1, (30, 3))
    lab = reflectance_to_lab(spectra)
    model = kubelka_munk.fit_kubelka_munk(ladders, lab, spectra, weights(), rng)
    truth = reflectance_to_lab(simulated.dyed_cotton(mixtures @ bands))
    assert ciede2000(truth, model.predict(mixtures)).mean() < 1


def test_anova_finds_the_input_that_matters(rng):
    amounts = np.column_stack([np.repeat([0, 1, 2], 20), rng.random(60), np.ones(60)])
    lab = rng.normal(50, 1, (60, 3)) + amounts[:, :1] * [5, 0, 0]
    effects = one_way_anova(Dyeings(("dye", "noise", "constant"), amounts, lab))
    assert [(e.coordinate, e.input) for e in effects if e.p < 0.001] == [("L", "dye")]
    assert len(effects) == 6
