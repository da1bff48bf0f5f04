"""The recipe commands on tables shaped like instruments' exports."""

import json
from pathlib import Path

import numpy as np
import pytest

from benchmarks.recipe_tables import synthetic
from edge.recipe.model import RecipeModel
from training.recipe.dyeings import Dyeings
from training.recipe.fitting import train_recipe
from training.recipe.selection import RecipeOptions

CASES = Path(__file__).parents[2] / "cases"


@pytest.fixture
def train(cli, tmp_path):
    def run(table, *options, method="kubelka-munk"):
        folder = tmp_path / "dyes"
        return cli("train", "recipe", CASES / table, "-o", folder, "--method", method, *options)

    return run


def test_a_target_in_hunter_lab(cli, train, tmp_path):
    assert "its spectra, under D65/10° (assumed)" in train("common/dyeings.csv").err
    target = CASES / "hunter/hunter-only.csv"
    done = cli("recipe", "match", tmp_path / "dyes", "--target", target, "--json")
    assert done.lines[0]["amounts"] == pytest.approx({"red": 0.5, "blue": 0.6}, abs=0.02)
    assert done.err.count("\n") == 1 and "Hunter Lab, converted" in done.err


def test_the_files_own_observer(cli, train, tmp_path):
    assert "D50/2°" in train("observer/viewing-angle.txt").err
    (found,) = cli("recipe", "predict", tmp_path / "dyes", CASES / "common/one.csv", "--json").lines
    assert found["lab"] == pytest.approx([51.54, 17.36, -43.94], abs=0.15)


def test_a_pigment_named_like_a_wavelength(train):
    (named,), (plain,) = (
        train(f"pigment-name/{name}.csv", "--json", method="gp").lines for name in ("R706", "white")
    )
    assert named["inputs"] == ["red", "blue", "R706"]
    assert named["cv_de00"] == plain["cv_de00"] < 0.6


def test_rgb_beside_the_dyes(train):
    assert train("rgb-columns/dyeings.csv").refusal.endswith("--inputs red_owf,blue_owf")


def test_the_gloss_is_chosen_once_and_targets_follow_it(cli, train, tmp_path):
    assert "--gloss excluded" in train("sci-sce/dyeings.csv").refusal
    (alone,) = train("common/dyeings.csv", "--json").lines
    assert train("sci-sce/dyeings.csv", "--gloss", "excluded", "--json").lines == [alone]
    target = CASES / "sci-sce/dyeings.csv"
    found = cli("recipe", "match", tmp_path / "dyes", "--target", target, "--json").lines
    assert len(found) == 9
    assert found[4]["amounts"] == pytest.approx({"red": 0.5, "blue": 0.6}, abs=0.02)


def test_the_seed_is_recorded_and_earlier_models_open_without(train, tmp_path):
    train("common/dyeings.csv", "--seed", 7, method="linear")
    path = tmp_path / "dyes/manifest.json"
    manifest = json.loads(path.read_text())
    assert (manifest.pop("seed"), manifest.pop("gloss")) == (7, None)
    path.write_text(json.dumps(manifest))
    assert RecipeModel.open(path.parent).manifest.seed is None


@pytest.fixture
def predict(cli, tmp_path):
    """With a library of twelve dyes, and a pH that cannot be 0."""
    amounts, lab, _ = synthetic(12)(np.random.default_rng(0))
    amounts = np.column_stack([amounts, np.linspace(5, 9, len(lab))])
    names = (*(f"Red {n}" for n in range(12)), "pH")
    train_recipe(Dyeings(names, amounts, lab), RecipeOptions("linear")).model.save(tmp_path / "m")

    def run(text):
        (tmp_path / "asked.csv").write_text(text)
        return cli("recipe", "predict", tmp_path / "m", tmp_path / "asked.csv", "--json")

    return run


def test_a_librarys_unused_dyes_need_no_column(predict):
    short = predict("sample,Red 3,pH,red 1,note\nnavy,0.5,7,2,pale\n")
    header = ",".join(f"Red {n}" for n in range(12))
    assert short.lines == predict(f"{header},pH\n0,2,0,0.5{',0' * 8},7\n").lines
    assert "Red 0, Red 2, Red 4" in short.err and "taken as 0" in short.err
    for text, message in {
        "Red 3,Rde 1,pH\n0.5,2,7\n": "'Rde 1' is none of the model's dyes",
        "Red 3,Rde 1,pH\n0.5,2 g/l,7\n": "'Rde 1' is none",
        "Red 3,,pH\n0.5,2,7\n": "under no column name",
        "Red 3,Red 1\n0.5,2\n": "no column 'pH'",
    }.items():
        assert message in predict(text).refusal


def test_a_small_model_needs_every_column(cli, recipe_folder, tmp_path):
    (tmp_path / "asked.csv").write_text("alum,madder\n5,30\n")
    assert (
        "no column 'weld'"
        in cli("recipe", "predict", recipe_folder, tmp_path / "asked.csv").refusal
    )
