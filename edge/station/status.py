"""What the line says of itself."""

import time
from dataclasses import dataclass, field
from typing import Literal

from edge.checks.verdict import Outcome

State = Literal["starting", "running", "warning", "fault", "bypass", "shadow", "stopped"]

BELT_STOPPED = "the belt was stopped"  # Stored events begin so, and are found by it.


@dataclass(frozen=True)
class Counts:
    """Parts since the station started."""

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
    """The line at one step. Read it through `liveness.as_seen`, since the line may have hung."""

    state: State
    reason: str = ""  # Why it is not simply running
    name: str = ""
    mode: str = "inspect"
    simulated: bool = False
    active: str | None = None  # The id of the bundle that entering parts get
    calibration: str | None = None
    product: str = ""
    customer: str = ""
    lot: str = ""
    roll: str = ""
    runner: str = ""
    counts: Counts = Counts()
    last_part: int | None = None
    last_outcome: Outcome | None = None
    last_code: str | None = None
    last_shade: tuple[float, ...] | None = None  # dL*, dC*, dH* and the score
    permit: bool = False  # The controller lets the belt run.
    stop: str | None = None  # Why the belt stands until a person resumes it
    position_mm: float = 0.0
    speed_mm_s: float = 0.0
    drift: dict[str, float] = field(default_factory=dict)  # By lamp, as a share
    light_error_de00: float = 0.0  # What the references say that the running shade may be off by
    warnings: tuple[str, ...] = ()
    queued: int = 0  # Parts waiting for inspection
    latency_ms: float | None = None  # The last part's last frame to its acknowledgement
    uptime_s: float = 0.0
    stepped_s: float | None = None  # time.monotonic() at that step; None before the first
    progress_s: float = 0.0  # The same, for the stage that has been still the longest
    made_s: float = field(default_factory=time.monotonic, compare=False)
    format_version: int = 1
