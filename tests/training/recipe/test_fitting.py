import numpy as np
import pytest

from benchmarks.recipe_tables import fogra, natural, synthetic
from edge.colour.difference import ciede2000
from edge.core.errors import InputError
from edge.recipe.model import RecipeModel
from training.recipe.dyeings import Dyeings, read_dyeings
from training.recipe.fitting import train_recipe
from training.recipe.selection import MAX_ROWS, RecipeOptions, recipe_folds

GP = RecipeOptions("gp")


def taught(amounts, lab):
    names = tuple(f"dye{index}" for index in range(amounts.shape[1]))
    return Dyeings(names, amounts, lab, places=[f"row {row}" for row in range(len(lab))])


def test_fogra_from_102_rows(data):
    amounts, lab = fogra("CMY")
    seen, unseen = np.split(np.random.default_rng(0).permutation(len(lab)), [102])
    model = train_recipe(taught(amounts[seen], lab[seen])).model
    assert ciede2000(lab[unseen], model.predict(amounts[unseen]).lab).mean() < 0.2


@pytest.mark.parametrize(
    ("draw", "job", "most"), [(natural(repeats=3), GP, 0.6), (synthetic(8), RecipeOptions(), 0.9)]
)
def test_stated_error_and_uncertainty_hold_on_new_recipes(draw, job, most):
    """Over several tables, since one table's estimate has its own sampling error."""
    figures = []
    for seed in range(3):
        amounts, lab, _ = draw(np.random.default_rng(seed))
        model = train_recipe(taught(amounts[:120], lab[:120]), job).model
        predicted = model.predict(amounts[120:])
        errors = ciede2000(lab[120:], predicted.lab)
        figures.append(
            [errors.mean(), model.manifest.cv_de00, np.mean(errors <= predicted.uncertainty)]
        )
    error, stated, covered = np.mean(figures, axis=0)
    assert error < most and 0.8 < stated / error < 1.6 and 0.88 < covered < 0.995


def test_copied_rows_do_not_flatter_and_repeats_share_a_fold():
    amounts, lab, _ = natural()(np.random.default_rng(0))
    once, twice = (
        train_recipe(taught(np.tile(amounts[:30], (n, 1)), np.tile(lab[:30], (n, 1))), GP)
        for n in (1, 2)
    )
    assert once.model.manifest == twice.model.manifest
    folds = recipe_folds(np.repeat(amounts[:30], 2, axis=0), np.random.default_rng(0))
    assert (folds[::2] == folds[1::2]).all()


def test_a_mistyped_row_is_named():
    amounts, lab, _ = natural()(np.random.default_rng(0))
    lab[17, 0] -= 20
    assert train_recipe(taught(amounts[:90], lab[:90]), GP).notes[0].startswith("row 17 is")


@pytest.mark.parametrize("method", ["gp", "kubelka-munk", "network", "linear"])
def test_each_method_survives_saving_and_constant_columns(method, tmp_path):
    amounts, lab, _ = natural()(np.random.default_rng(0))
    amounts = np.column_stack([amounts, np.zeros(len(lab)), np.full(len(lab), 60)])
    model = train_recipe(taught(amounts[:70], lab[:70]), RecipeOptions(method, [3], None)).model
    assert model.manifest.seed == 0
    model.save(tmp_path / "model")
    before, after = model.predict(amounts), RecipeModel.open(tmp_path / "model").predict(amounts)
    np.testing.assert_allclose(after.lab, before.lab)
    np.testing.assert_allclose(after.uncertainty, before.uncertainty)
    assert ciede2000(lab, after.lab).mean() < ciede2000(lab, lab.mean(axis=0)).mean() / 1.5


@pytest.mark.parametrize(("rows", "message"), [(4, "5 or more"), (MAX_ROWS + 1, "up to 5,000")])
def test_too_few_or_too_many_rows(rows, message):
    with pytest.raises(InputError, match=message):
        train_recipe(taught(np.arange(rows)[:, None], np.full((rows, 3), 50.0)))


def test_ladders_are_read_as_dyes_and_their_mixtures_flagged(data):
    dyeings = read_dyeings(data / "recipes/acrylic-dye-ladders.csv")
    assert dyeings.inputs == ("Basic Red 46", "Basic Yellow 28", "Basic Blue 41")
    assert dyeings.amounts[:2].tolist() == [[0, 0, 0], [0.005, 0, 0]]
    model = train_recipe(dyeings).model
    single, mixed = model.predict([[0, 0.3, 0], [0, 0.3, 0.3]]).outside
    assert (model.manifest.method, single) == ("ladders", [])
    assert "never taught together" in mixed[0]
