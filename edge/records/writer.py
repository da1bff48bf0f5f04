"""Takes records from the line without ever making it wait, and stores them on its own thread."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path

from edge.core.arrays import Arrays
from edge.core.events import Event
from edge.core.store import pack_arrays
from edge.files.images import encode_image
from edge.products.spares import Spares
from edge.records.alerts import Alerts
from edge.records.archive import CLOCK_JUMP_S, Archive
from edge.records.cap import Cap, RecordSettings
from edge.records.database import Batch, Database
from edge.records.record import Draw, Gap, Mark, Record, gap_for, merge_gaps
from edge.records.rows import Picture, encode

COMMIT_EVERY_S = 0.4
QUEUE_RECORDS = 5_000
QUEUE_BYTES = 32_000_000
COMMIT_EARLY_AT_SHARE = 0.1  # Of either limit
CLOSE_TIMEOUT_S = 10.0


@dataclass
class _Queue:
    records: list[tuple[float, Record, Arrays | None, Draw | None]] = field(default_factory=list)
    events: list[tuple[float, Event]] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    mark: Mark | None = None
    measurement_bytes: int = 0
    overflowed: bool = False
    stored: threading.Event = field(default_factory=threading.Event)


class RecordWriter:
    """A bounded queue of records, events and gaps, and the thread that commits it in batches."""

    def __init__(
        self,
        folder: Path,
        settings: RecordSettings,
        warn: Callable[[str], None],
        clock: Callable[[], float] = time.time,
        monotonic: Callable[[], float] = time.monotonic,
        database: Callable[[Path], Database] = Database,
        spares: Spares | None = None,
    ) -> None:
        self._settings, self._warn = settings, warn
        self._clock, self._monotonic = clock, monotonic
        self._clock_offset_s = clock() - monotonic()
        self._lock, self._wake = threading.Lock(), threading.Event()
        self._queue = _Queue()
        self._passed = 0
        self._clean_stop: bool | None = None
        self._alerts = Alerts(self._announce, monotonic)
        cap = Cap(settings.size_cap_mb, self._alerts, spares)
        self._archive = Archive(folder, cap, self._alerts, database)
        # `last` is where earlier runs left off.
        self.last, self._last_record_s = self._archive.start(clock())
        self._numbers = count(self._archive.last_number + 1)
        self._thread = threading.Thread(target=self._run, name="records", daemon=True)
        self._thread.start()

    @property
    def warning(self) -> str | None:
        return self._alerts.text

    def add(
        self, record: Record, measurement: Arrays | None = None, picture: Draw | None = None
    ) -> Record:
        """Returns it with its number."""
        now_s, record = self._clock(), replace(record, number=next(self._numbers))
        with self._lock:
            queue, self._last_record_s = self._queue, now_s
            queue.mark = Mark(record.boot_id, record.part, record.position_mm)
            if len(queue.records) >= QUEUE_RECORDS:
                queue.gaps = merge_gaps(
                    [*queue.gaps, gap_for(record, now_s, "the disk was too slow")]
                )
                queue.overflowed = True
                return record
            if measurement is None or not self._keeps_picture(record):
                measurement = picture = None
            elif queue.measurement_bytes >= QUEUE_BYTES:
                measurement, picture, queue.overflowed = None, None, True
            else:
                queue.measurement_bytes += sum(array.nbytes for array in measurement.values())
            queue.records.append((now_s, record, measurement, picture))
            share = max(len(queue.records) / QUEUE_RECORDS, queue.measurement_bytes / QUEUE_BYTES)
        if share >= COMMIT_EARLY_AT_SHARE:
            self._wake.set()
        return record

    def event(self, event: Event) -> None:
        with self._lock:
            if len(self._queue.events) < QUEUE_RECORDS:
                self._queue.events.append((self._clock(), event))

    def gap(self, gap: Gap) -> None:
        end_s = self._clock() if gap.end_s is None else gap.end_s
        start_s = min(self._last_record_s, end_s) if gap.start_s is None else gap.start_s
        gap = replace(gap, start_s=start_s, end_s=end_s)
        with self._lock:
            self._queue.gaps = merge_gaps([*self._queue.gaps, gap])
            if gap.boot_id is not None and gap.first_part is not None and gap.parts:
                self._queue.mark = Mark(gap.boot_id, gap.first_part + gap.parts - 1, gap.to_mm)

    def flush(self) -> None:
        """Wait until what was added has been offered to the disk."""
        stored = self._queue.stored
        self._wake.set()
        if self._thread.is_alive():
            stored.wait(CLOSE_TIMEOUT_S)

    def close(self, clean: bool = True) -> None:
        """Unless `clean`, the next start records a gap."""
        self._clean_stop = clean
        self._wake.set()
        self._thread.join(CLOSE_TIMEOUT_S)

    def _keeps_picture(self, record: Record) -> bool:
        if record.verdict.outcome != "pass":
            return True
        self._passed += 1
        return (self._passed - 1) % self._settings.keep_passed_one_in == 0

    def _announce(self, text: str) -> None:
        self.event(Event("warning", text))
        self._warn(text)

    def _run(self) -> None:
        while self._clean_stop is None:
            self._wake.wait(COMMIT_EVERY_S)
            self._wake.clear()
            self._commit()
        self._commit()
        self._archive.close(self._clock(), self._clean_stop)

    def _commit(self) -> None:
        self._check_clock()
        with self._lock:
            queue, self._queue = self._queue, _Queue()
        if queue.overflowed:
            self._alerts.notice("slow", "the disk is too slow, so pictures or records were dropped")
        batch = Batch(events=queue.events, gaps=queue.gaps, mark=queue.mark)
        while queue.records:  # Taken out one by one, so that their arrays are freed as it goes.
            time_s, record, measurement, draw = queue.records.pop()
            try:
                picture = None if measurement is None else self._picture(measurement, draw)
                batch.rows.append(encode(time_s, record, picture))
            except Exception as error:  # One strange verdict must not end the records.
                batch.gaps.append(gap_for(record, time_s, "its verdict could not be stored"))
                self._alerts.notice("verdict", f"a verdict could not be stored ({error})")
        batch.rows.reverse()
        self._archive.store(batch, self._clock())
        queue.stored.set()

    def _picture(self, measurement: Arrays, draw: Draw | None) -> Picture:
        jpeg = b""
        try:
            jpeg = encode_image(draw(), ".jpg") if draw else jpeg
        except Exception as error:  # The record is worth keeping without it.
            self._alerts.notice("picture", f"a picture could not be drawn ({error})")
        return Picture(jpeg, pack_arrays(measurement))

    def _check_clock(self) -> None:
        offset_s = self._clock() - self._monotonic()
        jump_s, self._clock_offset_s = offset_s - self._clock_offset_s, offset_s
        if abs(jump_s) > CLOCK_JUMP_S:
            self._alerts.notice(
                "clock", f"the clock jumped by {jump_s:+.0f} s; records keep their order"
            )
