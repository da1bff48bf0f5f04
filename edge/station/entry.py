"""A part on the belt, from the sensor to its record."""

from dataclasses import dataclass, field

from edge.checks.verdict import Finding
from edge.core.arrays import Arrays
from edge.products.job import Job
from edge.records.record import Confirmation, Mode
from edge.station.inspection import Task
from edge.station.watch.things import Span
from firmware_bridge.events import Decided


@dataclass(eq=False)
class Entry:
    """All that is known of one part so far."""

    part: int
    position_mm: float
    job: Job | None
    mode: Mode
    sensed: bool = True  # False: only the camera saw it.
    length_mm: float | None = None  # By the sensor
    seen: Span | None = None  # By the camera
    exposures: tuple[tuple[str, float], ...] = ()
    task: Task | None = None
    findings: dict[str, Finding] = field(default_factory=dict)
    objections: list[Finding] = field(default_factory=list)  # The line's, in the order they arose
    measurement: Arrays | None = None
    route: int | None = None  # Set once the controller has been answered
    answer: int | None = None
    latency_ms: float | None = None
    decided: Decided | None = None
    astray: bool = False  # The controller lost its place while this was on the belt.
    action: str | None = None  # Set once nothing more will be learnt
    confirmation: Confirmation = "commanded"

    @property
    def span(self) -> Span:
        return self.position_mm, self.position_mm + (self.length_mm or 0.0)

    @property
    def extent(self) -> Span:
        """By the sensor and the camera together."""
        span, seen = self.span, self.seen or self.span
        return min(span[0], seen[0]), max(span[1], seen[1])
