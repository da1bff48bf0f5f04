"""When the belt may run. Nothing else chooses the controller's mode, which holds the permit."""

from collections.abc import Callable
from typing import Literal

from edge.core.documents import Document, parse
from edge.core.durable import replace_file
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.records.record import Mode
from edge.station.status import Status
from firmware_bridge.controller import messages as wire

START_BELT = "This starts the belt. Is everyone clear of it?"
NOT_AGREED = "this would start the belt; stand clear and answer y, or give --start-belt"

Phase = Literal["working", "draining", "leaving"]


def controller_mode(
    grading: bool, consent: bool, mode: Mode = "inspect", phase: Phase = "working"
) -> int:
    """`consent`: a person has just agreed to the belt's running, though nothing is graded."""
    if phase == "leaving":
        return wire.LEAVING
    if mode != "inspect":
        return wire.LETTING_THROUGH
    return wire.ACTING if phase == "working" and (grading or consent) else wire.HOLDING


class Stop(Document):
    """A station's stop.json: its belt stands until a person resumes it, also after a restart."""

    reason: str


def read_stop(station: StationFolder) -> str | None:
    if not station.stop.exists():
        return None
    return parse(station.stop.read_bytes(), Stop, station.stop, "run shadeline resume").reason


def write_stop(station: StationFolder, reason: str) -> None:
    replace_file(station.stop, Stop(reason=reason).model_dump_json().encode())


def resume(station: StationFolder, permits_belt: Callable[[], bool]) -> None:
    if not station.stop.exists():
        raise InputError("nothing waits to be resumed; see shadeline status")
    get_consent(permits_belt)
    station.stop.unlink()


def get_consent(permits_belt: Callable[[], bool]) -> None:
    """Every command calls this before it starts a belt that stands."""
    if not permits_belt():
        raise InputError(NOT_AGREED)


def consent_for_frames(status: Status, permits_belt: Callable[[], bool]) -> bool:
    """For parts from a running station. Only one that merely lacks a job may move its belt."""
    if status.permit or status.state != "fault":
        return False
    if status.active is not None:
        raise InputError(f"the station is at fault, so its belt stands: {status.reason}")
    get_consent(permits_belt)
    return True


def check_mode_change(status: Status, mode: Mode, permits_belt: Callable[[], bool]) -> None:
    """Shadow and bypass give the permit whatever is wrong."""
    if mode != "inspect" and not status.permit and status.state not in ("stopped", "starting"):
        get_consent(permits_belt)
