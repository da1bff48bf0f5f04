"""Accounts for every part that the sensor saw: one record each, or a place in a gap, in order."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from edge.checks.verdict import Finding, decide
from edge.core.arrays import Arrays
from edge.products.job import Job
from edge.records.record import Draw, Gap, JobName, Mark, Mode, Record
from edge.station.inspection import Task
from edge.station.settings import LineSettings
from firmware_bridge.controller import messages as wire
from firmware_bridge.events import Decided

ANSWERS = {wire.ACCEPTED: "accepted", wire.TOO_LATE: "late", wire.NO_SUCH_GATE: "no such gate"}
OBJECTIONS = {
    wire.NO_VERDICT: Finding("uninspected", "late", "late: no verdict had reached the gate"),
    wire.TOO_LONG: Finding("reject", "too_long", "too long, or touching the next part"),
    wire.TOO_CLOSE: Finding(
        "reject", "too_close", "too close to another part for the gate to separate them"
    ),
    wire.UNTRACKED: Finding(
        "uninspected", "untracked", "its place on the belt was unsure, after a start or reversal"
    ),
    wire.HOST_LOST: Finding(
        "uninspected", "host_lost", "the controller lost the host before the part reached the gate"
    ),
}
NOT_EXPOSED = Finding(
    "uninspected",
    "no_frame",
    "not exposed: the belt is too fast for the camera, or the link was down",
)
CLOTH_ACTIONS = {"mark": "marked", "alarm": "alarm", "stop": "stop"}


@dataclass(eq=False)
class Entry:
    """A part between the sensor and the gate."""

    part: int
    position_mm: float
    job: Job | None
    mode: Mode
    exposures: tuple[tuple[str, float], ...] = ()
    task: Task | None = None
    findings: dict[str, Finding] = field(default_factory=dict)
    objections: list[Finding] = field(default_factory=list)  # The line's, in the order they arose
    measurement: Arrays | None = None
    route: int | None = None  # Set once the controller has been answered
    answer: int | None = None
    latency_ms: float | None = None


class Ledger:
    """The parts on the belt, each of which leaves it as a record."""

    def __init__(
        self,
        last: Mark | None,
        config: LineSettings,
        on_record: Callable[[Record, Arrays | None, Draw | None], None],
        on_gap: Callable[[Gap], None],
    ) -> None:
        self._on_record, self._on_gap = on_record, on_gap
        self._cloth_output = config.belt.cloth_output if config.belt.cloth_length_mm else None
        self._simulated = config.devices == "simulator"
        self._boot_id = last.boot_id if last else None
        self.next_part = last.part + 1 if last else 0
        self._counted_mm = last.position_mm if last else None
        self.entries: dict[int, Entry] = {}
        self._gaps: deque[Gap] = deque()  # Each waits for the records of the parts before it.

    def connected(self, boot_id: int) -> None:
        self.abandon("the controller restarted before the part reached the gate", "unknown")
        if boot_id != self._boot_id:
            if self._boot_id is not None:
                reason = "the controller restarted, so any parts since the last were not counted"
                gap = Gap(reason, None, self._boot_id, first_part=self.next_part)
                self._on_gap(replace(gap, from_mm=self._counted_mm))
            self._boot_id, self.next_part = boot_id, 0

    def count_to(self, part: int, position_mm: float, job: Job | None, mode: Mode) -> None:
        """Parts before this one that were never announced become a gap."""
        if part > self.next_part:
            gap = Gap(
                "sensed while the station was stopped or cut off, or just before it crashed",
                part - self.next_part,
                self._boot_id,
                self._name(job, mode),
                first_part=self.next_part,
                from_mm=self._counted_mm,
                to_mm=position_mm,
            )
            self._gaps.append(gap)
            self.next_part = part
            self._release_gaps()
        self._counted_mm = position_mm

    def enter(self, entry: Entry) -> None:
        self.count_to(entry.part, entry.position_mm, entry.job, entry.mode)
        self.entries[entry.part] = entry
        self.next_part = entry.part + 1

    def settle(self, decided: Decided, mode: Mode) -> None:
        entry = self.entries.pop(decided.part, None)
        if entry is None:
            return
        if decided.cause != wire.NOT_ACTING:
            entry.mode = "inspect"
        elif entry.mode == "inspect":
            entry.mode = mode
        if decided.cause == wire.BY_VERDICT:
            entry.answer = wire.ACCEPTED  # Even if the acknowledgement itself was lost
        unanswered = entry.route is None
        if (
            unanswered
            and not entry.exposures
            and decided.cause in (wire.NO_VERDICT, wire.NOT_ACTING)
        ):
            entry.objections.append(NOT_EXPOSED)
        elif unanswered or decided.cause in OBJECTIONS:
            entry.objections.append(OBJECTIONS.get(decided.cause, OBJECTIONS[wire.NO_VERDICT]))
        self._record(entry, self._action(decided.route), decided.length_mm)

    def abandon(self, reason: str, action: str) -> None:
        """Record the parts of which the controller will say no more."""
        for part in list(self.entries):
            entry = self.entries.pop(part)
            entry.objections.append(Finding("uninspected", "interrupted", reason))
            self._record(entry, action, None)

    def _record(self, entry: Entry, action: str, length_mm: float | None) -> None:
        if entry.task is not None:
            entry.task.cancelled = True
        job, measurement = entry.job, entry.measurement
        verdict = decide(entry.findings, entry.objections)
        outcomes = {finding.outcome for finding in verdict.checks.values()}
        overruled = outcomes == {"pass"} and verdict.outcome != "pass"
        record = Record(
            boot_id=self._boot_id or 0,
            part=entry.part,
            job=self._name(job, entry.mode),
            verdict=verdict,
            position_mm=entry.position_mm,
            length_mm=length_mm,
            exposures=entry.exposures,
            gate=entry.route,
            acknowledgement=None if entry.answer is None else ANSWERS.get(entry.answer),
            latency_ms=entry.latency_ms,
            action=action,
            judged="pass" if overruled else None,
        )
        if job is None or measurement is None:
            self._on_record(record, None, None)
        else:
            self._on_record(record, measurement, lambda: job.inspector.picture(measurement))
        self._release_gaps()

    def _release_gaps(self) -> None:
        oldest = next(iter(self.entries), self.next_part)
        while self._gaps and (self._gaps[0].first_part or 0) < oldest:
            self._on_gap(self._gaps.popleft())

    def _action(self, route: int) -> str:
        if route == wire.REJECT:
            return CLOTH_ACTIONS.get(self._cloth_output or "", "rejected")
        return "through" if route == wire.THROUGH else f"gate {route}"

    def _name(self, job: Job | None, mode: Mode) -> JobName:
        continuous = self._cloth_output is not None
        if job is None:
            return JobName(mode=mode, continuous=continuous, simulated=self._simulated)
        return JobName(
            kind=job.inspector.kind,
            bundle=job.bundle_id,
            calibration=job.loaded.calibration_id,
            standard=job.loaded.standard_id,
            product=job.product,
            lot=job.lot,
            roll=job.roll,
            mode=mode,
            continuous=continuous,
            simulated=self._simulated,
            checks=" ".join(job.inspector.checks),
            specification=job.specification.model_dump_json(exclude_none=True),
        )
