"""The inspection stage: one worker, behind a queue that is bounded in parts and in bytes."""

import queue
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from edge.checks.part import Sensed
from edge.checks.verdict import Finding
from edge.core.arrays import Arrays
from edge.core.errors import FRAME_MISFIT, MODEL_FAILED, InputError
from edge.products.job import Job
from edge.station.bursts import Burst
from edge.station.hardware import Clock

QUEUED_PARTS = 8
QUEUED_BYTES = 21_000_000  # Two 5 MP frames of 12 bits


@dataclass(eq=False)
class Task:
    job: Job
    burst: Burst
    sensed: Sensed | None = None  # None for a probe
    cancelled: bool = False  # Its part has reached the gate.


@dataclass(frozen=True)
class Result:
    task: Task
    findings: dict[str, Finding]
    objections: list[Finding]
    measurement: Arrays | None = None


class Inspection:
    """The queue of parts whose frames have come, and the step that runs their checks."""

    def __init__(self, clock: Clock, wake: Callable[[], None]) -> None:
        self._clock, self._wake = clock, wake
        self._tasks: queue.SimpleQueue[Task] = queue.SimpleQueue()
        self.results: deque[Result] = deque()
        self.busy_since_ns: int | None = None
        self.stepped_s = 0.0

    @property
    def queued(self) -> int:
        return self._tasks.qsize()

    def offer(self, task: Task) -> bool:
        size = sum(exposure.pixels.nbytes for exposure in task.burst.frames.values())
        if self.queued >= min(QUEUED_PARTS, max(1, QUEUED_BYTES // size)):
            return False
        self._tasks.put(task)
        return True

    def step(self, timeout_s: float) -> None:
        self.stepped_s = time.monotonic()
        try:
            task = self._tasks.get(timeout_s > 0, timeout_s)
        except queue.Empty:
            return
        self.busy_since_ns = self._clock.now_ns()
        result = None if task.cancelled else _inspect(task)
        task.burst.frames = {}  # The part holds its task until the gate; the pixels can go now.
        self.busy_since_ns = None
        if result is not None:
            self.results.append(result)
            self._wake()


def _inspect(task: Task) -> Result:
    inspector = task.job.inspector
    try:
        measurement = inspector.measure(task.burst.frames, task.sensed)
        findings = inspector.judge(measurement, task.job.specification)
    except Exception as error:  # Whatever a model raises, the part must not pass nor the line end.
        return Result(task, {}, [_failure(error)])
    objections = []
    if (unseen_mm := _unseen_mm(task)) > 0:
        reason = f"{unseen_mm:.0f} mm of it lay outside the view that all the lamps share"
        objections.append(Finding("review", "outside_view", reason))
    return Result(task, findings, objections, measurement)


def _failure(error: Exception) -> Finding:
    """Frames that do not fit are no fault of the model's, and must not get it rolled back."""
    if isinstance(error, InputError):
        return Finding("uninspected", FRAME_MISFIT, str(error))
    return Finding("uninspected", MODEL_FAILED, f"the model failed: {str(error) or repr(error)}")


def _unseen_mm(task: Task) -> float:
    """The belt moves between lamps, so a long or fast part's ends are not measured."""
    calibration, exposures = task.job.inspector.calibration, list(task.burst.frames.values())
    view_mm = calibration and calibration.scene.view_length_mm(exposures[0].pixels.shape)
    if not view_mm:
        return 0.0
    travel_mm = abs(exposures[-1].position_mm - exposures[0].position_mm)
    return float(task.burst.length_mm + travel_mm - view_mm)
