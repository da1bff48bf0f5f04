"""A check that the product has never heard of: this file, and the one line that lists it."""

import csv
import json

import numpy as np

from edge.checks.check import Check
from edge.checks.verdict import OK, Finding
from edge.inspector import CHECKS
from tests.edge.web.line import ask, until


class LengthCheck(Check):
    name = "length"

    def measure(self, part):
        size_mm = part.location.size_mm  # None on the empty belt, where the lamps are checked
        return {"long_mm": np.asarray(0.0 if size_mm is None else size_mm[0])}

    def judge(self, measurement, specification):
        figures = {"long_mm": float(measurement["long_mm"])}
        if figures["long_mm"] < 80:
            return Finding("reject", "too_short", "it is <80 mm", figures, ((1, 2, 3, 4),))
        return Finding("pass", OK, "", figures)


def test_it_reaches_verdict_gate_record_replay_report_and_page(
    plant_with, taught, cli, tmp_path, monkeypatch
):
    monkeypatch.setitem(CHECKS, "fabric", [*CHECKS["fabric"], LengthCheck])

    loads = [taught.piece(), taught.piece(length_mm=60, width_mm=60), taught.piece(5)]
    with plant_with(loads, page={"port": 0}) as plant:
        cli("product", "set", "shade", "--shape=any", "--station", plant.folder.root)
        plant.station.jobs.poll()
        plant.finish()
        url = until(lambda: plant.station.page.url)
        until(lambda: "it is &lt;80 mm" in ask(url, "/parts/2")[1])
    assert plant.fates == ["through", "rejected", "rejected"]
    verdict = plant.records[1].verdict
    assert (verdict.code, verdict.checks["shade"].outcome) == ("too_short", "pass")
    assert 50 < verdict.checks["length"].figures["long_mm"] < 60
    assert verdict.checks["length"].regions == ((1, 2, 3, 4),)

    station = ("--station", plant.folder.root)
    replayed = cli("replay", *station, "--json").lines
    assert [(line["code"], line["same"]) for line in replayed] == [
        ("ok", True), ("too_short", True), ("off_shade", True),
    ]  # fmt: skip
    assert cli("report", *station, "-o", tmp_path / "report").code == 0
    page = (tmp_path / "report/report.html").read_text("utf-8")
    assert "length: too_short" in page and "it is &lt;80 mm" in page
    rows = csv.DictReader((tmp_path / "report/parts.csv").read_text("utf-8-sig").splitlines())
    assert [row["code"] for row in rows] == ["ok", "too_short", "off_shade"]

    monkeypatch.setattr(LengthCheck, "judge", lambda *_: Finding("pass", OK, "", {"long_mm": 1.0}))
    lines = map(json.loads, cli("replay", *station, "--json").out.splitlines())
    assert not any(line["same"] for line in lines)
