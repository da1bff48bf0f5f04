"""What a release wrote must open in every later one. Add archives per format; never remake one.

version-1: a station that graded three simulated parts, its fabric bundle and a recipe bundle.
version-1-stone-and-calibrated: a stone model on a tiny backbone, and its bundle; `sorter`, which
holds two products and was rolled back once; `calibrated`, whose standard was measured again.
"""

import zipfile
from pathlib import Path

import pytest
import tomlkit


@pytest.fixture(autouse=True)
def _unpacked(tmp_path, monkeypatch):
    for path in Path(__file__).parent.glob("*.zip"):
        with zipfile.ZipFile(path) as archive:
            archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


def test_bundles_give_the_results_that_they_gave(cli):
    lines = cli("inspect", "blue.bundle", "parts", "--json").lines
    assert [line["outcome"] for line in lines] == ["pass", "reject", "pass"]
    assert lines[1]["de00"] == pytest.approx(3.716, abs=0.005)
    first = cli("recipe", "predict", "dyes.bundle", "dips.csv", "--json").lines[0]
    assert first["lab"] == pytest.approx([59.688, 18.014, 18.028], abs=0.005)


@pytest.mark.parametrize("model", ["stone", "stone.bundle"])
def test_a_stone_model_keeps_its_routes(cli, model):
    lines = cli("inspect", model, "tiles", "--json").lines
    assert [(line["outcome"], line["label"], line["gate"]) for line in lines] == [
        ("pass", "travertine", None),
        ("pass", "grey granite", 2),
        ("reject", "white marble", None),
        ("review", None, None),
    ]


def test_a_fabric_model_keeps_its_formula_and_tolerance(cli):
    line = cli("inspect", "blue", "parts/1.png", "--json").lines[0]
    assert (line["decided_by"], line["tolerance"]) == ("cmc", 0.7)


def test_the_station_replays_reports_and_runs_on(cli):
    replayed = cli("replay", "--station", "station", "--json").lines
    assert [(line["recorded"], line["same"]) for line in replayed] == [
        ("pass", True),
        ("reject", True),
    ]
    assert cli("report", "--station", "station", "--roll", "R-1", "-o", "report").code == 0
    assert "L-1" in Path("report/report.html").read_text("utf-8")
    *records, _ = cli("run", "station/station.toml", "--json").lines
    assert [record["outcome"] for record in records] == ["pass", "reject", "pass"]


def test_the_sorter_runs_on_with_its_job(cli):
    *records, _ = cli("run", "sorter", "--json").lines
    assert [record["outcome"] for record in records] == ["pass", "review", "reject", "review"]
    assert {(each["product"], each["lot"], each["roll"]) for each in records} == {
        ("stone", "L-7", "P-1")
    }


def test_the_calibrated_station_runs_on_with_its_own_standard(cli):
    *records, _ = cli("run", "calibrated", "--json").lines
    assert [record["outcome"] for record in records] == ["pass"] * 3
    assert all(record["standard"] for record in records)
    assert {record["confirmation"] for record in records} == {"commanded"}


@pytest.mark.parametrize("fault", ["torn-corner", "oil-corner", "scrap", "sensor-misses=25"])
def test_its_old_model_gets_the_rules_that_need_no_teaching(cli, fault):
    config = tomlkit.parse(Path("calibrated/station.toml").read_text())
    assert "max_empty_mm" in config["belt"]
    config["simulator"].update(faults=[fault], faults_from_m=0, parts=4)
    Path("calibrated/station.toml").write_text(tomlkit.dumps(config))
    *records, last = cli("run", "calibrated", "--json").lines
    assert [record["outcome"] == "pass" for record in records] == [True] * 3 + [False]
    assert last["simulated_belt"] == {"through": 3, "rejected": 1}


@pytest.mark.parametrize(("name", "kept"), [("sorter", 4), ("calibrated", 4)])
def test_records_replay_and_report_the_same_before_and_after_their_upgrade(cli, name, kept):
    def report():
        assert cli("report", "--station", name, "-o", "report").code == 0
        tables = (Path("report") / each for each in ("parts.csv", "rolls.csv", "classes.csv"))
        return {path.name: path.read_text("utf-8").splitlines() for path in tables if path.exists()}

    before, replayed = report(), cli("replay", "--station", name, "--json").lines
    assert [line["same"] for line in replayed] == [True] * kept
    assert len(before) == 2 and cli("run", name).code == 0
    after = report()
    assert after.keys() == before.keys()
    assert after["parts.csv"][: len(before["parts.csv"])] == before["parts.csv"]
    assert cli("replay", "--station", name, "--json").lines[:kept] == replayed


def test_the_sorter_keeps_its_products_their_limits_and_its_way_back(cli):
    station = ("--station", "sorter", "--json")
    blue, stone = cli("product", "list", *station).lines
    assert blue["specification"] == {"formula": "cmc", "tolerance": 0.7} and blue["can_run"]
    routes = {"grey granite": 2, "travertine": "pass", "white marble": "reject"}
    assert stone["specification"] == {"close_call": 0.1, "routes": routes}
    assert len(stone["versions"]) == 2, "the third was rolled back"
    actives = [cli("rollback", *station).lines[0]["active"] for _ in range(2)]
    assert actives == [stone["versions"][0], blue["bundle"]]
    assert cli("flash", "stone.bundle", *station).lines[0]["active"] == stone["bundle"]
