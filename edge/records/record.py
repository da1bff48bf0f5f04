"""The three things that a station records: parts, events, and gaps in the record itself."""

import secrets
from dataclasses import dataclass, field
from typing import Literal

from edge.checks.verdict import Outcome, Verdict

Mode = Literal["inspect", "shadow", "bypass"]


@dataclass(frozen=True)
class JobName:
    """What graded a part, and whose goods it was. Empty where there was none."""

    kind: str = ""  # "fabric" or "stone"
    bundle: str | None = None
    calibration: str | None = None
    standard: str | None = None  # A fabric standard measured again on this station
    product: str = ""
    lot: str = ""
    roll: str = ""
    mode: Mode = "inspect"
    continuous: bool = False  # Each record is a length of cloth, not a separate part.
    simulated: bool = False


@dataclass(frozen=True)
class Record:
    """One part, or one length of continuous cloth."""

    boot_id: int  # The controller's
    part: int
    job: JobName
    verdict: Verdict  # With the final outcome and reason
    position_mm: float | None = None  # Of the leading edge
    length_mm: float | None = None
    exposures: tuple[tuple[str, float], ...] = ()  # Lamp and belt position in mm, for each frame
    gate: int | None = None  # What the controller was told; None: nothing was sent
    acknowledgement: str | None = None  # The controller's answer in a word; None: it gave none
    latency_ms: float | None = None  # From the last frame to that answer
    action: str | None = None  # What the gates did: "through", "rejected", "gate 2", "marked"...
    judged: Outcome | None = None  # The model's own outcome, where the station overruled it


@dataclass(frozen=True)
class Event:
    kind: str  # "activated", "rolled_back", "refused", "fault", "alarm", "bypass", "warning"...
    text: str
    bundle: str | None = None
    position_mm: float | None = None


@dataclass(frozen=True)
class Gap:
    """Parts that have no record."""

    reason: str
    parts: int | None = None  # None: how many is not known
    boot_id: int | None = None
    job: JobName = JobName()
    start_s: float | None = None  # Unix time; by default from the last record until now
    end_s: float | None = None
    first_part: int | None = None  # Given where the parts are consecutive
    from_mm: float | None = None
    to_mm: float | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(8))


@dataclass(frozen=True)
class Mark:
    """The last part that has a record or is counted in a gap."""

    boot_id: int
    part: int
    position_mm: float | None
