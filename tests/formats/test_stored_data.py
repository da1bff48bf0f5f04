"""What a release wrote must open in every later one. Add an archive per format; never remake one.

Each holds a station that graded three simulated parts, its fabric bundle and a recipe bundle.
"""

import zipfile
from pathlib import Path

import pytest


@pytest.fixture(
    autouse=True, params=sorted(Path(__file__).parent.glob("*.zip")), ids=lambda p: p.stem
)
def _unpacked(request, tmp_path, monkeypatch):
    with zipfile.ZipFile(request.param) as archive:
        archive.extractall(tmp_path)
    monkeypatch.chdir(tmp_path)


def test_bundles_give_the_results_that_they_gave(cli):
    lines = cli("inspect", "blue.bundle", "parts", "--json").lines
    assert [line["outcome"] for line in lines] == ["pass", "reject", "pass"]
    assert lines[1]["de00"] == pytest.approx(3.716, abs=0.005)
    first = cli("recipe", "predict", "dyes.bundle", "dips.csv", "--json").lines[0]
    assert first["lab"] == pytest.approx([59.688, 18.014, 18.028], abs=0.005)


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
