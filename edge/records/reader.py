"""Reading records, also while the station writes them."""

import io
import json
import math
import os
import sqlite3
import unicodedata
import zipfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import TracebackType
from typing import Any

import numpy as np
from pydantic import TypeAdapter

from edge.core.arrays import Arrays
from edge.core.errors import InputError
from edge.core.events import Event
from edge.records import schema
from edge.records.record import Gap, JobName, Record
from edge.records.reserve import Reserve

_RECORD = TypeAdapter(Record)
_NO_END = 1 << 62
_ID_RANGE = "SELECT min(id), max(id) FROM parts WHERE"
_AMONG = "IN (SELECT value FROM json_each(?))"
CLOCK_SET_S = 1e9  # A computer with no battery and no network begins in 1970.


def _composed(name: str) -> str:
    """A keyboard and a Mac's file name may spell the same accented letter differently."""
    return unicodedata.normalize("NFC", name)


@dataclass(frozen=True)
class Selection:
    """Which parts to read. What is left out matches all."""

    product: str | None = None
    lot: str | None = None
    roll: str | None = None
    since_s: float = -math.inf
    until_s: float = math.inf
    outcomes: tuple[str, ...] = ()
    ids: tuple[int, ...] = ()
    with_picture: bool = False
    after_id: int = 0
    before_id: int | None = None
    ruled: bool = False
    moved: bool = False

    @property
    def is_named(self) -> bool:
        return (self.product, self.lot, self.roll) != (None, None, None)

    @property
    def is_timed(self) -> bool:
        return math.isfinite(self.since_s) or math.isfinite(self.until_s)

    def covers(self, job: JobName) -> bool:
        wanted = (self.product, job.product), (self.lot, job.lot), (self.roll, job.roll)
        return all(name is None or _composed(name) == _composed(own) for name, own in wanted)


@dataclass(frozen=True)
class Stored:
    id: int
    time_s: float
    record: Record
    ruling: str | None = None  # A person's: released or scrapped
    ruled_label: str | None = None
    booked_as: str | None = None  # Its lot and roll, before it was moved


EVERYTHING = Selection()


