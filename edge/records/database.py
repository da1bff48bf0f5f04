"""Writing to the record database. Every call is one synced transaction."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, cast

from edge.core.durable import file_stamp, sync_folder
from edge.core.events import Event
from edge.records import schema
from edge.records.record import Gap, JobName, Mark
from edge.records.rows import Row

LOG_BYTES = 4_000_000  # The write-ahead log is folded into the database at about this size.
SUMMARY_BYTES = 300  # Of a part, beside its details: its row in `parts` and the indexes
_SAME_JOB = " AND ".join(f"{name} IS ?" for name in schema.JOB_COLUMNS.split(", "))


@dataclass
class Batch:
    rows: list[Row] = field(default_factory=list)
    events: list[tuple[float, Event]] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)
    mark: Mark | None = None

    def __bool__(self) -> bool:
        return bool(self.rows or self.events or self.gaps)

    def __add__(self, later: "Batch") -> "Batch":
        lists = self.rows + later.rows, self.events + later.events, self.gaps + later.gaps
        return Batch(*lists, later.mark or self.mark)

    @property
    def row_bytes(self) -> int:
        return sum(len(row.details) + SUMMARY_BYTES for row in self.rows)

    @property
    def picture_bytes(self) -> int:
        return sum(len(data) for row in self.rows for data in row.picture or ())

    def without_pictures(self) -> "Batch":
        rows = [replace(row, picture=None) if row.picture else row for row in self.rows]
        return replace(self, rows=rows)


class Database:
    """The writer's connection, which brings the file up to the present format."""

    def __init__(self, path: Path, timeout_s: float = 0.25) -> None:
        self.path = path
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
            # SQLite gives its side files this mode, and a technician's report may make them first.
            path.chmod(0o664)
            sync_folder(path.parent)
        self._inode = path.stat().st_ino
        self._connection = sqlite3.connect(path, timeout=timeout_s, check_same_thread=False)
        try:
            self._prepare()
        except BaseException:
            self._connection.close()
            raise

    def _prepare(self) -> None:
        version = schema.database_version(self._connection, self.path)
        self._connection.execute("PRAGMA journal_mode = WAL")
        self._connection.execute("PRAGMA synchronous = FULL")
        self._connection.execute("PRAGMA secure_delete = OFF")  # Would write each picture again.
        self._connection.execute(f"PRAGMA journal_size_limit = {LOG_BYTES}")
        self.is_new = version == 0
        for upgrade in schema.UPGRADES[version:]:
            self._connection.executescript(upgrade)

    def close(self) -> None:
        self._connection.close()

    def is_in_place(self) -> bool:
        """False once someone has moved, deleted or emptied the file: writes would be lost."""
        inode, size, _ = file_stamp(self.path) or (None, 0, 0)
        return inode == self._inode and size > 0

    def append(self, batch: Batch) -> None:
        with self._connection:
            names = [row.record.job for row in batch.rows] + [gap.job for gap in batch.gaps]
            jobs = {name: self.job_id(name) for name in dict.fromkeys(names)}
            self._append_rows(batch.rows, jobs)
            events = [(None, time_s, *vars(event).values()) for time_s, event in batch.events]
            self._insert("events", map(_storable, events))
            gaps = [{**vars(gap), "job": jobs[gap.job]}.values() for gap in batch.gaps]
            self._insert(f"gaps ({schema.GAP_COLUMNS})", map(_storable, gaps))
            self._insert("mark", [(1, *vars(batch.mark).values())] if batch.mark else [])

    def _append_rows(self, batch: list[Row], jobs: dict[JobName, int]) -> None:
        rows, number = [], self.last_number()
        for row in batch:  # No record is overwritten, whatever the line has counted.
            rows.append((number := max(row.record.number or 0, number + 1), row))
        parts = ((number, row.time_s, jobs[row.record.job], *row.summary) for number, row in rows)
        self._insert("parts", map(_storable, parts))
        self._insert("details", ((number, row.details) for number, row in rows))
        self._insert("pictures", ((number, *row.picture) for number, row in rows if row.picture))

    def _insert(self, table: str, rows: Iterable[Sequence[Any]]) -> None:
        if values := list(rows):
            places = ", ".join("?" * len(values[0]))
            self._connection.executemany(f"REPLACE INTO {table} VALUES ({places})", values)

    def job_id(self, name: JobName) -> int:
        values = _storable(vars(name).values())
        query = f"SELECT id FROM jobs WHERE {_SAME_JOB}"
        if not self._connection.execute(query, values).fetchone():
            self._insert("jobs", [(None, *values)])
        return int(self._value(query, *values))

    def last_number(self) -> int:
        return int(self._value("SELECT coalesce(max(id), 0) FROM details"))

    @contextmanager
    def amending(self, time_s: float, event: Event) -> Iterator[sqlite3.Connection]:
        """One transaction, for a change and the event that tells of it."""
        with self._connection as connection:
            self._insert("events", [_storable((None, time_s, *vars(event).values()))])
            yield connection

    def mark(self) -> Mark | None:
        found = self._connection.execute("SELECT boot_id, part, position_mm FROM mark").fetchone()
        return Mark(*found) if found else None

    def last_part(self) -> tuple[float, JobName] | None:
        found = self._connection.execute(
            f"SELECT time_s, {schema.JOB_COLUMNS} FROM parts JOIN jobs ON jobs.id = job "
            "ORDER BY parts.id DESC LIMIT 1"
        ).fetchone()
        return (found[0], schema.job_name(found[1:])) if found else None

    def has_parts(self) -> bool:
        return bool(self._value("SELECT EXISTS (SELECT 1 FROM parts)"))

    def replayable_bundles(self) -> set[str]:
        """Those that graded a part since the oldest kept measurement."""
        rows = self._connection.execute(
            "SELECT DISTINCT bundle FROM jobs WHERE "
            "(SELECT max(id) FROM parts WHERE job = jobs.id) >= (SELECT min(id) FROM pictures)"
        )
        return {bundle for (bundle,) in rows}

    def cap_bytes(self) -> float | None:
        """The size cap that these records were last kept under."""
        return cast(float | None, self._value("SELECT cap_bytes FROM totals"))

    def set_cap(self, cap_bytes: float) -> None:
        with self._connection as connection:
            connection.execute("UPDATE totals SET cap_bytes = ?", (cap_bytes,))

    def shrink(self) -> None:
        self._connection.execute("VACUUM")

    def used_bytes(self) -> int:
        pages = self._value("PRAGMA page_count") - self._value("PRAGMA freelist_count")
        return int(pages * self._value("PRAGMA page_size"))

    def fold_log(self) -> None:
        """The next write then reuses the log's space, where else it would need more."""
        self._connection.execute("PRAGMA wal_checkpoint")

    def free_bytes(self) -> int:
        """Inside the file, where rows can go without its growing."""
        return int(self._value("PRAGMA freelist_count") * self._value("PRAGMA page_size"))

    def picture_bytes(self) -> int:
        return int(self._value("SELECT picture_bytes FROM totals"))

    def drop_oldest_pictures(self, count: int) -> int:
        with self._connection as connection:
            return connection.execute(
                "DELETE FROM pictures WHERE id IN (SELECT id FROM pictures ORDER BY id LIMIT ?)",
                (count,),
            ).rowcount

    def drop_oldest_parts(self, count: int, reason: str) -> int:
        """Count them in one gap for each job. The newest stays, so that ids are never reused."""
        last = self._value(
            "SELECT min(min(id) + ? - 1, (SELECT max(id) - 1 FROM parts)) "
            "FROM (SELECT min(id) AS id FROM parts)",
            count,
        )
        with self._connection as connection:
            connection.execute(
                "INSERT INTO gaps SELECT 'cap-' || job, job, ?, count(*), NULL, min(time_s), "
                "max(time_s), NULL, NULL, NULL FROM parts NOT INDEXED WHERE id <= ? GROUP BY job "
                "ON CONFLICT (id) "
                "DO UPDATE SET parts = parts + excluded.parts, end_s = max(end_s, excluded.end_s)",
                (reason, last),
            )
            connection.execute(
                "DELETE FROM events WHERE time_s < (SELECT time_s FROM parts WHERE id = ?) "
                "AND bundle IS NULL",
                (last,),
            )
            connection.execute("DELETE FROM details WHERE id <= ?", (last,))
            return connection.execute("DELETE FROM parts WHERE id <= ?", (last,)).rowcount

    def _value(self, query: str, *parameters: Any) -> Any:
        return self._connection.execute(query, parameters).fetchone()[0]


def _storable(values: Iterable[Any]) -> list[Any]:
    """A name from a file or a shell may hold bytes that are no UTF-8, which SQLite refuses."""
    return [
        value.encode(errors="replace").decode() if isinstance(value, str) else value
        for value in values
    ]
