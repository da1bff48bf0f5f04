"""The inspection stage: one worker, behind a queue that is bounded in parts and in bytes."""

import math
import queue
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

from edge.checks.verdict import Verdict
from edge.core.arrays import Arrays
from edge.products.job import Job
from edge.station.bursts import Burst
from edge.station.hardware import Clock

QUEUED_PARTS = 8
QUEUED_BYTES = 21_000_000  # Two 5 MP frames of 12 bits
NOT_A_NUMBER = "the model's result is not a number (NaN)"


@dataclass(eq=False)
class Task:
    job: Job
    burst: Burst
    cancelled: bool = False  # Its part has reached the gate.


@dataclass(frozen=True)
class Result:
    task: Task
    verdict: Verdict
    measurement: Arrays | None = None
    failure: str | None = None  # The model did not run.


class Inspection:
    def __init__(self, clock: Clock, wake: Callable[[], None]) -> None:
        self._clock, self._wake = clock, wake
        self._tasks: queue.SimpleQueue[Task] = queue.SimpleQueue()
        self.results: deque[Result] = deque()
        self.busy_since_ns: int | None = None
        self.steps = 0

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
        self.steps += 1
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
        measurement = inspector.measure(task.burst.frames)
        verdict = inspector.judge(measurement)
    except Exception as error:  # Whatever a model raises, the part must not pass nor the line end.
        failure = f"the model failed: {error or type(error).__name__}"
        return Result(task, Verdict("uninspected", failure), failure=failure)
    if _not_finite(verdict):
        return Result(task, Verdict("uninspected", NOT_A_NUMBER), failure=NOT_A_NUMBER)
    if verdict.outcome == "pass" and (unseen_mm := _unseen_mm(task)) > 0:
        reason = f"{unseen_mm:.0f} mm of it lay outside the view that all the lamps share"
        verdict = replace(verdict, outcome="review", reason=reason)
    return Result(task, verdict, measurement)


def _not_finite(verdict: Verdict) -> bool:
    if verdict.outcome == "uninspected":
        return "NaN" in verdict.reason
    numbers = (verdict.score, verdict.de00, verdict.confidence, *(verdict.lab or ()))
    return not all(number is None or math.isfinite(number) for number in numbers)


def _unseen_mm(task: Task) -> float:
    """The belt moves between lamps, so a long or fast part's ends are not measured."""
    calibration = task.job.calibration
    if calibration is None or calibration.scene.mm_per_px is None:
        return 0.0
    scene, exposures = calibration.scene, list(task.burst.frames.values())
    left, top, right, bottom = scene.view
    height, width = exposures[0].pixels.shape[:2]
    view_px = (bottom - top) * height if scene.travel in ("down", "up") else (right - left) * width
    travel_mm = abs(exposures[-1].position_mm - exposures[0].position_mm)
    return float(task.burst.length_mm + travel_mm - view_px * calibration.scene.mm_per_px)
