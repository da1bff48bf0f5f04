"""The evidence commands beside a simulated station that really runs."""

import csv
import subprocess
import sys

import numpy as np
import pytest

from edge.calibration.fitting import assume_srgb, calibrate
from edge.files.images import image_files, read_sample, write_image
from edge.products.changes import change_job
from edge.products.install import install
from edge.records.reader import RecordReader
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibration_shots
from edge.station.liveness import read_status
from export.packing import export_bundle
from tests import manual
from tests.edge.products.making import make_bundle, make_station
from tests.edge.web.line import until

CONFIG = """devices = "simulator"
models.sticks = []
page.port = 0
lamps.warm_up_s = 0
[simulator]
"""


def calibrated(root, simulator=""):
    station, optics = make_station(root), Optics(320, 256)
    station.config.write_text(CONFIG + simulator)
    fit = calibrate(calibration_shots(Renderer(optics)), optics.pixel_format, scene=optics.scene)
    fit.calibration.save(station.calibration)
    return station


def test_from_a_captured_standard_to_the_manuals_commands(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    station = calibrated(tmp_path / "line1", "pace = 3\n")
    (standard,) = cli("capture", "standard", "--station", "line1", "--count", 1, "--json").lines
    assert list(read_sample(standard["sample"])) == ["D65", "D50", "A"]
    teach = ("train", "fabric", standard["sample"])
    assert cli(*teach, "-o", "model").code == 0
    export_bundle(tmp_path / "model", tmp_path / "job.bundle")
    install(station, tmp_path / "job.bundle")
    change_job(station, lot="D-2231", roll="R-01")

    command = [sys.executable, "-m", "shadeline", "run", station.config]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as line:
        try:
            until(lambda: read_status(station).counts.parts > 25 or line.poll() is not None)
            shown = manual.follow("reports.md", cli) + manual.follow("samples.md", cli)
            cli("capture", "swatches", "--station", "line1", "--count", 12, "--grade", 2)
        finally:
            line.terminate()
    assert len(shown) == 8 and line.returncode == 0

    with (tmp_path / "lot-report/rolls.csv").open(encoding="utf-8-sig") as file:
        (roll,) = csv.DictReader(file)
    assert roll["roll"] == "R-01" and int(roll["pass"]) > 0 and int(roll["reject"]) > 0
    assert "simulated line" in (tmp_path / "lot-report/report.html").read_text()

    # Captured files give the line's own figures, and their table trains once it is filled in.
    table = tmp_path / "swatches/graded.csv"
    rows = list(csv.DictReader(table.read_text("utf-8-sig").splitlines()))
    assert [(row["lot"], row["grade"]) for row in rows] == [
        ("D-2231", g) for g in [""] * 3 + ["2"] * 12
    ]
    found = cli("inspect", "model", *(table.parent / row["sample"] for row in rows), "--json").lines
    with RecordReader(station.records) as reader:
        labs = np.array([lab for each in reader.records() if (lab := each.record.verdict.lab)])
    assert all(np.abs(labs - line["lab"]).max(axis=1).min() < 1e-3 for line in found if line["lab"])
    table.write_bytes(table.read_bytes().replace(b",,,,\r", b",,,,1\r"))
    trained = cli(*teach, "--graded", table, "-o", "graded")
    assert trained.code == 0, trained.err


def test_continuous_cloth_from_the_line_is_reported_by_the_metre(cli, tmp_path):
    station = make_station(tmp_path / "line")
    station.config.write_text(CONFIG + "pace = 0\nparts = 20\n[belt]\ncloth_length_mm = 100\n")
    install(station, make_bundle(tmp_path, "job")[0])
    parts = cli("run", station.config, "--json").lines[-1]["parts"]
    assert cli("report", "--station", station.root, "-o", tmp_path / "out").code == 0
    (roll,) = csv.DictReader((tmp_path / "out/rolls.csv").read_text("utf-8-sig").splitlines())
    assert parts >= 20 and float(roll["length_m"]) == pytest.approx(parts / 10, abs=0.01)
    assert float(roll["unmeasured_m"]) == pytest.approx(int(roll["uninspected"]) / 10, abs=0.01)
    assert "by the metre" in (tmp_path / "out/report.html").read_text("utf-8")


def test_tiles_go_to_their_class_and_never_over_others(cli, tmp_path):
    station = make_station(tmp_path / "line")
    station.config.write_text(CONFIG + 'pace = 0\nreplay = "tiles"\n')
    tiles = np.random.default_rng(0).integers(40, 200, (4, 64, 64, 3), dtype=np.uint8)
    for number, tile in enumerate(tiles):
        write_image(station.root / f"tiles/{number}.png", tile)
    capture = ("capture", tmp_path / "set", "--station", station.root, "--count", 2, "--label")
    for _ in range(2):
        assert cli(*capture, "Elazığ Vişne").code == 0
    assert len(image_files(tmp_path / "set/Elazığ Vişne")) == 4
    assert "cannot name a folder" in cli(*capture, "../out").refusal

    assume_srgb(["D65"]).save(station.calibration)
    assume_srgb(["A"]).save(tmp_path / "set/.calibration")
    assert "another calibration" in cli(*capture, "more").refusal
