"""Whether the station may grade, and what it should say of itself."""

from collections.abc import Callable
from dataclasses import dataclass

from edge.app.config import StationConfig
from edge.checks.verdict import Verdict
from edge.products.health import FAILURES_IN_A_ROW
from edge.records.record import Mode
from edge.station.inspection import Result
from edge.station.status import State
from firmware_bridge.events import ControllerState

UNINSPECTED_WARNING_NS = 5_000_000_000
START_GRACE_NS = 3_000_000_000  # For devices to answer, before their silence is a fault
ENCODER_SILENT = "the encoder is silent while the belt moves; check its coupling and cable"
SENSOR_SILENT = "the belt runs but the part sensor sees no parts; check it, or belt.max_empty_mm"
CLEARING = "rejecting until the belt has run from the sensor to the last gate"


@dataclass(frozen=True)
class Condition:
    state: State
    reason: str = ""
    grading: bool = False
    warnings: tuple[str, ...] = ()


class Health:
    """Grading begins, and resumes after a fault, only once a probe has been inspected cleanly."""

    def __init__(self, config: StationConfig, alarm: Callable[[str], None]) -> None:
        self._config, self._alarm = config, alarm
        self._patient_until_ns: int | None = None
        self._warm_at_ns = 0
        self._proven = False
        self._trouble: str | None = None  # Why grading stopped
        self._failures = 0
        self._held_back = 0
        self._uninspected: tuple[int, str] | None = None
        self.drift: dict[str, float] = {}

    @property
    def needs_probe(self) -> bool:
        return not self._proven

    def controller_started(self, now_ns: int) -> None:
        """The lamps may have lost their power with it."""
        self._warm_at_ns = now_ns + round(1e9 * self._config.lamps.warm_up_s)
        self._proven, self._trouble = False, None

    def stop_grading(self, why: str) -> None:
        self._proven, self._trouble = False, why

    def inspected(self, result: Result, now_ns: int) -> None:
        verdict = result.verdict
        self.drift = verdict.drift or self.drift
        self._failures = self._failures + 1 if result.failure else 0
        if result.task.burst.is_probe:
            if now_ns >= self._warm_at_ns:
                self._trouble = verdict.fault or result.failure
                self._proven = self._trouble is None
        elif verdict.fault or self._failures >= FAILURES_IN_A_ROW:
            self.stop_grading(verdict.fault or verdict.reason)

    def recorded(self, verdict: Verdict, now_ns: int) -> None:
        if verdict.outcome == "pass":
            self._held_back = 0
        elif verdict.outcome == "uninspected":
            self._uninspected = now_ns, verdict.reason
        else:
            self._held_back += 1
            if self._held_back == self._config.alarms.reject_run:
                self._alarm(self._run_of_rejects())

    def condition(
        self,
        now_ns: int,
        mode: Mode,
        problem: str | None,
        controller: ControllerState | None,
        warning: str | None,
    ) -> Condition:
        """`problem` is what is wrong with a device or the job; no controller: the link is down."""
        self._patient_until_ns = self._patient_until_ns or now_ns + START_GRACE_NS
        if problem is not None:
            self._proven = False
        warnings = self._warnings(now_ns, controller, warning)
        if mode == "bypass" and controller is not None:
            return Condition("bypass", "every part passes ungraded", False, warnings)
        if problem is not None:
            if controller is None and now_ns < self._patient_until_ns:
                return Condition("starting", "connecting to the controller", False, warnings)
            return Condition("fault", problem, False, warnings)
        if now_ns < self._warm_at_ns:
            return Condition("starting", "the lamps are warming up", False, warnings)
        if not self._proven:
            if self._trouble is not None:
                return Condition("fault", self._trouble, False, warnings)
            return Condition("starting", "checking the camera and lamps", False, warnings)
        # The controller rejects through these two, and only moving parts can end them.
        if controller is not None and (controller.encoder_silent or controller.sensor_silent):
            reason = ENCODER_SILENT if controller.encoder_silent else SENSOR_SILENT
            return Condition("fault", reason, True, warnings)
        if mode == "shadow":
            return Condition("shadow", "parts are graded, but every one passes", True, warnings)
        if warnings:
            return Condition("warning", warnings[0], True, warnings)
        return Condition("running", "", True)

    def _warnings(
        self, now_ns: int, controller: ControllerState | None, other: str | None
    ) -> tuple[str, ...]:
        found = [other] if other else []
        if self._held_back >= self._config.alarms.reject_run:
            found.append(self._run_of_rejects())
        if controller is not None and controller.clearing:
            found.append(CLEARING)
        if self._uninspected and now_ns - self._uninspected[0] < UNINSPECTED_WARNING_NS:
            found.append(f"parts are going uninspected ({self._uninspected[1]})")
        for lamp, share in self.drift.items():
            if abs(share) > self._config.lamps.drift_warning:
                found.append(f"lamp {lamp} has drifted; clean it, or calibrate again soon")
        return tuple(found)

    def _run_of_rejects(self) -> str:
        return f"{self._config.alarms.reject_run} parts in a row were held back: wrong standard?"
