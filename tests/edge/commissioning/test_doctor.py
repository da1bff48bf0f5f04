import json
import shutil

import pytest

from edge.app.config import StationConfig
from edge.calibration.scene import Scene
from edge.commissioning.belt_speed import speed_limits
from edge.core.folder import StationFolder
from edge.simulator.optics import Conditions
from edge.station.liveness import StatusFile, holding
from edge.station.status import Status


def examine(cli, station):
    """The findings by check, and the failed ones, each of which must have a remedy."""
    result = cli("doctor", "--station", station, "--json")
    findings = [json.loads(line) for line in result.out.splitlines()]
    failed = {each["check"]: each for each in findings if each["result"] == "failed"}
    assert all(each["remedy"] for each in failed.values())
    assert result.code == bool(failed), result.err
    return {each["check"]: each for each in findings}, failed


def test_a_sound_station_passes_and_gets_a_top_speed(cli, calibrated):
    findings, failed = examine(cli, calibrated)
    assert not failed
    for check in ("camera", "settings", "link", "lamp D65", "lamp A", "runner", "calibration"):
        assert findings[check]["result"] == "ok"
    assert 0 < findings["belt speed"]["top_speed_mm_s"] <= 640
    assert (calibrated / "live" / "view.png").is_file()


@pytest.mark.parametrize(
    ("conditions", "check", "words"),
    [
        (Conditions(dead=frozenset({"D50"})), "lamp D50", "no brighter"),
        (Conditions(miswired={"D50": "A", "A": "D50"}), "lamp order", "no warmer"),
        (Conditions(drift=-0.17), "lamp D65", "drifted"),
        (Conditions(drift=0.9), "lamp A", "clips"),
        (Conditions(dirt=0.2), "lamp A", "dirty"),
    ],
)
def test_lamp_faults_are_named(cli, calibrated, with_rig, conditions, check, words):
    with_rig(lambda rig: setattr(rig, "conditions", conditions))
    assert words in examine(cli, calibrated)[1][check]["detail"]


def test_a_calibration_made_with_other_camera_settings_is_refused(cli, calibrated, with_rig):
    with_rig(lambda rig: setattr(rig.camera, "locked", {**rig.camera.locked, "Gamma": 0.7}))
    assert "Gamma" in examine(cli, calibrated)[1]["settings"]["detail"]
    assert "other camera settings" in cli("repeatability", "--station", calibrated).refusal


def test_one_run_names_every_failure(cli, calibrated, configure, monkeypatch, tmp_path):
    configure(devices="real")
    configure("camera", driver="v4l2", device=str(tmp_path / "no camera"))
    configure("controller", port=str(tmp_path / "no controller"))
    configure("models", runner="cuda")
    monkeypatch.setattr("edge.imaging.imager.find_gpu", lambda: None)
    monkeypatch.setattr("edge.commissioning.bench.CONNECT_S", 0.1)
    nearly_full = shutil.disk_usage(tmp_path)._replace(free=10**8)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: nearly_full)
    shutil.rmtree(calibrated / "trusted")
    (calibrated / "calibration" / "arrays.npz").write_bytes(b"cut short")
    findings, failed = examine(cli, calibrated)
    assert set(failed) == {"disk", "keys", "calibration", "runner", "camera", "link"}
    assert findings["belt speed"]["result"] == "skipped"


def test_a_running_station_keeps_its_devices(cli, station):
    folder = StationFolder(station)
    with holding(folder.line_lock):
        StatusFile(folder).write(Status("fault", "lamp A is dark; check its wiring"))
        findings, failed = examine(cli, station)
    assert failed["line"]["remedy"] == "check its wiring"
    assert findings["devices"]["result"] == "skipped"


@pytest.mark.parametrize(
    ("changes", "inspect_s", "mm_s", "cause"),
    [
        ({}, 0.005, 0.7 * (160 - 110) / 0.05, "under every lamp"),
        ({}, 0.3, 140 / 0.6, "keep up"),
        ({"camera": {"exposure_us": 10_000}}, 0.005, 2 / 0.01, "blur"),
        ({"belt": {"gate_delay_ms": 200}}, 0.005, 30 / 0.2, "gate must move"),
        ({"belt": {"reject_mm": 400}}, 0.1, 80 / (0.075 + 0.204 + 0.01), "reach the gate"),
    ],
)
def test_the_slowest_limit_sets_the_top_speed(changes, inspect_s, mm_s, cause):
    belt = {"max_part_mm": 110, **changes.get("belt", {})}
    config = StationConfig(devices="real", **changes | {"belt": belt})
    limit = speed_limits(config, 25, 3, inspect_s, 0.002, 160)[0]
    assert limit.mm_s == pytest.approx(mm_s)
    assert cause in limit.cause


def test_the_views_length_follows_the_direction_of_travel():
    scene = Scene(view=(0.25, 0, 0.75, 1), mm_per_px=0.5, travel="left")
    assert scene.view_length_mm((100, 400)) == 100
    assert scene.model_copy(update={"travel": "up"}).view_length_mm((100, 400)) == 50
