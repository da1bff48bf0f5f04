"""The line's loop: follows each part from the sensor to its record, and answers the controller."""

import queue
import time
from collections.abc import Callable

from edge.checks.verdict import Finding, Verdict, decide
from edge.core.errors import InputError
from edge.imaging.frames import LAMPS
from edge.products.job import Job, Schedule
from edge.records.record import Mark, Mode
from edge.station.bursts import STALLED, Burst, Bursts
from edge.station.capture import Capture, check_camera
from edge.station.commands import (
    Command,
    Leave,
    SetMode,
    SetRequest,
    SetStop,
    SetVerification,
    SetWarning,
)
from edge.station.cross_checks import CrossChecks
from edge.station.entry import Entry
from edge.station.hardware import Hardware
from edge.station.health import MODEL_FAILURES, Condition, Health
from edge.station.inspection import Inspection, Result, Task
from edge.station.ledger import Ledger
from edge.station.pairing import Pair
from edge.station.permit import Phase, controller_mode
from edge.station.reporting import Reporter
from edge.station.requests import Request
from edge.station.settings import LineSettings
from edge.station.status import Status
from firmware_bridge.controller import messages as wire
from firmware_bridge.events import (
    Answered,
    Connected,
    Counted,
    Decided,
    Entered,
    Exposed,
    LinkEvent,
)

PROBE_EVERY_NS = 200_000_000  # The rated duty, so that probing also warms the lamps
STUCK_NS = 2_000_000_000
CONSENT_LASTS_NS = 2_000_000_000  # From one of a command's requests to its next
DRAIN_NS = 3_000_000_000
FAREWELL_NS = 1_500_000_000  # Unanswered, the fate of a part at the gate is not known.
LEDS = {
    "starting": wire.STARTING,
    "running": wire.RUNNING,
    "warning": wire.WARNING,
    "fault": wire.FAULT,
    "bypass": wire.BYPASS,
    "shadow": wire.BYPASS,
}


