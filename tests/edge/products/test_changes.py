import unicodedata

import pytest

from edge.products.install import install
from edge.products.state import read_state


@pytest.fixture
def run(cli, station):
    return lambda *arguments: cli(*arguments, "--station", station.root, "--json")


def test_rollback_walks_back_and_then_says_that_it_cannot(run, bundles):
    assert "no earlier bundle" in run("rollback").refusal
    for name in ("old", "new", "twill"):
        assert run("flash", bundles[name][0]).lines[0]["active"] == bundles[name][1]
    assert run("rollback").lines[0]["active"] == bundles["new"][1]
    assert run("rollback").lines[0]["active"] == bundles["old"][1]
    assert "no earlier bundle" in run("rollback").refusal
    assert run("flash", bundles["new"][0]).lines[0]["active"] == bundles["new"][1]


def test_rollback_takes_the_products_own_versions_first_and_never_goes_round(run, bundles):
    for name in ("old", "twill", "new", "old"):
        assert run("flash", bundles[name][0]).code == 0
    assert run("rollback").lines[0]["active"] == bundles["new"][1]
    assert run("rollback").lines[0]["active"] == bundles["twill"][1]
    assert "no earlier bundle" in run("rollback").refusal


def test_rollback_does_not_switch_to_a_bundle_that_cannot_run(run, station, bundles):
    for name in ("old", "new"):
        install(station, bundles[name][0])
    (station.bundles / bundles["old"][1] / "arrays.npz").unlink()
    assert "cannot run here" in run("rollback").refusal
    assert read_state(station).active == bundles["new"][1]


def test_one_command_changes_product_lot_and_roll(run, bundles):
    def job(*options):
        (line,) = run("job", *options).lines
        return line["active"], line["product"], line["lot"], line["roll"]

    assert "flash a bundle first" in run("job", "--lot", "1").refusal
    (old, old_id), (twill, twill_id) = bundles["old"], bundles["twill"]
    run("flash", old)
    assert run("flash", twill, "--no-switch").lines[0]["active"] == old_id
    lot = unicodedata.normalize("NFD", "Elazığ Vişne")
    expected = (twill_id, "twill", "Elazığ Vişne", "=1+1")
    assert job("--product", "twill", "--lot", lot, "--roll", "=1+1") == expected == job()
    assert job("--roll", "2") == (twill_id, "twill", "Elazığ Vişne", "2")
    assert job("--lot", "<b>x</b>") == (twill_id, "twill", "<b>x</b>", "")
    assert job("--product", "shirting") == (old_id, "shirting", "", "")
    assert '"shirting", "twill"' in run("job", "--product", "Twil").refusal
    assert "one line" in run("job", "--lot", "two\nlines").refusal
    assert "belt distance" in run("job", "--lot", "3", "--after-mm", "nan").refusal


def test_a_folder_that_is_no_station_is_left_alone(cli, bundles, tmp_path):
    assert "shadeline init" in cli("flash", bundles["old"][0], "--station", tmp_path).refusal
    assert not list(tmp_path.iterdir())


def test_rolling_back_a_first_version_returns_to_the_other_products_newest(run, bundles):
    for name in ("old", "twill", "new"):
        run("flash", bundles[name][0])
    run("job", "--product", "twill")
    assert run("rollback").lines[0]["active"] == bundles["new"][1]


def test_a_held_version_waits_through_a_change_of_roll(run, bundles):
    run("flash", bundles["old"][0])
    run("flash", bundles["new"][0], "--no-switch")
    assert run("job", "--roll", "2").lines[0]["active"] == bundles["old"][1]
    assert run("job", "--product", "shirting").lines[0]["active"] == bundles["new"][1]
