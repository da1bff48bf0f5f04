"""What doctor does on a device: the Jetson's checks, the exercise and the file for help."""

import json
import subprocess
import sys

import pytest

from edge.commissioning import jetson
from edge.core import cores
from edge.simulator.optics import Conditions

MODES = "".join(
    f"< POWER_MODEL ID={number} NAME={name} >\nCPU_ONLINE CORE_0 1\n"
    for number, name in enumerate(["15W", "25W", "MAXN_SUPER", "7W"])
)


def findings(cli, station, *options):
    done = cli("doctor", "--station", station, "--json", *options)
    return {each["check"]: each for each in map(json.loads, done.out.splitlines())}


def test_a_jetson_in_a_weak_power_mode_is_told_the_command(cli, station, tmp_path, monkeypatch):
    files = {
        "etc/nv_tegra_release": "# R36 (release), REVISION: 4.3, GCID: 1, BOARD: generic",
        "etc/nvpmodel.conf": MODES, "var/lib/nvpmodel/status": "pmode:0003 fmode:quiet",
        "present": "0-5\n", "online": "0-3\n", "offline": "4-5\n",
    }  # fmt: skip
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(jetson, "ROOT", tmp_path)
    monkeypatch.setattr(cores, "CPUS", tmp_path)
    found = findings(cli, station)
    assert found["JetPack"]["detail"] == "6 (Jetson Linux 36.4.3)"
    assert found["power mode"]["remedy"] == "sudo nvpmodel -m 2"
    assert "4-5" in found["cores"]["detail"] and {"pycuda", "TensorRT"} <= found.keys()
    (tmp_path / "var/lib/nvpmodel/status").write_text("pmode:0002")
    assert findings(cli, station)["power mode"]["result"] == "ok"


EXERCISED = {
    "reject gate", "gate 1", "gate 2", "gate 3", "D65 wire", "D50 wire", "A wire", "part sensor",
    "exit sensor", "encoder",
}  # fmt: skip


@pytest.mark.parametrize(
    ("faults", "failed"),
    [
        ({}, set()),
        (
            {"gate_stuck": False, "sensor_dead": True, "exit_stuck": True, "encoder_gain": -1.0,
             "conditions": Conditions(miswired={"D50": "A", "A": "D50"})},
            {"reject gate", "part sensor", "exit sensor", "encoder", "D50 wire", "A wire"},
        ),
    ],
)  # fmt: skip
def test_the_exercise_names_each_wrong_wire(cli, station, with_rig, faults, failed):
    with_rig(lambda rig: vars(rig).update(faults))
    found = findings(cli, station, "--exercise")
    assert {name for name in EXERCISED if found[name]["result"] != "ok"} == failed


def test_nothing_is_exercised_unasked(cli, station, monkeypatch):
    assert not EXERCISED & findings(cli, station).keys()
    monkeypatch.setattr("edge.simulator.technician.SimulatedTechnician.agrees", lambda *_: False)
    found = findings(cli, station, "--exercise")
    assert found["exercise"]["result"] == "skipped" and not EXERCISED & found.keys()


def test_the_file_for_help_holds_no_secret_and_survives_a_broken_station(cli, calibrated, tmp_path):
    config, output = calibrated / "station.toml", tmp_path / "help.txt"
    (calibrated / "broker.txt").write_text("hunter2")
    config.write_text(config.read_text().replace("[mqtt]", "[mqtt]\n# was hunter1"))
    subprocess.run(
        [sys.executable, "-m", "shadeline", "pin", "--station", calibrated], input=b"4711\n"
    )
    assert cli("doctor", "--station", calibrated, "-o", output).code == 0
    text, pin = output.read_text(), json.loads((calibrated / "pin.json").read_text())
    assert all(word in text for word in ("Shadeline 0.", "numpy ", "lamp D65", "ticks_per_mm"))
    assert not any(word in text for word in ("hunter", pin["scrypt"], "BEGIN PUBLIC"))
    config.write_text("[belt")
    assert cli("doctor", "--station", calibrated, "-o", output).code == 1
    assert "not valid TOML" in output.read_text()
    assert "no support file" in cli("doctor", "--station", calibrated, "-o", config).refusal
