"""Tells the records, the log, the page and the counts what the line has done."""

import logging
from collections.abc import Callable
from dataclasses import replace

from edge.core.arrays import Arrays
from edge.core.events import Event
from edge.records.record import Draw, Gap, Record
from edge.records.writer import RecordWriter
from edge.station.health import Condition
from edge.station.status import Counts

COUNTED = {"pass": "passed", "reject": "rejected", "review": "review", "uninspected": "uninspected"}
_WARNINGS = (
    "warning", "alarm", "refused", "rolled_back", "belt_stopped", "bypass", "shadow", "restarted",
)  # fmt: skip
LEVELS = {**dict.fromkeys(_WARNINGS, logging.WARNING), "fault": logging.ERROR}

Listener = Callable[[Record, Draw | None], None]

log = logging.getLogger(__name__)


class Reporter:
    """Where records, gaps and events leave the line. No call blocks."""

    def __init__(self, records: RecordWriter, position_mm: Callable[[], float]) -> None:
        self._records, self._position_mm = records, position_mm
        self.listeners: list[Listener] = []
        self.counts = Counts()
        self.last: Record | None = None
        self._told: tuple[str, str] | None = None

    def record(self, record: Record, measurement: Arrays | None, picture: Draw | None) -> None:
        record = self._records.add(record, measurement, picture)
        verdict, name = record.verdict, COUNTED[record.verdict.outcome]
        self.counts = replace(self.counts, **{name: getattr(self.counts, name) + 1})
        self.last = record
        if verdict.outcome != "pass" and record.job.mode != "bypass":
            log.info("part %s %s: %s", record.number, verdict.outcome, verdict.reason)
        for listener in self.listeners:
            listener(record, picture)

    def gap(self, gap: Gap) -> None:
        self._records.gap(gap)
        self.counts = replace(self.counts, unrecorded=self.counts.unrecorded + (gap.parts or 0))
        log.warning(f"gap of {gap.parts} parts: {gap.reason}" if gap.parts else gap.reason)

    def tell(self, kind: str, text: str) -> None:
        self.event(Event(kind, text))

    def event(self, event: Event) -> None:
        if event.position_mm is None:
            event = replace(event, position_mm=self._position_mm())
        self._records.event(event)
        log.log(LEVELS.get(event.kind, logging.INFO), "%s: %s", event.kind, event.text)

    def condition(self, condition: Condition) -> None:
        """Each change is told once."""
        summary = condition.state, condition.topic or condition.reason
        if summary != self._told:
            self._told = summary
            self.tell(condition.state, condition.reason or "all is well")
