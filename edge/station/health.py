"""Whether the station may grade, and what it should say of itself."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from edge.checks.verdict import Verdict
from edge.core.errors import FRAME_MISFIT, MODEL_FAILED, NOT_A_NUMBER
from edge.products.loading import FAILURES_IN_A_ROW
from edge.records.record import Mode, Record
from edge.station.settings import LineSettings
from edge.station.status import BELT_STOPPED, State
from edge.station.watch.light import LightWatch
from edge.station.watch.machinery import Machinery
from firmware_bridge.events import ControllerState

UNINSPECTED_WARNING_NS = 5_000_000_000
START_GRACE_NS = 3_000_000_000  # For devices to answer, before their silence is a fault
MODEL_FAILURES = (MODEL_FAILED, NOT_A_NUMBER)

CLEARING = "rejecting until the belt has run from the sensor to the last gate"


@dataclass(frozen=True)
class Condition:
    """The station's state, and why."""

    state: State
    reason: str = ""
    grading: bool = False
    warnings: tuple[str, ...] = ()
    topic: str | None = None  # Of a warning, whose words may change with every part


class Health:
    """What has gone wrong lately. Grading begins, and resumes, only after a clean probe."""

    def __init__(
        self,
        settings: LineSettings,
        tell: Callable[[str, str], None],
        machinery: Machinery,
        light: LightWatch,
    ) -> None:
        self._settings, self._tell, self._machinery, self._light = settings, tell, machinery, light
        self._patient_until_ns: int | None = None
        self._warm_at_ns = 0
        self._proven = False
        self._trouble: str | None = None  # Why grading stopped
        self._failures = 0
        self._held_back = 0
        self._uninspected: tuple[int, str] | None = None
        self._belt_stopped: tuple[int, str] | None = None  # Until when the permit is off, and why
        self.records_warning: str | None = None
        self.drift: dict[str, float] = {}

    @property
    def needs_probe(self) -> bool:
        return not self._proven

    def controller_started(self, now_ns: int) -> None:
        """The lamps may have lost their power with it."""
        self._warm_at_ns = now_ns + round(1e9 * self._settings.lamps.warm_up_s)
        self._proven, self._trouble = False, None

    def stop_grading(self, why: str) -> None:
        self._proven, self._trouble = False, why

    def inspected(self, verdict: Verdict, is_probe: bool, now_ns: int) -> None:
        failure = verdict.reason if verdict.code in (*MODEL_FAILURES, FRAME_MISFIT) else None
        self.drift = verdict.drift or self.drift
        self._failures = self._failures + 1 if failure else 0
        if is_probe:
            if now_ns >= self._warm_at_ns:
                self._trouble = verdict.fault or failure
                self._proven = self._trouble is None
        elif verdict.fault or self._failures >= FAILURES_IN_A_ROW:
            self.stop_grading(verdict.reason)

    def recorded(self, record: Record, now_ns: int) -> None:
        verdict = record.verdict
        if verdict.outcome == "pass":
            self._held_back = 0
            self._machinery.passed()
        elif verdict.outcome == "uninspected":
            self._uninspected = now_ns, verdict.reason
        else:
            self._held_back += 1
            if self._held_back == self._settings.alarms.reject_run:
                self._tell("alarm", self._run_of_rejects())
        if verdict.code == "other_length":
            self._machinery.sensed_in_part()
        if record.action == "stop":
            why = f"{BELT_STOPPED} for length {record.number}: {verdict.reason}"
            self._belt_stopped = now_ns + 1_000_000 * self._settings.belt.gate_max_on_ms, why
            self._tell("belt_stopped", why)

    def condition(
        self, now_ns: int, mode: Mode, problem: str | None, controller: ControllerState | None
    ) -> Condition:
        """`problem` is what is wrong with a device or the job; no controller: the link is down."""
        self._patient_until_ns = self._patient_until_ns or now_ns + START_GRACE_NS
        problem = problem or self._machinery.stop or self._light.fault
        if problem is not None:
            self._proven = False
        # The drive latches a stop, so it lasts past the permit's return, until the belt moves.
        moving = controller is not None and controller.permit and controller.speed_mm_s > 0
        if self._belt_stopped and moving and now_ns > self._belt_stopped[0]:
            self._belt_stopped = None
        warnings = self._warnings(now_ns, controller)
        patient = now_ns < self._patient_until_ns
        condition = self._state(now_ns, mode, problem, controller, patient)
        if not warnings:
            return condition
        if condition.state == "running":
            topic, reason = next(iter(warnings.items()))
            condition = Condition("warning", reason, grading=True, topic=topic)
        return replace(condition, warnings=tuple(warnings.values()))

    def _state(
        self,
        now_ns: int,
        mode: Mode,
        problem: str | None,
        controller: ControllerState | None,
        patient: bool,
    ) -> Condition:
        if mode == "bypass" and controller is not None:
            return Condition("bypass", "every part passes ungraded")
        if problem is not None:
            if controller is None and patient:
                return Condition("starting", "connecting to the controller")
            return Condition("fault", problem)
        if now_ns < self._warm_at_ns:
            return Condition("starting", "the lamps are warming up")
        if not self._proven:
            if self._trouble is not None:
                return Condition("fault", self._trouble)
            return Condition("starting", "checking the camera and lamps")
        if reason := self._machinery.fault:  # Only moving parts can end it.
            return Condition("fault", reason, grading=True)
        if mode == "shadow":
            return Condition("shadow", "parts are graded, but every one passes", grading=True)
        return Condition("running", grading=True)

    def _warnings(self, now_ns: int, controller: ControllerState | None) -> dict[str, str]:
        """By topic, the most pressing first."""
        found = {}
        if self._belt_stopped:
            found["stopped"] = self._belt_stopped[1]
        found |= self._machinery.warnings
        if self.records_warning:
            found[self.records_warning] = self.records_warning
        if self._held_back >= self._settings.alarms.reject_run:
            found["rejects"] = self._run_of_rejects()
        if controller is not None and controller.clearing:
            found["clearing"] = CLEARING
        if self._uninspected and now_ns - self._uninspected[0] < UNINSPECTED_WARNING_NS:
            found["uninspected"] = f"parts are going uninspected ({self._uninspected[1]})"
        for lamp, share in self.drift.items():
            if abs(share) > self._settings.lamps.drift_warning:
                found[lamp] = (
                    f"lamp {lamp} has drifted; clean it and the white reference, or calibrate"
                )
        return found | self._light.warnings

    def _run_of_rejects(self) -> str:
        return f"{self._settings.alarms.reject_run} parts in a row were held back: wrong standard?"
