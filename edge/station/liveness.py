"""Whether the line is alive. Every output, and every other process, asks here."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from pydantic import TypeAdapter

from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.locks import is_locked, locked
from edge.core.slots import SlotFile
from edge.station.status import Status

HUNG_S = 2.0
RELAYED_S = 3.0  # More for a reader in another process, whose copy comes a little late
START_S = 900.0  # Compiling an engine takes minutes.
HUNG = "the line has hung, so the controller rejects every part; restart the station"
HUNG_STARTING = "it has hung while starting; restart the station"
_LOCK_TRIES = 10
_STATUS = TypeAdapter(Status)


def is_hung(stepped_s: float | None, slack_s: float = 0.0) -> bool:
    return stepped_s is not None and time.monotonic() - stepped_s > HUNG_S + slack_s


def as_seen(status: Status, slack_s: float = 0.0) -> Status:
    """A line that no longer steps is at fault, whatever it last said."""
    if is_hung(status.stepped_s, slack_s):
        return replace(status, state="fault", reason=HUNG, permit=False)
    if status.state == "starting" and time.monotonic() - status.made_s > START_S:
        return replace(status, state="fault", reason=HUNG_STARTING)
    return status


@contextmanager
def holding(lock: Path) -> Iterator[None]:
    """One process at a time has a station's devices, and one runs its line."""
    lock.parent.mkdir(exist_ok=True)
    with ExitStack() as stack:
        for _ in range(_LOCK_TRIES):  # A reader of the status holds it for an instant.
            try:
                stack.enter_context(locked(lock, wait=False))
                break
            except BlockingIOError:
                time.sleep(0.05)
        else:
            raise InputError(f"the station in {lock.parents[1]} is already running; stop it first")
        yield


def is_running(folder: StationFolder) -> bool:
    return is_locked(folder.line_lock)


class StatusFile:
    """Where the running line leaves its status. It takes a write on a full disk too."""

    def __init__(self, folder: StationFolder) -> None:
        self._file = SlotFile(folder.status)
        self._file.read()
        self._written: object = None

    def write(self, status: Status) -> None:
        """Once a second, or at a change: flash memory wears out."""
        names = status.active, status.lot, status.roll
        summary = int(time.monotonic()), status.state, status.permit, names
        if summary != self._written:
            with suppress(OSError):
                self._file.write(_STATUS.dump_json(status), synced=False)
                self._written = summary


def read_status(folder: StationFolder) -> Status:
    return read_status_and_crash(folder)[0]


def read_status_and_crash(folder: StationFolder) -> tuple[Status, float | None]:
    """With the time of its last sign of life, if it ended without saying so."""
    running, data = is_running(folder), SlotFile(folder.status).read()
    if data is None:
        return Status("starting" if running else "stopped"), None
    last = _STATUS.validate_json(data)
    if running:
        return as_seen(last, RELAYED_S), None
    if last.state == "stopped":
        return Status("stopped", last.reason), None
    crash_s = folder.status.stat().st_mtime
    when = datetime.fromtimestamp(crash_s).isoformat(" ", "seconds")
    was = f"{last.state}: {last.reason}".removesuffix(": ")
    return Status(
        "stopped", f"it crashed, was killed or lost power at {when}; it was {was}"
    ), crash_s
