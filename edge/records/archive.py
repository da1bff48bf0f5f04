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
from edge.records.database import LOG_BYTES, Batch, Database
from edge.records.gaps import CANNOT_WRITE, gap_for, merge
from edge.records.record import Gap, JobName, Mark
from edge.records.reserve import Note, Reserve
from edge.records.rows import Row

HELD_RECORDS = 2_400  # Kept in memory while nothing can be written: two minutes at 20 a second
HELD_EVENTS = 1_000
WARN_AT_SHARE = 0.75
CLOCK_JUMP_S = 5.0


class Archive:
    """Used by one thread at a time. Only `start` raises: InputError, for a newer format."""

    def __init__(
        self, folder: Path, cap_bytes: float, alerts: Alerts, database: Callable[[Path], Database]
    ) -> None:
        self._path = folder / schema.FILE_NAME
        self._budget_bytes = max(cap_bytes / 2, cap_bytes - 3 * LOG_BYTES)
        self._alerts, self._open = alerts, database
        self._reserve = Reserve(folder)
        self._database: Database | None = None
        self._held = Batch()

    def start(self, now_s: float) -> tuple[Mark | None, float]:
        """Record a gap if the last stop was unclean. Gives the last part, and its time."""
        note, mark, last_s, job = Note(running=False), None, None, JobName()
        with suppress(OSError):
            note = self._reserve.read()
        try:
            mark = self._opened().mark()
            last_s, job = self._opened().last_part() or (last_s, job)
        except (sqlite3.Error, OSError) as error:
            self._fail(error, now_s)
        if not _reaches(mark, note.mark):  # Else the database took them just before the stop.
            self._held += Batch(gaps=list(note.gaps), mark=note.mark)
        mark = self._held.mark or mark
        if note.running:
            reason = "the station stopped without closing its records"
            self._held.gaps.append(Gap(reason, job=job, start_s=last_s or now_s, end_s=now_s))
        if last_s is not None and now_s < last_s - CLOCK_JUMP_S:
            behind = f"the clock is {last_s - now_s:.0f} s behind the last record"
            self._alerts.notice("clock", f"{behind}; set the time")
        self._note(running=True)
        return mark, last_s or now_s

    def store(self, batch: Batch, now_s: float) -> None:
        batch, self._held = self._held + batch, Batch()
        try:
            if batch:
                self._append(batch)
        except (sqlite3.Error, OSError, InputError) as error:
            self._hold(batch)
            self._fail(error, now_s)
        self._note(running=True)

    def close(self, now_s: float, clean: bool) -> None:
        self.store(Batch(), now_s)
        self._note(running=not clean)
        self._close_database()

    def _append(self, batch: Batch) -> None:
        database = self._opened()
        batch = self._fit_under_cap(database, batch)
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

    def _fit_under_cap(self, database: Database, batch: Batch) -> Batch:
        measurement_bytes = database.used_bytes() - database.picture_bytes() + batch.row_bytes
        if measurement_bytes + batch.picture_bytes > self._budget_bytes:
            batch = batch.without_pictures()
        room_bytes = self._budget_bytes - batch.row_bytes - batch.picture_bytes
        step = max(1, int(self._budget_bytes / 4e6))
        while database.used_bytes() > room_bytes:
            if database.drop_oldest_pictures(min(step, 32)):
                continue
            if not database.drop_oldest_parts(min(50 * step, 5_000), "dropped at the size cap"):
                break
            self._alerts.notice(
                "dropping", "records are at their size cap, and the oldest are being dropped"
            )
        if measurement_bytes > WARN_AT_SHARE * self._budget_bytes:
            self._alerts.set(
                "cap",
                f"measurements fill over {WARN_AT_SHARE:.0%} of records.size_cap_mb; raise it or "
                "move the records folder away, or the oldest will be dropped",
            )
        else:
            self._alerts.clear("cap")
        return batch

    def _hold(self, batch: Batch) -> None:
        rows = batch.without_pictures().rows
        gaps = merge(batch.gaps + _gaps_for(rows[HELD_RECORDS:]))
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
        text = f"the record database was damaged, and is set aside in {aside.name}"
        self._held.gaps.append(Gap(text, start_s=0.0, end_s=now_s))
        self._alerts.notice("damage", text)

    def _opened(self) -> Database:
        if self._database and not self._database.is_in_place():
            self._close_database()
            self._alerts.notice("moved", "the record database was taken away; a new one has begun")
        self._database = self._database or self._open(self._path)
        return self._database

    def _close_database(self) -> None:
        if self._database:
            with suppress(sqlite3.Error):
                self._database.close()
        self._database = None

    def _note(self, running: bool) -> None:
        # Records held in memory are noted as lost, which they are if the power fails now.
        gaps = merge(self._held.gaps + _gaps_for(self._held.rows))
        try:
            self._reserve.write(Note(running, tuple(gaps), self._held.mark))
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
