"""What a station records of its parts, and of gaps in the record itself."""

import json
import secrets
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from edge.checks.verdict import Outcome, Verdict
from edge.core.arrays import Array

Mode = Literal["inspect", "shadow", "bypass"]
Draw = Callable[[], Array]  # Makes a part's picture, on the thread that wants it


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
    checks: str = ""  # Their names, with spaces between
    specification: str | None = None  # As JSON. None in format 1: the bundle's own

    def has_check(self, name: str) -> bool:
        return name in self.checks.split()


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
    judged: Outcome | None = None  # The checks' own outcome, where the line overruled it

    def as_json(self) -> dict[str, Any]:
        """On one level, as `run --json` prints it."""
        job = {**vars(self.job), "specification": json.loads(self.job.specification or "null")}
        own = {key: value for key, value in vars(self).items() if key not in ("job", "verdict")}
        return {**own, **job, **self.verdict.as_json()}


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
