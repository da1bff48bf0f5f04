"""The output stage: follows each part from the sensor to its record, and answers the controller."""

from dataclasses import dataclass, replace

from edge.app.config import StationConfig
from edge.checks.verdict import Verdict
from edge.core.errors import InputError
from edge.imaging.frames import LAMPS
from edge.products.health import FAILURES_IN_A_ROW
from edge.products.job import Job
from edge.products.watcher import JobWatcher
from edge.records.record import Mode
from edge.station.bursts import MISSES_BEFORE_RECONNECTING, STALLED, Burst, Bursts
from edge.station.capture import Capture, check_camera
from edge.station.hardware import Hardware
from edge.station.health import Condition, Health
from edge.station.inspection import Inspection, Result, Task
from edge.station.ledger import Entry, Ledger
from edge.station.requests import Request
from firmware_bridge.controller import messages as wire
from firmware_bridge.events import Answered, Connected, Counted, Decided, Entered, LinkEvent

PROBE_EVERY_NS = 200_000_000  # The rated duty, so that probing also warms the lamps
PROBES_PER_RELOAD = 150
STUCK_NS = 2_000_000_000
REQUEST_PERMIT_NS = 2_000_000_000
LEDS = {
    "starting": wire.STARTING,
    "running": wire.RUNNING,
    "warning": wire.WARNING,
    "fault": wire.FAULT,
    "bypass": wire.BYPASS,
    "shadow": wire.BYPASS,
}


@dataclass(frozen=True)
class Stages:
    capture: Capture
    inspection: Inspection
    jobs: JobWatcher
    ledger: Ledger
    health: Health


