import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import pytest

from edge.app.devices import live_parts, open_bench
from edge.core.folder import StationFolder
from edge.files.images import write_image
from edge.records.reader import RecordReader
from edge.station.liveness import read_status
from shadeline.technician import Terminal
from tests import manual
from tests.edge.station.plant import commission, teach_shade
from tests.shadeline.cotton import replay

QUICK = 'devices = "simulator"\n[page]\nenabled = false\n[simulator]\npace = 0\n'


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    return teach_shade(tmp_path_factory.mktemp("taught"))


@pytest.fixture
def command(cli):
    def run(*arguments):
        result = cli(*arguments)
        assert result.code == 0, result.err
        return result.out

    return run


@pytest.fixture
def blue_station(command, tmp_path):
    """Uncalibrated, with a standard taught from an image file."""
    rng = np.random.default_rng(0)
    write_image(tmp_path / "blue.png", rng.normal((60, 90, 150), 3, (120, 160, 3)).astype(np.uint8))
    command("init", tmp_path / "station")
    command("train", "fabric", tmp_path / "blue.png", "-o", tmp_path / "blue")
    command("export", tmp_path / "blue", "-o", tmp_path / "blue.bundle")
    command("flash", tmp_path / "blue.bundle", "--station", tmp_path / "station")
    return StationFolder(tmp_path / "station")


def wait_for(condition):
    give_up_s = time.monotonic() + 90
    while not condition():
        assert time.monotonic() < give_up_s
        time.sleep(0.05)


