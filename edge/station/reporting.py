"""Tells the records, the log, the page and the counts what the line has done."""

from collections.abc import Callable
from dataclasses import replace

from edge.core.arrays import Arrays
from edge.outputs.log import EventLog, Level
from edge.products.job import JobEvent
from edge.records.record import Event, Gap, Record
from edge.records.writer import RecordWriter
from edge.station.health import Condition
from edge.station.ledger import Draw
from edge.station.status import Counts

COUNTED = {"pass": "passed", "reject": "rejected", "review": "review", "uninspected": "uninspected"}
LEVELS: dict[str, Level] = {
    **dict.fromkeys(("warning", "alarm", "refused", "rolled_back", "bypass", "shadow"), "warning"),
    "fault": "error",
}

Listener = Callable[[Record, Draw | None], None]


class Reporter:
    """No call blocks."""

    def __init__(
        self, records: RecordWriter, log: EventLog, position_mm: Callable[[], float]
    ) -> None:
        self._records, self._log, self._position_mm = records, log, position_mm
        self.listeners: list[Listener] = []
        self.counts = Counts()
        self.last: Record | None = None
        self._told: tuple[str, str] | None = None

    def record(self, record: Record, measurement: Arrays | None, picture: Draw | None) -> None:
        self._records.add(record, measurement, picture)
        verdict, name = record.verdict, COUNTED[record.verdict.outcome]
        self.counts = replace(self.counts, **{name: getattr(self.counts, name) + 1})
        self.last = record
        if verdict.outcome != "pass" and record.job.mode != "bypass":
            self._log.info(f"part {record.part} {verdict.outcome}: {verdict.reason}")
        for listener in self.listeners:
            listener(record, picture)

    def gap(self, gap: Gap) -> None:
        self._records.gap(gap)
        self.counts = replace(self.counts, unrecorded=self.counts.unrecorded + (gap.parts or 0))
        self._log.warning(f"gap of {gap.parts} parts: {gap.reason}" if gap.parts else gap.reason)

    def event(self, kind: str, text: str) -> None:
        self.job_event(Event(kind, text))

    def job_event(self, event: Event | JobEvent) -> None:
        bundle = event.bundle_id if isinstance(event, JobEvent) else None
        position_mm = self._position_mm() if event.position_mm is None else event.position_mm
        self._records.event(Event(event.kind, event.text, bundle, position_mm))
        self._log.event(LEVELS.get(event.kind, "info"), f"{event.kind}: {event.text}")

    def condition(self, condition: Condition) -> None:
        """Each change is told once. A warning's details change with every part, so they are not."""
        summary = condition.state, condition.reason.partition(" (")[0]
        if summary != self._told:
            self._told = summary
            self.event(condition.state, condition.reason or "all is well")
