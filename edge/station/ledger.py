"""Accounts for every part that was seen: one record each, or a place in a gap, in order."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import takewhile

from edge.checks.verdict import Finding, decide
from edge.core.arrays import Arrays
from edge.products.job import Job
from edge.records.record import Draw, Gap, JobName, Mark, Mode, Record
from edge.station.entry import Entry
from edge.station.gate_check import UNKNOWN, GateCheck
from edge.station.settings import LineSettings
from edge.station.watch.things import Span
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
    wire.UNCLEARED: Finding(
        "uninspected", "uncleared", "the camera did not see empty belt before and behind it"
    ),
}
UNSENSED = Finding("uninspected", "unsensed", "the camera found it, but the part sensor missed it")
NOT_EXPOSED = Finding(
    "uninspected",
    "no_frame",
    "not exposed: the belt is too fast for the camera, or the link was down",
)


class Ledger:
    """The parts on the belt, each of which leaves it as a record."""

    def __init__(
        self,
        last: Mark | None,
        config: LineSettings,
        gates: GateCheck,
        on_record: Callable[[Record, Arrays | None, Draw | None], None],
        on_gap: Callable[[Gap], None],
    ) -> None:
        self._on_record, self._on_gap = on_record, on_gap
        self._gates, self._longest_mm = gates, config.belt.max_part_mm
        self._continuous = config.belt.cloth_length_mm is not None
        self._position_mm = -math.inf  # Of the belt, by the last event
        self._simulated = config.devices == "simulator"
        self._boot_id = last.boot_id if last else None
        self.next_part = last.part + 1 if last else 0
        self._counted_mm = last.position_mm if last else None
        self.entries: dict[int, Entry] = {}
        self._gaps: deque[Gap] = deque()  # Each waits for the records of the parts before it.

    def connected(self, boot_id: int) -> None:
        self.abandon("the controller restarted before the part reached the gate", False)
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
        if not entry.sensed:
            entry.objections.append(UNSENSED)
        self.next_part = entry.part + 1

    def sensed_spans(self) -> list[tuple[Span, bool]]:
        """Each part that the sensor saw, and whether its length is known or only bounded."""
        entries = [entry for entry in self.entries.values() if entry.sensed]
        ends_mm = [*(entry.position_mm for entry in entries[1:]), math.inf]
        return [
            (entry.span, True)
            if entry.length_mm is not None
            else ((entry.position_mm, min(entry.position_mm + self._longest_mm, end_mm)), False)
            for entry, end_mm in zip(entries, ends_mm, strict=False)
        ]

    def advance(self, position_mm: float) -> None:
        """The belt has reached this position, and nothing before it is still to be heard of."""
        self._position_mm = position_mm
        for entry in self.entries.values():
            self._gates.follow(entry, position_mm)
        for entry in list(
            takewhile(lambda each: each.decided and each.action, self.entries.values())
        ):
            self._record(self.entries.pop(entry.part))

    def settle(self, decided: Decided, mode: Mode) -> None:
        entry = self.entries.get(decided.part)
        if entry is None:
            return
        entry.decided, entry.length_mm = decided, decided.length_mm
        if entry.task is not None:
            entry.task.cancelled = True
        if decided.cause != wire.NOT_ACTING:
            entry.mode = "inspect"
        elif entry.mode == "inspect":
            entry.mode = mode
        if decided.cause == wire.BY_VERDICT:
            entry.answer = wire.ACCEPTED  # Even if the acknowledgement itself was lost
        unanswered = entry.route is None and entry.sensed
        if (
            unanswered
            and not entry.exposures
            and decided.cause in (wire.NO_VERDICT, wire.NOT_ACTING)
        ):
            entry.objections.append(NOT_EXPOSED)
        elif unanswered or decided.cause in OBJECTIONS:
            entry.objections.append(OBJECTIONS.get(decided.cause, OBJECTIONS[wire.NO_VERDICT]))
        self.advance(decided.position_mm)

    def abandon(self, reason: str, rejecting: bool) -> None:
        """Record the parts of which the controller will say no more.

        `rejecting`: it has taken leave of the host, so it rejects all that it has not decided.
        """
        for entry in list(self.entries.values()):
            if entry.decided is None:
                entry.objections.append(Finding("uninspected", "interrupted", reason))
                entry.action = entry.action or (
                    self._gates.commanded(wire.REJECT) if rejecting else UNKNOWN
                )
            elif entry.action is None:
                entry.action = self._gates.cut_off(entry, self._position_mm, rejecting)
            self._record(self.entries.pop(entry.part))

    def _record(self, entry: Entry) -> None:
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
            length_mm=entry.length_mm,
            exposures=entry.exposures,
            gate=entry.route,
            acknowledgement=None if entry.answer is None else ANSWERS.get(entry.answer),
            latency_ms=entry.latency_ms,
            action=entry.action,
            confirmation=entry.confirmation,
            judged="pass" if overruled else None,
        )
        if job is None or measurement is None:
            self._on_record(record, None, None)
        else:
            draw = partial(job.inspector.marked_picture, measurement, verdict)
            self._on_record(record, measurement, draw)
        self._release_gaps()

    def _release_gaps(self) -> None:
        oldest = next(iter(self.entries), self.next_part)
        while self._gaps and (self._gaps[0].first_part or 0) < oldest:
            self._on_gap(self._gaps.popleft())

    def _name(self, job: Job | None, mode: Mode) -> JobName:
        continuous = self._continuous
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
            run=job.run,
        )
