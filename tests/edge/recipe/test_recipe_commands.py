import shutil

import numpy as np
import pytest

from edge.checks.verdict import Verdict
from edge.colour.difference import ciede2000
from edge.colour.spectra import reflectance_to_lab
from edge.core import store
from edge.core.folder import StationFolder
from edge.files.images import read_image
from edge.records.cap import RecordSettings
from edge.records.record import JobName, Record
from edge.records.writer import RecordWriter
from tests import manual
from training.recipe import simulated

USED = "alum=5,madder=30,weld=40"


@pytest.fixture
def asked(tmp_path):
    path = tmp_path / "asked.csv"
    path.write_text("Weld;Madder;Alum\n40;30,5;5\n300;0;5\n")
    return path


def test_train_export_and_predict_from_the_bundle(cli, dips, asked, tmp_path):
    model, bundle, card = tmp_path / "model", tmp_path / "recipes.bundle", tmp_path / "card.png"
    options = "--inputs", "alum,madder,weld", "--method", "gp", "--anova", "--json"
    (trained,) = cli("train", "recipe", dips, "-o", model, *options).lines
    assert 0.1 < trained["cv_de00"] < 0.6 and len(trained["anova"]) == 9
    assert cli("export", model, "-o", bundle).code == 0
    inside, outside = cli("recipe", "predict", bundle, asked, "--swatches", card, "--json").lines
    truth = reflectance_to_lab(simulated.dye(np.array([[5, 30.5, 40]])))[0]
    assert ciede2000(truth, inside["lab"]) < inside["uncertainty"] < outside["uncertainty"]
    assert (inside["outside"], outside["reason"]) == (
        False,
        "weld 300 is outside the taught 0 to 100",
    )
    assert inside["swatch"] == "#" + bytes(read_image(card).pixels[60, 60].tolist()).hex()


def test_match_a_colour_or_a_table_of_them(cli, recipe_folder, tmp_path):
    (tmp_path / "targets.csv").write_text("L,a,b\n62,22,28\n50,-30,-30\n")
    match = "recipe", "match", recipe_folder, "--bound", "alum=2:8", "--target"
    near, far = cli(*match, tmp_path / "targets.csv", "--json").lines
    assert cli(*match, "62,22,28", "--json").lines == [near | {"sample": None}]
    assert (near["reachable"], far["reachable"]) == (True, False)
    assert cli(*match, "50,-30,-30").out.startswith("Out of reach")


def test_correct_a_lot_from_the_stations_records(cli, recipe_folder, tmp_path):
    standard, pale, stained = (62.0, 20.0, 35.0), (63.5, 18.0, 35.5), (30.0, 0.0, 0.0)
    records = RecordWriter(StationFolder(tmp_path).records, RecordSettings(), warn=print)
    for part, (lot, lab) in enumerate([("7", pale), ("7", stained), ("7", pale), ("8", stained)]):
        verdict = Verdict("reject", "off shade", lab=lab, standard_lab=standard)
        records.add(Record(1, part, JobName(kind="fabric", lot=lot), verdict))
    records.close()
    match = "recipe", "match", recipe_folder, "--used", USED, "--json"
    (found,) = cli(*match, "--station", tmp_path, "--lot", "7").lines
    assert [found] == cli(*match, "--measured", "63.5,18,35.5", "--target", "62,20,35").lines
    assert found["change"]["madder"] > 2
    assert "no shade in lot '9'" in cli(*match, "--station", tmp_path, "--lot", "9").refusal


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("", "give --target"),
        ("--target 50,1", "neither a file nor L,a,b"),
        ("--target 50,1,nan", "neither a file nor L,a,b"),
        ("--target 50,1,1 --bound tin=0:1", "no input 'tin'"),
        ("--target 50,1,1 --bound alum=5:1", "lower first"),
        ("--target 50,1,1 --bound alum=-5:1", "below zero"),
        ("--target 50,1,1 --bound alum", "cannot read"),
        ("--target 50,1,1 --measured 50,1,2", "--used"),
        ("--target 50,1,1 --measured 50,1,2 --used alum=2,5", "cannot read"),
    ],
)
def test_mistakes_in_matching(cli, recipe_folder, options, message):
    assert message in cli("recipe", "match", recipe_folder, *options.split()).refusal


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--inputs alum,tin", "no column 'tin'"),
        ("--inputs alum,Alum", "name each once"),
        ("--method forest", "no method"),
        ("--neurons 8", "1 to 7"),
        ("--neurons 3,4 --method network", "one for each coordinate"),
        ("--optimiser adam", "refines no network"),
    ],
)
def test_mistakes_in_training(cli, dips, tmp_path, options, message):
    assert message in cli("train", "recipe", dips, "-o", tmp_path / "m", *options.split()).refusal


def test_a_changed_model_is_refused(cli, recipe_folder, asked, tmp_path):
    folder = shutil.copytree(recipe_folder, tmp_path / "model")
    arrays = store.read_arrays(folder)
    arrays["1_dyes"] *= 2
    (folder / store.ARRAYS).write_bytes(store.pack_arrays(arrays))
    assert "damaged recipe model" in cli("recipe", "predict", folder, asked).refusal


def test_demo(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    *_, score = lines = cli("demo", "recipe", "--parts", 100, "--json").lines
    assert all(line["simulated"] for line in lines)
    assert score["parts"] == 100 and score["mean_de00"] < 0.4
    assert score["corrected_de00"] < score["off_shade_de00"] / 2


def test_the_manuals_commands(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    results = manual.follow("recipes.md", cli)
    assert not any("Out of reach" in result.out for result in results)
    assert len(results) > 5
