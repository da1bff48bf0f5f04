"""When the belt may run. Nothing else chooses the controller's mode, which holds the permit."""

from collections.abc import Callable
from typing import Literal

from edge.core.errors import InputError
from edge.records.record import Mode
from edge.station.status import Status
from firmware_bridge.controller import messages as wire

START_BELT = "This starts the belt. Is everyone clear of it?"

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


def get_consent(permits_belt: Callable[[], bool]) -> None:
    """Every command calls this before it starts a belt that stands."""
    if not permits_belt():
        raise InputError(
            "this would start the belt; stand clear and answer y, or give --start-belt"
        )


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
