import numpy as np
import pytest

from training.recipe import simulated
from training.recipe.dyeings import read_dyeings
from training.recipe.fitting import train_recipe
from training.recipe.selection import RecipeOptions


@pytest.fixture(scope="session")
def dips(tmp_path_factory):
    path = tmp_path_factory.mktemp("recipes") / "dips.csv"
    simulated.write_experiment(path, np.random.default_rng(0))
    return path


@pytest.fixture(scope="session")
def recipe_model(dips):
    return train_recipe(read_dyeings(dips), RecipeOptions("kubelka-munk")).model


@pytest.fixture(scope="session")
def recipe_folder(recipe_model, dips):
    recipe_model.save(dips.with_name("model"))
    return dips.with_name("model")
