"""What the station says of itself when it hangs, stops the belt, fills its disk or crashes."""

import json
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from edge.products.install import install
from edge.station.liveness import read_status
from tests.edge.products.making import make_bundle, make_station
from tests.edge.products.running import recorded, running, wait_for
from tests.edge.web.line import until
from tests.systemd.test_service import HANGING

CONFIG = """devices = "simulator"
page.enabled = false
lamps.warm_up_s = 0
simulator.clock = "real"
"""


def flashed(root):
    station = make_station(root / "station")
    install(station, make_bundle(root, "blue")[0])
    station.config.write_text(CONFIG)
    return station


@contextmanager
def process(*command, **options):
    with subprocess.Popen(command, **options) as started:
        try:
            yield started
        finally:
            started.kill()


@pytest.mark.realtime
def test_a_hung_line_is_a_fault_for_the_plc_and_status_and_a_kill_is_told(needs, cli, tmp_path):
    needs(shutil.which("socat") and shutil.which("mbpoll"), "socat and mbpoll")
    station = flashed(tmp_path)
    station.config.write_text(CONFIG + 'plc = { port = "bus", parity = "none" }')

    def plc():
        poll = ["mbpoll", "-m", "rtu", "-P", "none", "-0", "-1", "-t", "3", "-r", "0", "-c", "2"]
        out = subprocess.run([*poll, tmp_path / "plc"], capture_output=True, text=True).stdout
        return [int(value) for value in re.findall(r"^\[\d+\]:\s+(\d+)", out, re.M)]

    def status():
        return cli("status", "--station", station.root, "--json").lines[0]

    with (
        process("socat", "pty,raw,echo=0,link=bus", "pty,raw,echo=0,link=plc", cwd=tmp_path),
        process(sys.executable, "-c", HANGING, "run", station.config, cwd=tmp_path),
    ):
        until(lambda: plc()[:1] == [2] and status()["state"] == "running")
        (tmp_path / "Line").touch()
        time.sleep(2.6)
        before = plc()
        time.sleep(0.6)
        assert plc() == before and before[0] == 4
        assert status()["state"] == "fault" and "hung" in status()["reason"]
        (tmp_path / "Line").unlink()
        until(lambda: plc()[:1] == [2])
    assert status()["state"] == "stopped" and "crashed" in status()["reason"]
    assert any("hung" in event.text for event in recorded(station)[1])


def test_a_stop_an_error_and_a_kill_each_read_as_what_they_were(
    plant_with, taught, cli, tmp_path, monkeypatch
):
    with plant_with(taught.mixed(9)) as plant:
        plant.run_to(1500)
        plant.station.housekeep()
        plant.kill_host()
        assert re.search("crashed.* it was running", read_status(plant.folder).reason)
        plant.start_host()
    assert read_status(plant.folder).reason == ""
    monkeypatch.setattr("edge.station.line.Line.step", lambda self: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        cli("run", plant.folder.config)
    assert cli("status", "--station", plant.folder.root).out.startswith(
        "stopped: it ended with an error: division by zero"
    )


def test_a_belt_that_was_stopped_for_bad_cloth_says_so_until_it_moves(plant_with, taught):
    good, bad = (taught.piece(de00, length_mm=100, width_mm=130) for de00 in (0, 5))
    belt = {"cloth_length_mm": 100, "cloth_output": "stop", "gate_max_on_ms": 1000}
    with plant_with([good] * 14 + [bad] * 2 + [good] * 30, belt=belt) as plant:
        plant.rig.obeys_permit = False  # Until the lengths at the start have gone by
        plant.run_to(2000)
        plant.rig.obeys_permit = True
        plant.wait(lambda: "off" in plant.status.reason and "stopped" in plant.status.reason)
        plant.rig.belt.set_speed_mm_s = 0  # The drive latches the stop.
        plant.run_for(10)
        assert plant.rig.board.permit and plant.status.state == "warning"
        assert "the belt was stopped for length" in plant.status.reason
        plant.rig.belt.set_speed_mm_s = 400
        plant.wait(lambda: plant.status.state == "running")
    assert any("past the tolerance" in e.text for e in plant.events if e.kind == "belt_stopped")


def run_on_a_full_disk(disk):
    station = flashed(disk)
    with running(station) as line:
        wait_for(station, line, lambda status: status.counts.parts)
        with suppress(OSError), (disk / "filler").open("ab", buffering=0) as filler:
            while filler.write(bytes(4096)):
                pass
        before = read_status(station).counts.parts
        time.sleep(7)
        status = read_status(station)
        (disk / "filler").unlink()
    return {"state": status.state, "reason": status.reason, "more": status.counts.parts - before}


@pytest.mark.realtime
def test_on_a_full_disk_status_still_follows_the_line(tmp_path, needs):
    script = 'mount -t tmpfs -o size=96m none "$0" && exec "$@"'
    unshare = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, tmp_path]
    needs(subprocess.run([*unshare, "true"]).returncode == 0, "a mount namespace")
    command = [sys.executable, "-m", "tests.edge.app.test_liveness", tmp_path]
    done = subprocess.run([*unshare, *command], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout)
    assert found["state"] == "warning" and "disk" in found["reason"] and found["more"] > 10


if __name__ == "__main__":
    print(json.dumps(run_on_a_full_disk(Path(sys.argv[1]))))