class Line:
    """`step` never waits and touches no disk. Other threads only read it, or set the attributes."""

    def __init__(self, config: StationConfig, hardware: Hardware, stages: Stages) -> None:
        self.mode: Mode = config.mode
        self.warning: str | None = None
        self.request: Request | None = None
        self.condition = Condition("starting")
        self.job: Job | None = None  # What a part entering now would get
        self.draining = self.leaving = False
        self._link, self._clock = hardware.link, hardware.clock
        self._capture, self._inspection, self._jobs = stages.capture, stages.inspection, stages.jobs
        self._ledger, self._health = stages.ledger, stages.health
        self._sorting_gates = 0 if config.belt.cloth_length_mm else len(config.belt.sort_gates_mm)
        self._bursts = Bursts(self._link, self._capture, config.frame_gap_ms)
        self._probe: Burst | None = None
        self._probe_at_ns = self._permit_until_ns = self._failed_probes = 0
        self._misfit: tuple[object, str | None] = (None, None)

    def step(self) -> None:
        events = self._link.poll()
        now_ns = self._clock.now_ns()
        for event in events:
            self._bursts.notice(event)
            self._follow(event, now_ns)
        for burst in self._bursts.finished(now_ns):
            self._exposed(burst)
        while self._inspection.results:
            self._inspected(self._inspection.results.popleft(), now_ns)
        self._assess(now_ns)
        if self._probe is None and now_ns >= self._probe_at_ns:
            self._start_probe(now_ns)

    def _follow(self, event: LinkEvent, now_ns: int) -> None:
        if isinstance(event, Counted):
            self._ledger.count_to(event.next_part, event.position_mm, self.job, self.mode)
        elif isinstance(event, Entered):
            self._entered(event, now_ns)
        elif isinstance(event, Decided):
            self._ledger.decide(event, self.mode)
        elif isinstance(event, Connected):
            self._ledger.connected(event.boot_id)
            self._health.controller_started(now_ns)
        elif isinstance(event, Answered) and (entry := self._ledger.entries.get(event.part)):
            entry.answer = event.answer
            if entry.task is not None:
                entry.latency_ms = (now_ns - entry.task.burst.last_frame_ns) / 1e6

    def _entered(self, event: Entered, now_ns: int) -> None:
        job = self._jobs.job_at(event.position_mm)
        entry = Entry(event.part, event.position_mm, job, self.mode)
        self._ledger.enter(entry)
        if self.condition.grading and job is not None:
            self._bursts.of_part(entry.part, job.inspector.lamps, now_ns)
            return
        reason = self.condition.reason if job else self._jobs.problem
        self._answer(entry, Verdict("uninspected", f"not graded: {reason}"))
        if self.request is not None and not self.request.still:
            self._bursts.of_part(entry.part, self._lamps_for(self.request), now_ns)

    def _exposed(self, burst: Burst) -> None:
        request = self.request
        if request and request.still == burst.is_probe and not burst.problem:
            lamps = request.lamps or burst.lamps
            if request.frames is None and set(lamps) <= set(burst.lamps):
                request.frames = {lamp: burst.frames[lamp] for lamp in lamps}
        if burst.is_probe:
            self._probed(burst)
            return
        entry = self._ledger.entries.get(burst.number)
        if entry is None or entry.job is None or entry.verdict is not None:
            return
        entry.exposures = tuple((lamp, each.position_mm) for lamp, each in burst.frames.items())
        task = Task(entry.job, burst)
        if burst.problem:
            self._answer(entry, Verdict("uninspected", burst.problem))
            if self._bursts.misses >= MISSES_BEFORE_RECONNECTING:
                self._health.stop_grading(STALLED)
        elif self._inspection.offer(task):
            entry.task = task
        else:
            self._answer(entry, Verdict("uninspected", "overload: inspection cannot keep up"))

    def _inspected(self, result: Result, now_ns: int) -> None:
        task = result.task
        self._health.inspected(result, now_ns)
        if task.burst.is_probe:
            # Failures get the model reloaded or rolled back; a lasting one, only now and then.
            self._probe = None
            self._failed_probes = self._failed_probes + 1 if result.failure else 0
            if 0 < self._failed_probes % PROBES_PER_RELOAD <= FAILURES_IN_A_ROW:
                self._jobs.report(task.job, result.failure)
            return
        self._jobs.report(task.job, result.failure)
        if not task.cancelled:
            entry = self._ledger.entries[task.burst.number]
            entry.measurement = result.measurement
            self._answer(entry, result.verdict)

    def _answer(self, entry: Entry, verdict: Verdict) -> None:
        if verdict.outcome == "pass" and (verdict.gate or 0) > self._sorting_gates:
            reason = f"this line has no gate {verdict.gate}; add it to belt.sort_gates_mm"
            verdict = replace(verdict, outcome="review", reason=reason)
        entry.verdict = verdict
        entry.route = (verdict.gate or wire.THROUGH) if verdict.outcome == "pass" else wire.REJECT
        self._link.verdict(entry.part, entry.route)

    def _start_probe(self, now_ns: int) -> None:
        if self._link.problem or self._capture.facts is None:
            return
        if self.request is not None and self.request.still and self.request.frames is None:
            lamps = self._lamps_for(self.request)
        elif self._health.needs_probe and self.job is not None and self.mode != "bypass":
            lamps = self.job.inspector.lamps
        else:
            return
        self._probe, self._probe_at_ns = self._bursts.probe(lamps, now_ns), now_ns + PROBE_EVERY_NS

    def _probed(self, burst: Burst) -> None:
        job = self.job
        if self._health.needs_probe:
            if burst.problem and self._bursts.misses >= MISSES_BEFORE_RECONNECTING:
                self._health.stop_grading(STALLED)
            fits = job is not None and not burst.problem and burst.lamps == job.inspector.lamps
            if job is not None and fits and self._inspection.offer(Task(job, burst)):
                return
        self._probe = None

    def _lamps_for(self, request: Request) -> tuple[str, ...]:
        return request.lamps or (self.job.inspector.lamps if self.job else LAMPS[:1])

    def _assess(self, now_ns: int) -> None:
        link = self._link
        cut_off = link.problem
        if link.state is not None and not self._awaits_news():
            self.job = self._jobs.job_at(link.state.position_mm)
        problem = cut_off or self._capture.problem or self._job_problem() or self._stuck(now_ns)
        controller = None if cut_off else link.state
        condition = self._health.condition(now_ns, self.mode, problem, controller, self.warning)
        self.condition = condition
        if self.request is not None and not self.request.still:
            self._permit_until_ns = now_ns + REQUEST_PERMIT_NS
        link.led = wire.STARTING if self.draining else LEDS[condition.state]
        if self.leaving:
            link.mode = wire.LEAVING
        elif self.mode != "inspect":
            link.mode = wire.LETTING_THROUGH
        elif self.draining:
            link.mode = wire.HOLDING
        else:
            wanted = condition.grading or now_ns < self._permit_until_ns
            link.mode = wire.ACTING if wanted else wire.HOLDING

    def _awaits_news(self) -> bool:
        """A job must not begin while a part that entered before its position is unannounced."""
        return self._link.state is not None and self._link.state.parts_seen > self._ledger.next_part

    def _job_problem(self) -> str | None:
        facts, job = self._capture.facts, self.job
        if job is None:
            return self._jobs.problem or "no job is active"
        if facts is not None and self._misfit[0] != (facts, job.calibration_id):
            problem = None
            try:
                check_camera(job.calibration, facts)
            except InputError as error:
                problem = str(error)
            self._misfit = (facts, job.calibration_id), problem
        return self._misfit[1]

    def _stuck(self, now_ns: int) -> str | None:
        since_ns = self._inspection.busy_since_ns
        stuck = since_ns is not None and now_ns - since_ns > STUCK_NS
        return "an inspection has taken more than two seconds" if stuck else None
