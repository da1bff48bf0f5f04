"""Specifications through training, flashing and `shadeline product`."""

import numpy as np
import pytest

from edge.files.images import write_image
from edge.simulator.stone import make_tile
from tests.edge.checks.sorting.toy import write_tiles
from tests.edge.products.making import BLUE, RED, cloth

SMALL = ("--size", "96", "--one-view", "--backbone", "resnet18.a1_in1k")
KINDS = ("grey granite", "travertine", "white marble")


@pytest.fixture
def line(replaying, tmp_path):
    for name, rgb in (("navy", BLUE), ("red", RED)):
        write_image(tmp_path / f"{name}.png", cloth(rgb))
    return replaying


@pytest.fixture
def flash(cli, line):
    def train_and_flash(kind, source, folder, product, *options):
        trained = cli("train", kind, source, "-o", folder, *options)
        assert trained.code == 0, trained.err
        assert cli("export", folder, "--product", product, "-o", "a.bundle").code == 0
        return line("flash", "a.bundle").lines[0]

    return train_and_flash


@pytest.mark.torch
def test_retraining_keeps_the_routes_and_holds_a_new_class(cli, line, flash, tmp_path):
    def actions():
        return [record["action"] for record in cli("run", "line", "--json").lines[:-1]]

    rng = np.random.default_rng(9)
    for kind in KINDS:
        write_image(tmp_path / f"belt/{kind}.png", make_tile(kind, rng, (144, 96)))
    write_tiles(tmp_path / "tiles", KINDS[:2], count=20)
    flash("stone", "tiles", "marble", "marble", *SMALL, "--reject", "travertine")
    assert actions() == ["through", "rejected", "rejected"]

    write_tiles(tmp_path / "tiles", KINDS[2:], count=20)
    for folder in ("marble", "elsewhere"):  # In the second, training knows of no earlier routes.
        (note,) = flash("stone", "tiles", folder, "marble", *SMALL)["notes"]
        assert "holds tiles of white marble" in note
        assert actions() == ["through", "rejected", "rejected"]
    codes = [each["code"] for each in cli("inspect", "marble", "belt", "--json").lines]
    assert codes == ["ok", "unwanted_class", "no_route"]

    options = ("--gate", "white marble=2", "--pass", "travertine")
    (note,) = flash("stone", "tiles", "marble", "marble", *SMALL, *options)["notes"]
    assert "keeps class travertine: reject" in note
    assert actions() == ["through", "rejected", "gate 2"]
    line("product", "set", "marble", "--gate", "travertine=1", "--reject", "grey granite")
    assert actions() == ["rejected", "gate 1", "gate 2"]
    write_tiles(tmp_path / "fewer", KINDS[1:], count=20)
    assert cli("train", "stone", "fewer", "-o", "older", *SMALL).code == 0
    assert cli("export", "older", "--product", "marble", "-o", "older.bundle").code == 0
    assert "rejects grey granite, which this version never" in line("flash", "older.bundle").refusal
    line("product", "set", "marble", "--reject", "white marble")
    refusals = [line("rollback") for _ in range(3)]
    assert [each.code for each in refusals] == [0, 0, 2] and "white marble" in refusals[2].err
    assert "no class onyx" in line("product", "set", "marble", "--pass", "onyx").refusal
    assert "has no tolerance" in line("product", "set", "marble", "--tolerance", 2).refusal


def test_a_specification_outlives_its_model_and_a_flash_only_tightens_it(line, flash):
    def tolerance():
        return line("product", "show", "navy").lines[0]["specification"]["tolerance"]

    flash("fabric", "navy.png", "navy", "navy", "--tolerance", 0.8)
    assert tolerance() == 0.8
    line("product", "set", "navy", "--tolerance", 1.5)
    for folder in ("navy", "elsewhere"):
        assert flash("fabric", "navy.png", folder, "navy")["notes"] == [] and tolerance() == 1.5
    (note,) = flash("fabric", "navy.png", "navy", "navy", "--tolerance", 2)["notes"]
    assert "keeps tolerance: 1.5" in note and tolerance() == 1.5
    (note,) = flash("fabric", "navy.png", "navy", "navy", "--formula", "cmc")["notes"]
    assert "keeps formula: de00" in note
    flash("fabric", "navy.png", "strict", "navy", "--tolerance", 0.6)
    assert line("rollback").code == 0 and tolerance() == 0.6