@contextmanager
def running(folder):
    arguments = [sys.executable, "-m", "shadeline", "run", folder.config]
    with subprocess.Popen(
        arguments, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def test_the_demo_scores_its_run_and_can_be_run_again(cli, tmp_path):
    for parts in (30, 3):
        (score,) = cli("demo", "--parts", parts, "--seed", 1, "-o", tmp_path, "--json").lines
        assert score["parts"] == parts and Path(score["picture"]).stat().st_size > 10_000
        assert score["wrongly_passed"] == score["wrongly_rejected"] == 0
        assert score["missed_actuations"] == 0 and (parts == 3 or score["bad"] > 0)


def test_real_cotton_is_graded_on_the_line_and_rejected_over_the_link(command, data, tmp_path):
    photo, *others = sorted((data / "cotton-photos").glob("*.jpg"))[:4]
    parts, last = replay(command, tmp_path, photo, others)
    good = [record for _, truth, record in parts if truth <= 0.7]
    bad = [record for _, truth, record in parts if truth >= 1.3]
    assert len(good) >= 3 and {record["action"] for record in good} == {"through"}
    assert len(bad) >= 6 and {record["action"] for record in bad} == {"rejected"}
    assert {record["acknowledgement"] for *_, record in parts} == {"accepted"}
    assert last["simulated_belt"] == {"through": last["passed"], "rejected": 13 - last["passed"]}


def test_a_fresh_station_grades_copies_of_its_standard(cli, blue_station):
    blue_station.config.write_text(QUICK + "parts = 30")
    *records, last = cli("run", blue_station.config, "--json").lines
    assert len(records) == 30 and last["passed"] > 15 and last["rejected"] > 0
    (status,) = cli("status", "--station", blue_station.root, "--json").lines
    assert (status["state"], status["active"]) == ("stopped", records[0]["bundle"])


def test_a_video_is_replayed_a_part_for_each_frame(cli, blue_station):
    path = blue_station.root / "belt.avi"
    video = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"FFV1"), 10, (160, 120))
    blue = cv2.imread(str(blue_station.root.parent / "blue.png"))
    for frame in (blue, blue // 2, blue):
        video.write(frame)
    video.release()
    blue_station.config.write_text(QUICK + 'replay = "belt.avi"')
    records = cli("run", blue_station.config, "--json").lines[:-1]
    assert [record["outcome"] for record in records] == ["pass", "reject", "pass"]


def test_a_damaged_image_in_a_replay_is_uninspected_and_the_rest_are_graded(cli, blue_station):
    belt, blue = blue_station.root / "belt", (blue_station.root.parent / "blue.png").read_bytes()
    belt.mkdir()
    for name, content in (("a", blue[:99]), ("b", blue), ("c", blue[:99]), ("d", blue)):
        (belt / f"{name}.png").write_bytes(content)
    blue_station.config.write_text(QUICK + 'replay = "belt"')
    records = cli("run", blue_station.config, "--json").lines[:-1]
    assert [record["outcome"] for record in records] == ["uninspected", "pass"] * 2


def test_a_finite_run_that_cannot_grade_ends_with_the_reason(cli, tmp_path):
    cli("init", tmp_path)
    (tmp_path / "station.toml").write_text(QUICK + "parts = 3")
    assert "no bundle is active" in cli("run", tmp_path / "station.toml").refusal


def test_mistakes_get_one_line(cli, tmp_path):
    assert "shadeline init" in cli("run", tmp_path / "absent.toml").refusal
    assert "shadeline init" in cli("status", "--station", tmp_path).refusal
    (tmp_path / "station.toml").write_text(QUICK + 'replay = "absent"')
    assert "simulator.replay" in cli("run", tmp_path / "station.toml").refusal


def test_the_bench_takes_single_shots(taught, tmp_path):
    commission(tmp_path, taught)
    with open_bench(StationFolder(tmp_path), Terminal()) as bench:
        dark, lit = bench.expose(None), bench.expose("A")
        part = bench.next_part(["A", "D65"])
    assert dark.pixels.max() < 100 < 2000 < lit.pixels.max()
    assert list(part) == ["A", "D65"] and part["A"].position_mm < part["D65"].position_mm


def test_a_station_in_its_own_process_answers_is_killed_and_drains(cli, taught, tmp_path):
    commission(tmp_path, taught, simulator={"pace": 4})
    folder = StationFolder(tmp_path)
    with running(folder) as process:
        wait_for(lambda: read_status(folder).counts.parts > 3)
        assert "already running" in cli("run", folder.config).refusal
        first, second = live_parts(folder, 2, Terminal())
        assert list(first) == ["D65", "D50", "A"] and first["A"].pixels.shape == (256, 320)
        assert second["A"].position_mm > first["A"].position_mm + 100
        cli("mode", "bypass", "--station", tmp_path)
        wait_for(lambda: read_status(folder).state == "bypass")
        assert cli("status", "--station", tmp_path).out.startswith("bypass: every part passes")
    assert json.loads(cli("status", "--station", tmp_path, "--json").out)["state"] == "stopped"
    with running(folder) as process:
        wait_for(lambda: read_status(folder).counts.parts > 0)
        process.send_signal(signal.SIGTERM)
        assert process.wait(60) == 0
    with RecordReader(folder.records) as reader:
        assert sum("without closing" in gap.reason for gap in reader.gaps()) == 1
        assert reader.events()[-1][1].kind == "stopped"


def test_the_manuals_commands_run(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    demo, status, *_ = manual.follow("simulator.md", cli)
    assert "0 wrongly passed" in demo.out and status.out.startswith("stopped")


@pytest.mark.parametrize(("fault", "passed"), [("encoder-dead", 0), ("gate-stuck", 1)])
def test_a_demo_ends_and_is_scored_when_its_fault_stops_the_belt(cli, tmp_path, fault, passed):
    last = cli("demo", "--fault", fault, "--parts", 40, "-o", tmp_path, "--json").lines[-1]
    assert (last["wrongly_passed"], last["wrongly_recorded"]) == (passed, 0)
    assert last["parts"] < 40 and fault.partition("-")[0] in " ".join(last["said"])
    assert "write gate-stuck" in cli("demo", "--fault", "gate-stuk").refusal
