"""What a station logs and records besides its parts."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Event:
    kind: str  # "activated", "rolled_back", "specification", "refused", "fault", "alarm"...
    text: str
    bundle: str | None = None
    position_mm: float | None = None  # None: where the belt is now
