import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from edge.calibration.fitting import assume_srgb
from edge.checks.verdict import decide
from edge.commissioning.standard import remeasure, shade_product
from edge.files.images import read_image
from edge.products.install import install
from edge.products.loading import load_for_station
from edge.records.cap import RecordSettings
from edge.records.record import JobName, Record
from edge.records.writer import RecordWriter
from edge.simulator.stone import make_tile
from tests.edge.checks.sorting.toy import SIZE_PX, toy_inspector, write_tiles
from tests.edge.products.making import BLUE, GREEN, RED, cloth, make_bundle, make_station
from training.stone.tiles import TileReader


@pytest.fixture
def station(tmp_path):
    return make_station(tmp_path / "station")


def flash(station, name, rgb):
    path, bundle = make_bundle(station.root.parent, name, rgb)
    install(station, path)
    return bundle


def inspect(station, bundle, frames, change=lambda record: record):
    """Record frames as the station would, with what it has at present."""
    loaded = load_for_station(station, bundle, "cpu")
    job = JobName("fabric", bundle, loaded.calibration_id, loaded.standard_id, lot="L1")
    writer = RecordWriter(station.records, RecordSettings(), print)
    for part, frame in enumerate(frames):
        measurement = loaded.inspector.measure(frame)
        writer.add(
            change(Record(1, part, job, decide(loaded.inspector.judge(measurement)))), measurement
        )
    writer.close()


def test_verdicts_replay_after_the_model_calibration_and_standard_changed(station, cli, tmp_path):
    frames = [cloth(BLUE), cloth(RED), cloth(GREEN)]
    inspect(station, flash(station, "old", BLUE), frames)
    bundle = flash(station, "new", RED)
    inspect(station, bundle, frames)
    calibration = assume_srgb(["A"])
    calibration.save(station.calibration)
    for rgb in (GREEN, BLUE):
        remeasure(station, shade_product(station), cloth(rgb), anyway=True)
        inspect(station, bundle, frames)

    copy = shutil.copytree(station.root, tmp_path / "on a laptop")
    lines = cli("replay", "--station", copy, "--json").lines
    assert len(lines) == 12 and all(line["same"] for line in lines)
    assert [line["record"] for line in lines if line["outcome"] == "pass"] == [1, 5, 9, 10]
    assert [line["record"] for line in cli("replay", 5, 2, "--station", copy, "--json").lines] == [
        2,
        5,
    ]


def test_a_verdict_that_differs_fails_the_command(station, cli):
    def falsify(record):
        return replace(record, verdict=replace(record.verdict, score=record.verdict.score + 0.01))

    inspect(station, flash(station, "job", BLUE), [cloth(RED)], falsify)
    result = cli("replay", "--station", station.root, "--json")
    assert result.code == 1 and json.loads(result.out)["same"] is False


def test_an_overruled_pass_is_compared_with_the_models_own_outcome(station, cli):
    def late(record):
        verdict = replace(record.verdict, outcome="uninspected", reason="late")
        return replace(record, verdict=verdict, judged="pass")

    inspect(station, flash(station, "job", BLUE), [cloth(BLUE)], late)
    result = cli("replay", "--station", station.root)
    assert result.code == 0 and "overruled on the line: late" in result.out


def test_what_cannot_be_replayed_is_named(station, cli):
    bundle = flash(station, "job", BLUE)
    inspect(station, bundle, [cloth(BLUE)] * 2)
    assert "record 2 has no kept measurement" in cli("replay", 2, "--station", station.root).refusal
    assert "no record 9" in cli("replay", 1, 9, "--station", station.root).refusal
    shutil.rmtree(station.bundles / bundle)
    assert bundle in cli("replay", 1, "--station", station.root).refusal


def test_review_pictures_are_pulled_newest_first(station, cli, tmp_path):
    stained = cloth(BLUE)
    stained[40:52, 40:52] -= 25
    inspect(station, flash(station, "job", BLUE), [stained, cloth(RED), stained, stained])
    pull = ("capture", tmp_path / "sort", "--station", station.root, "--review", "--json")
    lines = cli(*pull, "--count", 2).lines
    assert [line["record"] for line in lines] == [4, 3]
    picture = read_image(lines[0]["sample"]).pixels
    assert np.median(picture, axis=(0, 1)) == pytest.approx(BLUE, abs=2) and picture.min() < 45
    assert "leave out --label" in cli(*pull, "--label", "x").refusal


def test_stone_replays_and_its_pulled_tiles_train_as_the_line_saw_them(
    station, cli, tmp_path, monkeypatch
):
    inspector = toy_inspector(write_tiles(tmp_path / "tiles"))
    monkeypatch.setattr("edge.reports.replay.open_kept", lambda *names: inspector)
    rng, job = np.random.default_rng(5), JobName("stone", "b1")
    seen = [inspector.measure(make_tile("red granite", rng, (144, 96))) for _ in range(3)]
    writer = RecordWriter(station.records, RecordSettings(), print)
    for part, measurement in enumerate(seen):
        writer.add(Record(1, part, job, decide(inspector.judge(measurement))), measurement)
    writer.close()
    lines = cli("replay", "--station", station.root, "--json").lines
    assert [(line["outcome"], line["same"]) for line in lines] == [("review", True)] * 3

    pulled = cli("capture", tmp_path / "sort", "--station", station.root, "--review", "--json")
    for line in pulled.lines:
        trained_on = TileReader(None).picture(Path(line["sample"]), SIZE_PX)
        assert np.array_equal(trained_on, seen[line["record"] - 1]["tile"])
    assert len(pulled.lines) == 3
