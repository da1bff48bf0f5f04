"""Keeps batches safe through a full disk, a damaged file, the size cap and an unclean stop."""

import secrets
import sqlite3
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from edge.core.errors import InputError
from edge.records import schema
from edge.records.alerts import Alerts
from edge.records.cap import Cap
from edge.records.database import Batch, Database
from edge.records.record import CANNOT_WRITE, UNCLEAN_STOP, Gap, JobName, Mark, gap_for, merge_gaps
from edge.records.reserve import Note, Reserve
from edge.records.rows import Row

HELD_RECORDS = 2_400  # Kept in memory while nothing can be written: two minutes at 20 a second
HELD_EVENTS = 1_000

CLOCK_JUMP_S = 5.0


class Archive:
    """The records' folder. One thread uses it. Only `start` raises, at a newer format."""

    def __init__(
        self, folder: Path, cap: Cap, alerts: Alerts, database: Callable[[Path], Database]
    ) -> None:
        self._path = folder / schema.FILE_NAME
        self._cap, self._alerts, self._open = cap, alerts, database
        self._has_parts = False
        self._reserve = Reserve(folder)
        self._database: Database | None = None
        self._held = Batch()
        self.last_number = 0  # Of the earlier runs' records

    def start(self, now_s: float) -> tuple[Mark | None, float]:
        """Record a gap if the last stop was unclean. Gives the last part, and its time."""
        note, mark, last_s, job = Note(running=False), None, None, JobName()
        with suppress(OSError):
            note = self._reserve.read()
        self._has_parts, ran_before = note.has_parts, self._reserve.file.path.exists()
        try:
            # A note of format 1 does not say, but it never lay beside a new database.
            self._has_parts = note.has_parts or (self._opened().is_new and ran_before)
            self._mind_loss(now_s)
            mark, self.last_number = self._opened().mark(), self._opened().last_number()
            last_s, job = self._opened().last_part() or (last_s, job)
        except (sqlite3.Error, OSError) as error:
            self._fail(error, now_s)
        if not _reaches(mark, note.mark):  # Else the database took them just before the stop.
            self._held += Batch(gaps=list(note.gaps), mark=note.mark)
        mark = self._held.mark or mark
        if note.running:
            self._held.gaps.append(Gap(UNCLEAN_STOP, job=job, start_s=last_s or now_s, end_s=now_s))
        if last_s is not None and now_s < last_s - CLOCK_JUMP_S:
            behind = f"the clock is {last_s - now_s:.0f} s behind the last record"
            self._alerts.notice("clock", f"{behind}; set the time")
        self._note(running=True)
        return mark, last_s or now_s

    def store(self, batch: Batch, now_s: float) -> None:
        self._held += batch
        try:
            if self._held:
                self._mind_loss(now_s)
                self._append(self._held)
                self._has_parts |= bool(self._held.rows)
            self._held = Batch()
        except (sqlite3.Error, OSError, InputError) as error:
            self._hold(self._held)
            self._fail(error, now_s)
        self._note(running=True)

    def close(self, now_s: float, clean: bool) -> None:
        self.store(Batch(), now_s)
        self._note(running=not clean)
        self._close_database()

    def _append(self, batch: Batch) -> None:
        database = self._opened()
        batch = self._cap.make_room(database, batch)
        try:
            database.append(batch)
        except sqlite3.OperationalError as error:
            if "full" not in str(error) and "I/O" not in str(error):
                raise
            self._append_to_full_disk(database, batch.without_pictures())
            self._alerts.notice(
                "disk", "the disk is full, so pictures are dropped; free some space"
            )
        self._alerts.clear("write")

    def _append_to_full_disk(self, database: Database, batch: Batch) -> None:
        with suppress(sqlite3.OperationalError):
            database.fold_log()
        try:
            database.append(batch)
        except sqlite3.OperationalError:
            # Only where that can help: a disk that takes no write at all must not cost pictures.
            if database.free_bytes() > batch.row_bytes + 65_536:
                raise
            database.drop_oldest_pictures(4)
            database.append(batch)

    def _mind_loss(self, now_s: float) -> None:
        if self._has_parts and not self._opened().has_parts():
            self._lost("the record database was emptied or taken away", now_s)

    def _lost(self, text: str, now_s: float) -> None:
        self._has_parts = False
        self._held.gaps.append(Gap(text, start_s=0.0, end_s=now_s))
        self._alerts.notice("lost", text)

    def _hold(self, batch: Batch) -> None:
        rows = batch.without_pictures().rows
        gaps = merge_gaps(batch.gaps + _gaps_for(rows[HELD_RECORDS:]))
        self._held = Batch(rows[:HELD_RECORDS], batch.events[:HELD_EVENTS], gaps, batch.mark)

    def _fail(self, error: Exception, now_s: float) -> None:
        if schema.is_damage(error):
            try:
                return self._set_aside(now_s)
            except OSError as failure:
                error = failure
        self._alerts.set("write", f"{CANNOT_WRITE} ({error}); check the disk")

    def _set_aside(self, now_s: float) -> None:
        stamp = time.strftime("%Y%m%d-%H%M%S", time.gmtime(now_s))
        aside = self._path.with_name(f"damaged-{stamp}-{secrets.token_hex(2)}")
        aside.mkdir()
        # Moved before closing, which would fold the log into the damaged file.
        for file in self._path.parent.glob(f"{self._path.name}*"):
            file.rename(aside / file.name)
        self._close_database()
        self._lost(f"the record database was damaged, and is set aside in {aside.name}", now_s)

    def _opened(self) -> Database:
        if self._database and not self._database.is_in_place():
            self._close_database()

        if self._database is None:
            self._database = self._open(self._path)
            self._cap.adopt(self._database)
        return self._database

    def _close_database(self) -> None:
        if self._database:
            with suppress(sqlite3.Error):
                self._database.close()
        self._database = None

    def _note(self, running: bool) -> None:
        # Records held in memory are noted as lost, which they are if the power fails now.
        gaps = merge_gaps(self._held.gaps + _gaps_for(self._held.rows))
        try:
            self._reserve.write(Note(running, tuple(gaps), self._held.mark, self._has_parts))
            self._alerts.clear("reserve")
        except OSError as error:
            self._alerts.set(
                "reserve", f"gaps cannot be recorded ({error.strerror}); check the disk"
            )


def _gaps_for(rows: list[Row]) -> list[Gap]:
    """Only the ends of each run are looked at: this happens at every try on a full disk."""
    gaps = []
    runs = groupby(
        enumerate(rows),
        lambda item: (item[1].record.part - item[0], item[1].record.boot_id, item[1].record.job),
    )
    for _, numbered in runs:
        run = [row for _, row in numbered]
        first, last = (gap_for(row.record, row.time_s, CANNOT_WRITE) for row in (run[0], run[-1]))
        gaps.append(replace(first, parts=len(run), end_s=last.end_s, to_mm=last.to_mm))
    return gaps


def _reaches(stored: Mark | None, noted: Mark | None) -> bool:
    if stored is None or noted is None:
        return False
    return stored.boot_id == noted.boot_id and stored.part >= noted.part
