import numpy as np
from sklearn.utils.estimator_checks import check_estimator

from edge.colour.difference import ciede2000
from edge.colour.spectra import reflectance_to_lab
from training.estimators import RecipeRegressor
from training.recipe import simulated


def test_scikit_learn_checks():
    """With the quickest method; benchmarks.recipe_targets runs them on the default."""
    results = check_estimator(RecipeRegressor(method="gp"), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_the_default_learns_colour():
    amounts, spectra = simulated.experiment(np.random.default_rng(0))
    fresh = np.random.default_rng(1).uniform(0, [10, 100, 100], (50, 3))
    model = RecipeRegressor().fit(amounts, reflectance_to_lab(spectra))
    assert ciede2000(reflectance_to_lab(simulated.dye(fresh)), model.predict(fresh)).mean() < 0.3
