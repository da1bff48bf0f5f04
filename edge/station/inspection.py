"""The inspection stage: one worker, behind a queue that is bounded in parts and in bytes."""

import queue
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from edge.checks.part import Part, Sensed
from edge.checks.verdict import Finding
from edge.core.arrays import Arrays
from edge.core.errors import FRAME_MISFIT, MODEL_FAILED, InputError
from edge.imaging.frames import Exposure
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
        # Each with the frames that had come, or None once all have
        self._tasks: queue.SimpleQueue[tuple[Task, dict[str, Exposure] | None]] = (
            queue.SimpleQueue()
        )
        self._offered = self._taken = 0  # Whole parts; each is counted by one thread
        self._prepared: tuple[Burst, Part] | None = None
        self.results: deque[Result] = deque()
        self.busy_since_ns: int | None = None
        self.stepped_s = 0.0

    @property
    def queued(self) -> int:
        return self._offered - self._taken

    @property
    def has_work(self) -> bool:
        return not self._tasks.empty()

    def prepare(self, task: Task) -> None:
        """Begin on a burst that is not yet whole, if there is time."""
        if not self.queued and self._tasks.qsize() < len(task.burst.lamps):
            self._tasks.put((task, dict(task.burst.frames)))

    def offer(self, task: Task) -> bool:
        size = sum(exposure.pixels.nbytes for exposure in task.burst.frames.values())
        if self.queued >= min(QUEUED_PARTS, max(1, QUEUED_BYTES // size)):
            return False
        self._offered += 1
        self._tasks.put((task, None))
        return True

    def step(self, timeout_s: float) -> None:
        self.stepped_s = time.monotonic()
        try:
            task, so_far = self._tasks.get(timeout_s > 0, timeout_s)
        except queue.Empty:
            return
        self.busy_since_ns = self._clock.now_ns()
        part = self._prepared[1] if self._prepared and self._prepared[0] is task.burst else None
        self._prepared = None
        if so_far is not None:
            with suppress(Exception):  # It will fail again, and be told, once the burst is whole.
                part = task.job.inspector.prepare(part, so_far, len(so_far), task.sensed)
                self._prepared = task.burst, part
            self.busy_since_ns = None
            return
        self._taken += 1
        result = None if task.cancelled else _inspect(task, part)
        task.burst.frames = {}  # The part holds its task until the gate; the pixels can go now.
        self.busy_since_ns = None
        if result is not None:
            self.results.append(result)
            self._wake()


def _inspect(task: Task, prepared: Part | None) -> Result:
    inspector, frames = task.job.inspector, task.burst.frames
    try:
        if prepared is None:
            measurement = inspector.measure(frames, task.sensed)
        else:
            measurement = inspector.finish(prepared, frames).measured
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
