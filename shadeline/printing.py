"""Prints a running station's records as JSON Lines, without ever making the line wait."""

import queue
import threading
from contextlib import suppress

from edge.app.station import Station
from edge.records.record import Record
from shadeline.output import report

BACKLOG = 10_000  # Past this, a reader that has stalled loses lines; the records lose nothing.
DRAIN_S = 2.0


class RecordPrinter:
    def __init__(self, enabled: bool) -> None:
        self._enabled = enabled
        self._records: queue.SimpleQueue[Record | None] = queue.SimpleQueue()
        self._thread = threading.Thread(target=self._print, name="printer", daemon=True)
        self._thread.start()

    def follow(self, station: Station) -> None:
        if self._enabled:
            station.reporter.listeners.append(self._offer)

    def close(self) -> None:
        self._records.put(None)
        self._thread.join(DRAIN_S)

    def _offer(self, record: Record, _picture: object) -> None:
        if self._records.qsize() < BACKLOG:
            self._records.put(record)

    def _print(self) -> None:
        for record in iter(self._records.get, None):
            values = {**vars(record), **vars(record.job), **record.verdict.as_json()}
            del values["job"], values["verdict"]
            with suppress(OSError):
                report(True, values, "")
