"""What other threads may ask of the line."""

from dataclasses import dataclass

from edge.records.record import Mode
from edge.station.requests import Request
from edge.station.watch.verification import Verification


@dataclass(frozen=True)
class SetMode:
    mode: Mode


@dataclass(frozen=True)
class SetWarning:
    text: str | None  # What troubles the records


@dataclass(frozen=True)
class SetRequest:
    request: Request | None


@dataclass(frozen=True)
class SetVerification:
    verification: Verification | None


@dataclass(frozen=True)
class SetStop:
    reason: str | None  # Of a stop from before this start. None: a person has resumed the line.


class Leave:
    """The command to drop the permit, grade what is on the belt, and leave the controller."""


Command = SetMode | SetWarning | SetRequest | SetVerification | SetStop | Leave
