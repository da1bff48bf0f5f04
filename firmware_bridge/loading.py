"""Loading the firmware onto a Pico that has MicroPython, with mpremote."""

import hashlib
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

from firmware_bridge.controller import messages as wire
from firmware_bridge.controller.framing import Decoder, encode
from firmware_bridge.link import enter_service
from firmware_bridge.port import Port

SOURCE = Path(__file__).with_name("controller")
PACKAGE = "/lib/firmware_bridge"
MPREMOTE_S = 120
RESET_S = 1.0  # Until it has left the bus
RETURN_S = 15.0
MICROPYTHON = (1, 25, 0)  # The oldest whose behaviour on an RP2040 is known

# main.py goes first and comes back last: a load that is cut short leaves every output off.
CLEAR = f"""
import os, sys
assert sys.implementation.version[:3] >= {MICROPYTHON}, "its MicroPython is too old"
def remove(path):
    if os.stat(path)[0] & 0x4000:
        for name in os.listdir(path):
            remove(path + "/" + name)
        os.rmdir(path)
    else:
        os.remove(path)
for path, action in (("/main.py", remove), ("{PACKAGE}", remove), ("/lib", os.mkdir)):
    try:
        action(path)
    except OSError:
        pass
os.mkdir("{PACKAGE}")
os.mkdir("{PACKAGE}/controller")
open("{PACKAGE}/__init__.py", "w").close()
for name in list(sys.modules):
    if name.startswith("firmware_bridge"):
        del sys.modules[name]
"""
CHECK_AND_ARM = """
import binascii, hashlib, os
for path, digest in {digests!r}.items():
    with open(path, "rb") as file:
        found = binascii.hexlify(hashlib.sha256(file.read()).digest())
    assert found == digest, path + " is damaged"
import firmware_bridge.controller.firmware, firmware_bridge.controller.pico
os.rename("{package}/controller/main.py", "/main.py")
"""


class LoadError(OSError):
    """One line: the cause and the remedy."""


def load_firmware(port: str, progress: Callable[[str], None]) -> int:
    """Replace whatever the board runs. Returns the protocol version that it then answers with."""
    _check_free(port)
    if enter_service(port):
        progress("The running firmware has switched its outputs off and stepped aside.")
        time.sleep(RESET_S)
        _wait_for(port)
    files = sorted(SOURCE.glob("*.py"))
    digests = {
        f"{PACKAGE}/controller/{file.name}": hashlib.sha256(file.read_bytes()).hexdigest().encode()
        for file in files
    }
    progress(f"Copying {len(files)} files.")
    _mpremote(
        port,
        ["exec", CLEAR],
        ["cp", *(file.name for file in files), f":{PACKAGE}/controller"],
        ["exec", CHECK_AND_ARM.format(digests=digests, package=PACKAGE)],
        ["reset"],
    )
    time.sleep(RESET_S)
    return _running_version(port)


def _check_free(port: str) -> None:
    if not Path(port).exists():
        raise LoadError(
            f"{port} is absent; plug in a Pico that has MicroPython, or name its port with --port"
        )
    probe = Port(port)
    probe.read(time.monotonic_ns())
    probe.close()
    if probe.problem:
        raise LoadError(
            f"{port} cannot be opened ({probe.problem}); "
            "stop the station (sudo systemctl stop shadeline), and be in the group dialout"
        )


def _wait_for(port: str) -> None:
    deadline_s = time.monotonic() + RETURN_S
    while not Path(port).exists() and time.monotonic() < deadline_s:
        time.sleep(0.1)
    time.sleep(RESET_S)  # Its old main.py is still on the way to the prompt.
    _check_free(port)


def _mpremote(port: str, *commands: list[str]) -> None:
    chain = [word for command in commands for word in ("+", *command)]
    # Unbuffered, or its own progress lines would come after the board's error.
    mpremote = [sys.executable, "-u", "-m", "mpremote"]
    try:
        done = subprocess.run(
            [*mpremote, "connect", f"port:{port}", "resume", *chain],
            cwd=SOURCE,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=MPREMOTE_S,
        )
    except subprocess.TimeoutExpired:
        raise LoadError(f"the board on {port} does not answer; replug it and try again") from None
    if done.returncode:
        cause = (done.stderr.strip() or done.stdout.strip()).rpartition("\n")[2]
        raise LoadError(
            f"mpremote could not load the board on {port} ({cause}); "
            "check that it is a Pico with MicroPython 1.25.0 or later, replug it and try again"
        )


def _running_version(path: str) -> int:
    port, decoder = Port(path), Decoder()
    deadline_s = time.monotonic() + RETURN_S
    try:
        while time.monotonic() < deadline_s:
            for kind, _, _, fields in decoder.feed(port.read(time.monotonic_ns())):
                if kind == wire.STATUS:
                    return fields[0]
            port.write(encode(wire.HEARTBEAT, 0, 0, 0, 0, wire.STARTING, wire.HOLDING))
            time.sleep(0.1)
    finally:
        port.close()
    raise LoadError(f"the firmware was copied but does not answer on {path}; replug the board")
