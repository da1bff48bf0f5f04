"""The real mpremote, against the real MicroPython's prompt on a pseudo-terminal."""

import os
import shutil
import subprocess
import threading
import tty
from contextlib import closing
from pathlib import Path

import pytest
import serial

from firmware_bridge import loading
from firmware_bridge.controller import messages

MICROPYTHON = shutil.which("micropython") or shutil.which(
    Path(__file__).parents[2] / ".tools/micropython/bin/micropython"
)
STUBS = Path(__file__).with_name("pico_stubs")


class Board:
    """The interpreter sits on one side of a pair of terminals, and the host on the other."""

    def __init__(self, folder):
        self.flash, self.port = folder / "flash", folder / "port"
        self.flash.mkdir()
        self._usb, self._host = os.openpty()
        tty.setraw(self._host)
        self.port.symlink_to(os.ttyname(self._host))
        self._inner, self._console = os.openpty()
        tty.setraw(self._console)
        relay = ["socat", f"fd:{self._usb}", f"fd:{self._inner}"]
        self._relay = subprocess.Popen(relay, pass_fds=(self._usb, self._inner))
        self._powered, self._switch = True, threading.Lock()
        self._thread = threading.Thread(target=self._keep_booting)
        self._thread.start()

    def _keep_booting(self):
        while True:
            with self._switch:
                if not self._powered:
                    return
                self._process = subprocess.Popen(
                    [MICROPYTHON, "-i", STUBS / "boot.py"],
                    env={"FLASH": str(self.flash)},
                    **dict.fromkeys(("stdin", "stdout", "stderr"), self._console),
                )
            self._process.wait()

    def close(self):
        with self._switch:
            self._powered = False
            self._process.kill()
        self._thread.join()
        self._relay.terminate()
        self._relay.wait()
        for end in (self._usb, self._host, self._inner, self._console):
            os.close(end)


@pytest.fixture
def board(needs, tmp_path):
    needs(MICROPYTHON and shutil.which("socat"), "MicroPython and socat")
    with closing(Board(tmp_path)) as made:
        yield made


@pytest.mark.realtime
def test_a_fresh_board_is_loaded_and_a_running_one_is_loaded_again(board, cli):
    installed = board.flash / "lib/firmware_bridge/controller"
    assert cli("firmware", "--port", board.port, "--json").lines[0]["protocol"] == messages.VERSION
    (installed / "retired.py").touch()
    (installed / "tracker.py").write_text((installed / "tracker.py").read_text() + "# older\n")

    again = cli("firmware", "--port", board.port)
    assert (again.code, "stepped aside" in again.err) == (0, True)
    found = {
        file.name: file.read_bytes() for file in (*installed.iterdir(), board.flash / "main.py")
    }
    assert found == {file.name: file.read_bytes() for file in loading.SOURCE.glob("*.py")}


def test_firmware_that_the_board_cannot_import_is_never_armed(board, cli, tmp_path, monkeypatch):
    source = shutil.copytree(loading.SOURCE, tmp_path / "source")
    (source / "tracker.py").write_text("import pathlib\n")
    monkeypatch.setattr(loading, "SOURCE", source)
    assert "no module named 'pathlib'" in cli("firmware", "--port", board.port).refusal
    assert not (board.flash / "main.py").exists()


def test_a_port_that_the_station_holds_is_left_alone(board, cli):
    with serial.Serial(str(board.port), exclusive=True):
        assert "stop the station" in cli("firmware", "--port", board.port).refusal


def test_an_absent_port(cli, tmp_path):
    assert "is absent" in cli("firmware", "--port", tmp_path / "none").refusal
