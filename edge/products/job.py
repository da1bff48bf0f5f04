"""What a part is inspected with, and from which belt position."""

import math
import threading
from dataclasses import dataclass

from edge.checks.specification import Specification
from edge.inspector import Inspector
from edge.products.loading import Loaded


@dataclass(frozen=True, eq=False)
class Job:
    """A product, lot and roll. Its inspector stays open for as long as anything holds the job."""

    loaded: Loaded
    bundle_id: str
    specification: Specification
    product: str
    lot: str
    roll: str
    run: int

    @property
    def inspector(self) -> Inspector:
        return self.loaded.inspector


@dataclass(frozen=True)
class Turn:
    """An order's place in the schedule."""

    number: int
    job: Job | None
    problem: str | None = None  # Why there is no job
    from_mm: float = math.inf


class Schedule:
    """The present job, and those that wait for a belt position. Shared between threads."""

    def __init__(self) -> None:
        self._turns = [Turn(-1, None, "the model is still loading")]
        self._lock = threading.Lock()

    @property
    def present(self) -> Turn:
        return self._turns[0]

    def job_at(self, position_mm: float) -> Job | None:
        """A job that has begun stays, even if the belt then runs backwards."""
        with self._lock:
            while len(self._turns) > 1 and self._turns[1].from_mm <= position_mm:
                self._turns = self._turns[1:]
            return self.present.job

    def follow(self, turns: list[Turn]) -> None:
        with self._lock:
            numbers = [turn.number for turn in turns]
            begun = self.present.number
            self._turns = turns[numbers.index(begun) :] if begun in numbers else turns