def test_training_into_the_same_folder_keeps_its_limits(cli, line):
    cli("train", "fabric", "navy.png", "-o", "navy", "--tolerance", 0.5, "--formula", "cmc")
    cli("train", "fabric", "navy.png", "-o", "navy")
    (verdict,) = cli("inspect", "navy", "navy.png", "--json").lines
    assert (verdict["tolerance"], verdict["decided_by"]) == (0.5, "cmc")


def test_products_are_listed_and_removed(cli, line, flash):
    assert line("product", "list").lines == []
    for name in ("navy", "red"):
        flash("fabric", f"{name}.png", name, name)
    navy, red = line("product", "list").lines
    assert (navy["product"], navy["kind"], navy["swatch"]) == ("navy", "fabric", "#3c5a96")
    assert (navy["active"], red["active"], red["can_run"]) == (False, True, True)
    assert "tolerance: 1.0" in cli("product", "list", "--station", "line").out
    for options, words in (((), "nothing was given"), (("--tolerance", 0.1), "greater than 0.15")):
        assert words in line("product", "set", "red", *options).refusal
    assert '"navy", "red"' in line("product", "show", "nayv").refusal
    assert "choose another" in line("product", "remove", "red").refusal
    assert line("product", "remove", "navy").code == 0
    assert [each["product"] for each in line("product", "list").lines] == ["red"]
    assert "no earlier bundle" in line("rollback").refusal


def test_another_product_never_gets_the_old_lot_and_rollback_deletes_none(line, flash):
    def job(values):
        return values["product"], values["lot"], values["roll"]

    flash("fabric", "navy.png", "navy", "navy")
    line("job", "--lot", "N-1", "--roll", "1")
    assert job(flash("fabric", "navy.png", "navy", "navy")) == ("navy", "N-1", "1")
    assert job(line("rollback").lines[0]) == ("navy", "N-1", "1")
    assert job(flash("fabric", "red.png", "red", "red")) == ("red", "", "")
    line("job", "--lot", "R-1", "--roll", "2")
    (back,) = line("rollback").lines
    assert job(back) == ("navy", "", "") and set(back["products"]) == {"navy", "red"}

    line("job", "--product", "red", "--lot", "wrong")
    assert job(line("rollback").lines[0]) == ("navy", "", "")
    newest = flash("fabric", "red.png", "red", "red")["active"]
    for product in ("navy", "red"):
        line("job", "--product", product)
    assert 'job --product "navy"' in line("rollback").refusal
    assert line("job").lines[0]["products"]["red"] == newest
    assert line("rollback", "--product", "red").lines[0]["products"]["red"] != newest


def test_a_waiting_changeover_outlives_a_new_roll_and_is_never_what_rolls_back(line, flash):
    flash("fabric", "red.png", "red", "red")
    first = flash("fabric", "navy.png", "navy", "navy")["installed"]
    flash("fabric", "navy.png", "navy", "navy")
    line("job", "--product", "red", "--after-mm", 500)
    [job] = line("job", "--roll", "R2").lines
    assert (job["before"][0]["roll"], job["product"]) == ("R2", "red")
    assert "a change to red waits" in line("rollback").refusal
    assert line("rollback", "--product", "navy").lines[0]["before"][0]["active"] == first
    assert "cancels the waiting" in line("job", "--product", "navy").lines[0]["notes"][0]


def test_a_tolerance_of_one_formula_never_tightens_another(line, flash):
    flash("fabric", "navy.png", "navy", "navy")
    line("product", "set", "navy", "--formula", "cmc")
    assert (
        "tolerance: 1.0"
        in flash("fabric", "navy.png", "navy", "navy", "--tolerance", 0.5)["limits"]
    )
