"""A real `shadeline run`, with this test in systemd's place at the notification socket."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from edge.core.folder import StationFolder
from edge.files.images import write_image
from tests.edge.products.making import BLUE, cloth
from tests.edge.products.running import recorded

pytestmark = pytest.mark.realtime

NO_DEVICES = """devices = "real"
[camera]
driver = "v4l2"
device = "no-camera"
[controller]
port = "no-controller"
"""
# The command, with stages that hang while a file of their name exists.
HANGING = """
import os, time
from edge.products.watcher import JobWatcher
from edge.station.capture import Capture
from edge.station.inspection import Inspection
from edge.station.line import Line
from shadeline.cli import main

def hanging(stage, name):
    work = getattr(stage, name)
    def hang_or_work(*arguments):
        while os.path.exists(stage.__name__):
            time.sleep(0.02)
        return work(*arguments)
    setattr(stage, name, hang_or_work)

hanging(JobWatcher, "begin")
for stage in (Capture, Inspection, Line):
    hanging(stage, "step")
main()
"""


class Systemd:
    def __init__(self, listener, process):
        self._listener, self.process = listener, process

    def wait_for(self, beginning):
        """All that was said, up to the first message that begins so."""
        self._listener.settimeout(60)
        said, deadline_s = [""], time.monotonic() + 60
        while not said[-1].startswith(beginning):
            assert time.monotonic() < deadline_s, said[-20:]
            said.append(self._listener.recv(4096).decode())
        return said[1:]

    def listen(self, seconds):
        said, deadline_s = [], time.monotonic() + seconds
        while (left_s := deadline_s - time.monotonic()) > 0:
            self._listener.settimeout(left_s)
            try:
                said.append(self._listener.recv(4096).decode())
            except TimeoutError:
                break
        return said

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        self.wait_for("STOPPING=1")
        out, _ = self.process.communicate(timeout=60)
        assert self.process.returncode == 0
        return [json.loads(line) for line in out.splitlines()]


@contextmanager
def service(folder, config, program=("-m", "shadeline")):
    (folder / "station.toml").write_text(config + "[page]\nenabled = false\n")
    name = f"@shadeline-service-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(name.replace("@", "\0"))
        process = subprocess.Popen(
            [sys.executable, *program, "run", "station.toml", "--json"],
            cwd=folder,
            env={**os.environ, "NOTIFY_SOCKET": name, "WATCHDOG_USEC": "400000"},
            stdout=subprocess.PIPE,
            bufsize=0,
        )
        try:
            yield Systemd(listener, process)
        finally:
            process.kill()
            process.communicate()


def test_a_slow_start_is_extended_and_any_hung_stage_starves_the_watchdog(tmp_path):
    (tmp_path / "JobWatcher").touch()
    with service(tmp_path, NO_DEVICES, ("-c", HANGING)) as systemd:
        compiling = systemd.wait_for("EXTEND_TIMEOUT_USEC=") + systemd.wait_for("EXTEND_TIMEOUT")
        assert "READY=1" not in compiling
        (tmp_path / "JobWatcher").unlink()
        systemd.wait_for("READY=1")
        # Absent devices are a fault to wait out; a restart would not bring them back.
        assert "no-controller cannot be opened" in systemd.wait_for("STATUS=fault")[-1]
        for stage in ("Capture", "Inspection", "Line"):
            systemd.wait_for("WATCHDOG=1")
            (tmp_path / stage).touch()
            systemd.listen(0.7)
            assert "WATCHDOG=1" not in systemd.listen(0.8), stage
            (tmp_path / stage).unlink()
        systemd.wait_for("WATCHDOG=1")
        systemd.stop()


def test_sigterm_drains_the_belt_and_leaves_no_gap(tmp_path, cli):
    station = StationFolder(tmp_path / "station")
    write_image(tmp_path / "blue.png", cloth(BLUE))
    for command in (
        ("init", station.root),
        ("train", "fabric", tmp_path / "blue.png", "-o", tmp_path / "model"),
        ("export", tmp_path / "model", "-o", tmp_path / "bundle"),
        ("flash", tmp_path / "bundle", "--station", station.root),
    ):
        assert cli(*command).code == 0
    config = 'devices = "simulator"\n[lamps]\nwarm_up_s = 0\n[simulator]\nclock = "real"\n'
    with service(station.root, config) as systemd:
        systemd.wait_for("STATUS=running")
        first = json.loads(systemd.process.stdout.readline())
        *parts, counts = first, *systemd.stop()
    stored, events, gaps = recorded(station)
    assert (len(stored), gaps, events[-1].kind) == (counts["parts"], [], "stopped")
    assert [part["part"] for part in parts] == list(range(counts["parts"]))
    assert "unknown" not in {part["action"] for part in parts}
    assert len(parts) > 1, "some were still on the belt"
