"""What a part is inspected with, and from which belt position."""

import math
import threading
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from edge.checks.check import Inspector

if TYPE_CHECKING:
    from edge.calibration.model import Calibration

AT_ONCE = -math.inf


@dataclass(frozen=True, eq=False)
class Job:
    """Its inspector stays open for as long as anything holds the job."""

    inspector: Inspector
    bundle_id: str
    calibration: "Calibration | None"
    standard_id: str | None  # Set where the fabric standard was measured again on this station
    product: str
    lot: str
    roll: str
    lease: object = None  # Shared by the jobs that share the inspector; it closes when this dies.

    @property
    def calibration_id(self) -> str | None:
        return self.calibration.id if self.calibration else None


@dataclass(frozen=True)
class JobEvent:
    kind: Literal["activated", "rolled_back", "refused", "warning"]
    text: str
    bundle_id: str | None = None
    position_mm: float | None = None


@dataclass(frozen=True)
class _Turn:
    from_mm: float
    job: Job | None
    problem: str | None = None


class Schedule:
    """The present job, and those that wait for a belt position. Shared between threads."""

    def __init__(self) -> None:
        self._turns = [_Turn(AT_ONCE, None, "the model is still loading")]
        self._lock = threading.Lock()

    @property
    def last_from_mm(self) -> float:
        return self._turns[-1].from_mm

    @property
    def problem(self) -> str | None:
        return self._turns[0].problem

    def job_at(self, position_mm: float) -> Job | None:
        """A job that has begun stays, even if the belt then runs backwards."""
        with self._lock:
            while len(self._turns) > 1 and self._turns[1].from_mm <= position_mm:
                self._turns = [replace(self._turns[1], from_mm=AT_ONCE), *self._turns[2:]]
            return self._turns[0].job

    def begin(self, from_mm: float, job: Job | None, problem: str | None = None) -> None:
        """Overrule whatever was to begin at or after this position."""
        with self._lock:
            earlier = [turn for turn in self._turns if turn.from_mm < from_mm]
            self._turns = [*earlier, _Turn(from_mm, job, problem)]

    def renew(self, job: Job | None, problem: str | None = None) -> None:
        """Change the model now, but leave each change of lot, roll or product at its position."""
        with self._lock:
            *earlier, last = self._turns
            renewed = [replace(turn, job=_renewed(turn.job, job)) for turn in earlier]
            self._turns = [*renewed, _Turn(last.from_mm, job, problem)]


def _renewed(old: Job | None, new: Job | None) -> Job | None:
    if old is None or new is None or old.product != new.product:
        return old
    return replace(new, lot=old.lot, roll=old.roll)
