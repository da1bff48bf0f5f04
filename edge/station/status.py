"""What a running station says of itself, and how another process reads it."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Literal

from pydantic import TypeAdapter, ValidationError

from edge.core.errors import InputError
from edge.core.folder import StationFolder

State = Literal["starting", "running", "warning", "fault", "bypass", "shadow", "stopped"]

FORMAT_VERSION = 1
STALE_S = 5.0
LOCK_TRIES = 10


@dataclass(frozen=True)
class Counts:
    """Since the station started."""

    passed: int = 0
    rejected: int = 0
    review: int = 0
    uninspected: int = 0
    unrecorded: int = 0  # Sensed while the station could not know of them; counted in gaps

    @property
    def parts(self) -> int:
        return self.passed + self.rejected + self.review + self.uninspected


@dataclass(frozen=True)
class Status:
    state: State
    reason: str = ""  # Why it is not simply running
    name: str = ""
    mode: str = "inspect"
    simulated: bool = False
    active: str | None = None  # The id of the bundle that entering parts get
    calibration: str | None = None
    product: str = ""
    lot: str = ""
    roll: str = ""
    runner: str = ""
    counts: Counts = Counts()
    last_part: int | None = None
    last_outcome: str | None = None
    position_mm: float = 0.0
    speed_mm_s: float = 0.0
    drift: dict[str, float] = field(default_factory=dict)  # By lamp, as a share
    warnings: tuple[str, ...] = ()
    queued: int = 0  # Parts waiting for inspection
    latency_ms: float | None = None  # The last part's last frame to its acknowledgement
    uptime_s: float = 0.0
    format_version: int = FORMAT_VERSION


_STAMPED = TypeAdapter(tuple[float, Status])


@contextmanager
def holding(folder: StationFolder) -> Iterator[None]:
    """One process at a time has a station's devices. The lock ends with it, however it ends."""
    folder.live.mkdir(exist_ok=True)
    descriptor = os.open(folder.lock, os.O_RDONLY | os.O_CREAT, 0o664)
    try:
        for _ in range(LOCK_TRIES):  # A reader of the status holds it for an instant.
            if _locked(descriptor, fcntl.LOCK_EX):
                break
            time.sleep(0.05)
        else:
            raise InputError(f"the station in {folder.root} is already running; stop it first")
        folder.status.unlink(missing_ok=True)
        yield
    finally:
        os.close(descriptor)


def is_running(folder: StationFolder) -> bool:
    if not folder.lock.exists():
        return False
    with folder.lock.open("rb") as file:
        return not _locked(file.fileno(), fcntl.LOCK_SH)


def _locked(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def write_status(folder: StationFolder, status: Status) -> None:
    """Not synced: it means nothing after a power cut."""
    scratch = folder.status.with_suffix(".tmp")
    scratch.write_bytes(_STAMPED.dump_json((time.monotonic(), status)))
    scratch.replace(folder.status)


def read_status(folder: StationFolder) -> Status:
    """A dead station reads as stopped and a frozen one as at fault, whatever they last wrote."""
    if not is_running(folder):
        return Status("stopped")
    try:
        written_s, status = _STAMPED.validate_json(folder.status.read_bytes())
    except FileNotFoundError:
        return Status("starting")
    except ValidationError:
        status = None
    if status is None or status.format_version > FORMAT_VERSION:
        raise InputError(f"{folder.status} has another format; upgrade Shadeline")
    if time.monotonic() - written_s > STALE_S:
        return replace(status, state="fault", reason="the station has stopped reporting")
    return status