class RecordReader:
    """A view of the records at one moment, as a context manager."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / schema.FILE_NAME
        if not self._path.is_file():
            raise InputError(
                f"{folder} holds no records; give the folder of a station that has run"
            )
        # On read-only media SQLite cannot make its side files, and nothing can change.
        frozen = not os.access(folder, os.W_OK) and not Path(f"{self._path}-wal").exists()
        uri = f"{self._path.resolve().as_uri()}?mode=ro&immutable={int(frozen)}"
        self._pending_gaps = Reserve(folder).read().gaps
        try:
            self._connection = sqlite3.connect(uri, uri=True, isolation_level=None)
            if schema.database_version(self._connection, self._path) == 1:
                self._connection.executescript(schema.FORMAT_1_VIEWS)
            self._connection.execute("BEGIN")
            jobs = self._connection.execute(f"SELECT id, {schema.JOB_COLUMNS} FROM jobs")
            self.jobs = {row[0]: schema.job_name(row[1:]) for row in jobs}
        except sqlite3.Error as error:
            raise self._unreadable(error) from error

    def __enter__(self) -> "RecordReader":
        return self

    def __exit__(
        self, kind: object, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self._connection.close()
        if isinstance(error, sqlite3.Error):
            raise self._unreadable(error) from error

    def _unreadable(self, error: sqlite3.Error) -> InputError:
        return InputError(
            f"{self._path} cannot be read ({error}); restore a copy, or try sqlite3's .recover"
        )

    def select(
        self, columns: str, selection: Selection, order: str = "id", groups: str = ""
    ) -> sqlite3.Cursor:
        """Columns of the `parts` table. Users' names reach SQLite as values alone."""
        conditions = list(self._conditions(selection))
        where = " AND ".join(text for text, _ in conditions) or "1"
        grouped = f"GROUP BY {groups}" if groups else ""
        query = f"SELECT {columns} FROM parts WHERE {where} {grouped} ORDER BY {order}"
        return self._connection.execute(
            query, [each for _, values in conditions for each in values]
        )

    def _conditions(self, selection: Selection) -> Iterator[tuple[str, Sequence[Any]]]:
        # Indexes only bound the ids ("+" keeps SQLite off them), so that no rows need sorting.
        jobs = [number for number, job in self.jobs.items() if selection.covers(job)]
        first, last = selection.after_id + 1, (selection.before_id or _NO_END) - 1
        if len(jobs) < len(self.jobs):
            yield f"+job {_AMONG}", [json.dumps(jobs)]
            low, high = self._row(
                "SELECT min((SELECT min(id) FROM parts WHERE job = value)), "
                "max((SELECT max(id) FROM parts WHERE job = value)) FROM json_each(?)",
                json.dumps(jobs),
            )
            first, last = max(first, low or 1), min(last, high or 0)
        if selection.is_timed:
            span = selection.since_s, selection.until_s
            undated = self._undated_ids(*span)
            yield (
                "(+time_s >= ? AND +time_s < ? OR +time_s < ? AND +id BETWEEN ? AND ?)",
                [*span, CLOCK_SET_S, *undated],
            )
            low, high = self._row(f"{_ID_RANGE} time_s >= ? AND time_s < ?", *span)
            first = max(first, min(low or _NO_END, undated[0] or _NO_END))
            last = min(last, max(high or 0, undated[1] or 0))
        yield "id BETWEEN ? AND ?", [first, last]
        if selection.moved:
            yield "booked_as IS NOT NULL", []
        if selection.ruled:
            yield "(ruling IS NOT NULL OR ruled_label IS NOT NULL)", []
        if selection.outcomes:
            yield f"outcome {_AMONG}", [json.dumps(selection.outcomes)]
        if selection.ids:
            yield f"id {_AMONG}", [json.dumps(selection.ids)]
        if selection.with_picture:
            yield "id IN (SELECT id FROM pictures)", []

    def _undated_ids(self, since_s: float, until_s: float) -> Sequence[int | None]:
        """The first and last part with no true time that may have run in this span."""
        if not self._row("SELECT 1 FROM parts WHERE time_s < ? LIMIT 1", CLOCK_SET_S):
            return None, None
        before = self._row(f"{_ID_RANGE} time_s >= ? AND time_s < ?", CLOCK_SET_S, since_s)[1]
        after = self._row(f"{_ID_RANGE} time_s >= ?", max(until_s, CLOCK_SET_S))[0]
        between = CLOCK_SET_S, before or 0, after or _NO_END
        return self._row(f"{_ID_RANGE} time_s < ? AND +id > ? AND +id < ?", *between)

    def _row(self, query: str, *values: Any) -> Sequence[Any]:
        return self._connection.execute(query, values).fetchone() or ()

    def copy_to(self, target: sqlite3.Connection) -> None:
        """The whole database, as this reader sees it."""
        self._connection.backup(target)

    def last_ids(self) -> tuple[int, int]:
        """Of the parts and of the events."""
        part, event = self._row("SELECT (SELECT max(id) FROM parts), (SELECT max(id) FROM events)")
        return part or 0, event or 0

    def graded_beside(self, number: int, later: bool) -> JobName | None:
        """The job of the nearest part before or after this one that had any."""
        side = "> ? ORDER BY parts.id" if later else "< ? ORDER BY parts.id DESC"
        found = self._row(
            "SELECT job FROM parts JOIN jobs ON jobs.id = +job "
            f"WHERE checks != '' AND parts.id {side} LIMIT 1",
            number,
        )
        return self.jobs[found[0]] if found else None

    def selects_more_than(self, selection: Selection, count: int) -> bool:
        query = "SELECT (SELECT max(id) FROM parts) - (SELECT min(id) FROM parts) >= ?"
        if not self._connection.execute(query, (count,)).fetchone()[0]:
            return False
        return bool(self.select("id", selection, f"id LIMIT 1 OFFSET {count:d}").fetchone())

    def graded_between(self, first_id: int, last_id: int) -> bool:
        """Whether any part between two records had a job."""
        query = (
            "SELECT 1 FROM parts JOIN jobs ON jobs.id = +job "
            "WHERE parts.id > ? AND parts.id < ? AND checks != '' LIMIT 1"
        )
        return bool(self._connection.execute(query, (first_id, last_id)).fetchone())

    def nothing_matches(self, selection: Selection) -> str:
        """What to tell a user whose selection is empty."""
        if selection.ids:
            return f"no record {selection.ids[0]} matches; take the number from a report"
        for field in ("product", "lot", "roll"):
            wanted = getattr(selection, field)
            known = list(dict.fromkeys(getattr(job, field) for job in reversed(self.jobs.values())))
            if wanted is not None and _composed(wanted) not in map(_composed, known):
                latest = ", ".join(f"'{name}'" for name in known[:8]) or "none"
                return f"no record has {field} '{wanted}'; the latest are: {latest}"
        return "no record matches; check the names and the times"

    def records(
        self, selection: Selection = EVERYTHING, newest: int | None = None
    ) -> Iterator[Stored]:
        """In order; or, given `newest`, that many of the latest, the latest first."""
        columns = (
            "id, time_s, job, (SELECT record FROM details WHERE details.id = parts.id), "
            "ruling, ruled_label, booked_as"
        )
        rows = self.select(columns, selection, f"id DESC LIMIT {newest:d}" if newest else "id")
        for number, time_s, job, details, *corrections in rows:
            values = schema.upgraded_details(json.loads(details))
            record = _RECORD.validate_python({**values, "job": self.jobs[job], "number": number})
            yield Stored(number, time_s, record, *corrections)

    def numbered_events(
        self, most: int, kinds: Sequence[str] = (), after_id: int | None = None
    ) -> list[tuple[int, float, Event]]:
        """The latest, the latest first; or, given `after_id`, the next in order."""
        where, values = (f"kind {_AMONG}", [json.dumps(kinds)]) if kinds else ("1", [])
        rows = self._connection.execute(
            f"SELECT id, time_s, kind, text, bundle, position_mm FROM events WHERE {where} "
            f"AND id > ? ORDER BY id {'DESC' if after_id is None else ''} LIMIT {most:d}",
            [*values, after_id or 0],
        )
        return [(row[0], row[1], Event(*row[2:])) for row in rows]

    def events(
        self, since_s: float = -math.inf, until_s: float = math.inf
    ) -> list[tuple[float, Event]]:
        rows = self._connection.execute(
            "SELECT time_s, kind, text, bundle, position_mm FROM events "
            "WHERE time_s BETWEEN ? AND ? ORDER BY id",
            (since_s, until_s),
        )
        return [(row[0], Event(*row[1:])) for row in rows]

    def gaps(self) -> list[Gap]:
        """With those that wait in the reserved space."""
        rows = self._connection.execute(f"SELECT {schema.GAP_COLUMNS} FROM gaps ORDER BY rowid")
        stored = [
            Gap(why, parts, boot, self.jobs[job], *rest) for why, parts, boot, job, *rest in rows
        ]
        return list({gap.id: gap for gap in (*stored, *self._pending_gaps)}.values())

    def picture(self, number: int) -> bytes | None:
        """A JPEG file."""
        return self._kept("jpeg", number)

    def measurement(self, number: int) -> Arrays | None:
        data = self._kept("measurement", number)
        if data is None:
            return None
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as archive:
                return dict(archive)
        except (ValueError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"the measurement of record {number} is damaged") from error

    def _kept(self, column: str, number: int) -> bytes | None:
        query = f"SELECT {column} FROM pictures WHERE id = ?"
        found = self._connection.execute(query, (number,)).fetchone()
        return (found[0] or None) if found else None
