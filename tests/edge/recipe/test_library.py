"""Recipes from a library of real dyes' ladders."""

import numpy as np
import pytest

from edge.colour.spectra import WAVELENGTHS_NM
from edge.recipe.model import RecipeModel
from training.recipe.dyeings import read_dyeings
from training.recipe.fitting import train_recipe


@pytest.fixture(scope="module")
def library(data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("library") / "model"
    train_recipe(read_dyeings(data / "recipes/reactive-dye-ladders.csv")).model.save(folder)
    return folder


@pytest.fixture
def target(library, tmp_path):
    """A table with the spectrum of three of its dyes."""
    model = RecipeModel.open(library)
    amounts = np.zeros((1, len(model.manifest.inputs)))
    amounts[0, [5, 60, 120]] = 0.4, 0.3, 0.5
    rows = ("sample", *WAVELENGTHS_NM), ("Moss 4", *model.predictor.reflectance(amounts)[0])
    (tmp_path / "target.csv").write_text("\n".join(",".join(map(str, row)) for row in rows))
    return tmp_path / "target.csv"


def dyes_of(recipe):
    return {name: amount for name, amount in recipe["amounts"].items() if amount}


def test_the_best_few_of_three_dyes_with_their_metamerism_and_cost(cli, library, target, tmp_path):
    names = RecipeModel.open(library).manifest.inputs
    prices = tmp_path / "prices.csv"
    prices.write_text("dye,price\n" + "".join(f'"{name}",20\n' for name in names))
    [best] = cli("recipe", "match", library, "--target", target, "--prices", prices, "--json").lines
    few = [best, *best["alternatives"]]
    assert best["sample"] == "Moss 4" and len({tuple(dyes_of(each)) for each in few}) == 3
    assert best["de00"] < 0.1 and max(best["metamerism"].values()) < 0.1
    for each in few:
        assert len(dyes_of(each)) <= 3 and set(each["metamerism"]) == {"A", "TL84"}
        assert each["cost"] == pytest.approx(sum(dyes_of(each).values()) * 0.2)
        assert "never taught together" in each["reason"]
    [two] = cli("recipe", "match", library, "--target", target, "--dyes", 2, "--json").lines
    assert len(dyes_of(two)) <= 2


def test_a_top_up_in_grams_is_surer_than_the_recipe(cli, library, target):
    [best] = cli("recipe", "match", library, "--target", target, "--json").lines
    weak = ",".join(f"{name}={0.92 * amount}" for name, amount in dyes_of(best).items())
    model = RecipeModel.open(library)
    measured = model.predict(0.92 * np.array([[*best["amounts"].values()]])).lab[0]
    [found] = cli(
        "recipe", "match", library, "--used", weak, "--measured", ",".join(map(str, measured)),
        "--target", target, "--top-up", "--lot-kg", 200, "--json",
    ).lines  # fmt: skip
    lacking = {name: 0.08 * amount * 2000 for name, amount in dyes_of(best).items()}
    assert found["grams"] == pytest.approx(lacking, rel=0.1)
    assert 0 < found["uncertainty"] < best["uncertainty"] / 2
    other = "recipe", "match", library, "--used", weak, "--target", "20,40,-40", "--measured"
    assert "this lot's recipe" in cli(*other, "21,40,-40").refusal


def test_a_recipe_of_the_dyes_that_have_a_price_is_among_the_few(cli, library, target, tmp_path):
    names = [RecipeModel.open(library).manifest.inputs[each] for each in (5, 60, 120)]
    (tmp_path / "prices.csv").write_text("dye,price\n" + "".join(f'"{n}",9\n' for n in names))
    [exact] = cli("recipe", "match", library, "--target", target, "--json").lines
    options = "--target", ",".join(map(str, exact["target"])), "--prices", tmp_path / "prices.csv"
    [best] = cli("recipe", "match", library, *options, "--json").lines
    assert any(each["cost"] for each in (best, *best["alternatives"]))