class Line:
    """The real-time loop. `step` never waits and touches no disk.

    Other threads read `status` and put into `commands`, and two of them step `capture` and
    `inspection`.
    """

    def __init__(
        self,
        settings: LineSettings,
        hardware: Hardware,
        schedule: Schedule,
        reporter: Reporter,
        last: Mark | None,
    ) -> None:
        self.commands: queue.SimpleQueue[Command] = queue.SimpleQueue()
        self.wake: Callable[[], None] = lambda: None  # Called when `step` has new work
        self.capture = Capture(hardware.camera, lambda: self.wake())
        self.inspection = Inspection(hardware.clock, lambda: self.wake())
        self.stopped = False  # Nothing on the belt can still pass.
        self._settings, self._link, self._clock = settings, hardware.link, hardware.clock
        self._schedule, self._reporter = schedule, reporter
        self._cross = cross = CrossChecks(settings, hardware, reporter.tell)
        self._ledger = Ledger(last, settings, cross.gates, reporter.record, reporter.gap)
        self._health = Health(settings, reporter.tell, cross.machinery, cross.light)
        self._bursts = Bursts(self._link, self.capture, settings)
        reporter.listeners.append(lambda part, _: self._health.recorded(part, self._clock.now_ns()))
        self._mode: Mode = settings.mode
        self._phase: Phase = "working"
        self._request: Request | None = None
        self._job: Job | None = None  # What a part entering now would get
        self._condition = Condition("starting")
        self._probe: Burst | None = None
        self._started_ns = self._clock.now_ns()
        self._probe_at_ns = self._consent_until_ns = self._stop_at_ns = self._last_to_drain = 0
        self._misfit: tuple[object, str | None] = (None, None)
        self.status = self._status(self._started_ns, None)

    def step(self) -> None:
        events = self._link.poll()
        now_ns = self._cross.machinery.now_ns = self._clock.now_ns()
        while not self.commands.empty():
            self._obey(self.commands.get(), now_ns)
        for event in events:
            self._bursts.notice(event)
            self._cross.notice(event, self._ledger.entries.values())
            self._follow(event, now_ns)
        for burst in self._bursts.finished(now_ns, self._paired):
            self._exposed(burst)
        while self.inspection.results:
            self._inspected(self.inspection.results.popleft(), now_ns)
        if self._phase != "working":
            self._drain(now_ns)
        self._assess(now_ns)
        if self._probe is None and now_ns >= self._probe_at_ns:
            self._start_probe(now_ns)
        self._reporter.condition(self._condition)
        self.status = self._status(now_ns, time.monotonic())

    def close(self) -> None:
        """After the last step."""
        state = self._link.state
        rejecting = state is not None and not state.host_alive
        self._ledger.abandon("the station stopped before the part reached the gate", rejecting)

    def _obey(self, command: Command, now_ns: int) -> None:
        if isinstance(command, SetMode) and command.mode != self._mode:
            self._mode = command.mode
            self._reporter.tell("mode", command.mode)
        elif isinstance(command, SetWarning):
            self._health.records_warning = command.text
        elif isinstance(command, SetRequest):
            self._request = command.request
        elif isinstance(command, SetVerification):
            self._cross.light.verified(command.verification)
        elif isinstance(command, SetStop):
            self._cross.machinery.resume()
            self._cross.machinery.stop = command.reason
        elif isinstance(command, Leave) and self._phase == "working":
            self._phase, self._stop_at_ns = "draining", now_ns + DRAIN_NS
            self._last_to_drain = self._ledger.next_part

    def _drain(self, now_ns: int) -> None:
        state = self._link.state
        if state is None or self._link.problem:
            self.stopped = True
        elif self._phase == "leaving":
            self.stopped = not state.host_alive or now_ns >= self._stop_at_ns
        else:
            waiting = [e for e in self._ledger.entries.values() if e.part < self._last_to_drain]
            inspecting = any(entry.task and entry.route is None for entry in waiting)
            at_rest = not state.speed_mm_s and not inspecting
            if not waiting or at_rest or now_ns >= self._stop_at_ns:
                self._phase, self._stop_at_ns = "leaving", now_ns + FAREWELL_NS

    def _follow(self, event: LinkEvent, now_ns: int) -> None:
        if isinstance(event, Counted):
            self._ledger.count_to(event.next_part, event.position_mm, self._job, self._mode)
            self._ledger.advance(event.position_mm)
        elif isinstance(event, Exposed):
            if event.subject == wire.OF_PART and (entry := self._ledger.entries.get(event.number)):
                entry.length_mm = event.length_mm
        elif isinstance(event, Entered):
            self._entered(event, now_ns)
        elif isinstance(event, Decided):
            self._ledger.settle(event, self._mode)
        elif isinstance(event, Connected):
            self._ledger.connected(event.boot_id)
            self._health.controller_started(now_ns)
        elif isinstance(event, Answered) and (entry := self._ledger.entries.get(event.part)):
            entry.answer = event.answer
            if entry.task is not None:
                entry.latency_ms = (now_ns - entry.task.burst.last_frame_ns) / 1e6

    def _entered(self, event: Entered, now_ns: int) -> None:
        job = self._schedule.job_at(event.position_mm)
        entry = Entry(event.part, event.position_mm, job, self._mode, event.sensed)
        self._ledger.enter(entry)
        if not event.sensed:
            return
        if self._condition.grading and job is not None and self._camera_misfit(job) is None:
            self._bursts.of_part(entry.part, job.inspector.lamps, now_ns)
            return
        reason = self._job_problem(job) or self._condition.reason
        self._answer(entry, Finding("uninspected", "not_graded", f"not graded: {reason}"))
        if self._request is not None and not self._request.still:
            self._bursts.of_part(entry.part, self._lamps_for(self._request), now_ns)

    def _paired(self, pair: Pair) -> None:
        if self._bursts.stalled:
            self._health.stop_grading(STALLED)
        try:
            self._cross.see(pair, self._ledger.sensed_spans)
        except InputError as error:
            self._health.stop_grading(str(error))
        burst = self._bursts.unfinished(pair)
        if burst and (entry := self._awaiting_frames(burst)) and entry.job:
            self.inspection.prepare(Task(entry.job, burst, self._cross.sensed(entry, burst)))

    def _awaiting_frames(self, burst: Burst) -> Entry | None:
        """The burst's part, unless it has had its answer. It is told of the frames so far."""
        entry = self._ledger.entries.get(burst.number)
        if entry is None or entry.route is not None or entry.decided:
            return None
        entry.exposures = tuple((lamp, each.position_mm) for lamp, each in burst.frames.items())
        return entry

    def _exposed(self, burst: Burst) -> None:
        request = self._request
        if request and request.still == burst.is_probe and not burst.problem:
            lamps = request.lamps or burst.lamps
            if request.frames is None and set(lamps) <= set(burst.lamps):
                request.frames = {lamp: burst.frames[lamp] for lamp in lamps}
        if burst.is_probe:
            self._probed(burst)
            return
        entry = self._awaiting_frames(burst)
        if entry is None or entry.job is None:
            return
        if burst.problem:
            self._answer(entry, Finding("uninspected", "no_frame", burst.problem))
            return
        task = Task(entry.job, burst, self._cross.sensed(entry, burst))
        if self.inspection.offer(task):
            entry.task = task
        else:
            reason = "overload: inspection cannot keep up"
            self._answer(entry, Finding("uninspected", "overload", reason))

    def _inspected(self, result: Result, now_ns: int) -> None:
        task, verdict = result.task, decide(result.findings, result.objections)
        is_probe = task.burst.is_probe
        if not verdict.fault:
            self._cross.see_findings(result.findings.values())
        if is_probe:
            self._probe = None
        elif not task.cancelled:
            entry = self._ledger.entries[task.burst.number]
            entry.findings, entry.measurement = result.findings, result.measurement
            self._answer(entry, *result.objections, *self._cross.objections())
        self._health.inspected(verdict, is_probe, now_ns)
        task.job.loaded.count(
            verdict.reason if verdict.code in MODEL_FAILURES else None, not is_probe
        )

    def _answer(self, entry: Entry, *objections: Finding) -> None:
        entry.objections += objections
        verdict, belt = decide(entry.findings, entry.objections), self._settings.belt
        if (verdict.gate or 0) > (0 if belt.cloth_length_mm else len(belt.sort_gates_mm)):
            reason = f"this line has no gate {verdict.gate}; add it to belt.sort_gates_mm"
            return self._answer(entry, Finding("review", "no_gate", reason))
        entry.route = (verdict.gate or wire.THROUGH) if verdict.outcome == "pass" else wire.REJECT
        self._link.verdict(entry.part, entry.route, *self._cross.reach_mm(entry))

    def _start_probe(self, now_ns: int) -> None:
        if self._link.problem or self.capture.facts is None:
            return
        request = self._request
        if request is not None and request.still and request.frames is None:
            lamps = self._lamps_for(request)
        elif self._health.needs_probe and self._job is not None and self._mode != "bypass":
            lamps = self._job.inspector.lamps
        else:
            return
        self._probe, self._probe_at_ns = self._bursts.probe(lamps, now_ns), now_ns + PROBE_EVERY_NS

    def _probed(self, burst: Burst) -> None:
        job = self._job
        if self._health.needs_probe:
            fits = job is not None and not burst.problem and burst.lamps == job.inspector.lamps
            if job is not None and fits and self.inspection.offer(Task(job, burst)):
                return
        self._probe = None

    def _lamps_for(self, request: Request) -> tuple[str, ...]:
        return request.lamps or (self._job.inspector.lamps if self._job else LAMPS[:1])

    def _assess(self, now_ns: int) -> None:
        link = self._link
        # A job must not begin while a part that entered before its position is unannounced.
        if link.state is not None and link.state.parts_seen <= self._ledger.next_part:
            self._job = self._schedule.job_at(link.state.position_mm)
        watching = self._mode != "bypass" and not self._job_problem(self._job)
        self._cross.follow(self._job if watching else None, acting=self._mode == "inspect")
        cut_off = link.problem
        device_problem = cut_off or self.capture.problem
        problem = device_problem or self._job_problem(self._job) or self._stuck(now_ns)
        controller = None if cut_off else link.state
        self._condition = condition = self._health.condition(
            now_ns, self._mode, problem, controller
        )
        if self._request is not None and self._request.has_consent:
            self._consent_until_ns = now_ns + CONSENT_LASTS_NS
        consent = now_ns < self._consent_until_ns and self._job is None and not device_problem
        link.mode = controller_mode(condition.grading, consent, self._mode, self._phase)
        link.led = LEDS[condition.state] if self._phase == "working" else wire.STARTING

    def _job_problem(self, job: Job | None) -> str | None:
        if job is None:
            return self._schedule.present.problem or "no job is active"
        return self._camera_misfit(job)

    def _camera_misfit(self, job: Job) -> str | None:
        facts, calibration = self.capture.facts, job.inspector.calibration
        if facts is not None and self._misfit[0] != (facts, calibration):
            problem = None
            try:
                check_camera(calibration, facts)
            except InputError as error:
                problem = str(error)
            self._misfit = (facts, calibration), problem
        return self._misfit[1]

    def _stuck(self, now_ns: int) -> str | None:
        since_ns = self.inspection.busy_since_ns
        stuck = since_ns is not None and now_ns - since_ns > STUCK_NS
        return (
            "an inspection has taken more than two seconds; restart the station" if stuck else None
        )

    def _status(self, now_ns: int, stepped_s: float | None) -> Status:
        job, last, state = self._job, self._reporter.last, self._link.state
        return Status(
            state=self._condition.state,
            reason=self._condition.reason,
            name=self._settings.name,
            mode=self._mode,
            simulated=self._settings.devices == "simulator",
            active=job.bundle_id if job else None,
            calibration=job.loaded.calibration_id if job else None,
            product=job.product if job else "",
            customer=(job and job.specification.customer) or "",
            lot=job.lot if job else "",
            roll=job.roll if job else "",
            runner=job.inspector.runner if job else "",
            counts=self._reporter.counts,
            last_part=last.number if last else None,
            last_code=last.verdict.code if last else None,
            last_shade=_shade_of(last.verdict) if last else None,
            last_outcome=last.verdict.outcome if last else None,
            permit=state is not None and state.permit and not self._link.problem,
            stop=self._cross.machinery.stop,
            position_mm=self._link.last_known_mm,
            speed_mm_s=state.speed_mm_s if state else 0.0,
            drift=self._health.drift,
            light_error_de00=self._cross.light.error.de00,
            warnings=self._condition.warnings,
            queued=self.inspection.queued,
            latency_ms=last.latency_ms if last else None,
            uptime_s=(now_ns - self._started_ns) / 1e9,
            stepped_s=stepped_s,
            progress_s=min(stepped_s or 0.0, self.capture.stepped_s, self.inspection.stepped_s),
        )


def _shade_of(verdict: Verdict) -> tuple[float, ...] | None:
    values = verdict.dl, verdict.dc, verdict.dh, verdict.score
    return tuple(value for value in values if value is not None) if None not in values else None
