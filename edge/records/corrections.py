"""What people add to the records afterwards. The station's own verdict is never changed."""

import json
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from typing import Literal

from edge.core.documents import plain_name
from edge.core.errors import InputError
from edge.core.events import Event
from edge.core.folder import StationFolder
from edge.products.changes import taught_classes
from edge.records import schema
from edge.records.database import Database
from edge.records.reader import RecordReader, Selection, Stored
from edge.records.record import JobName

Ruling = Literal["released", "scrapped"]
MOST_MOVED = 200_000
_WAIT_S = 5.0


@contextmanager
def _amending(
    station: StationFolder, event: Event
) -> Iterator[tuple[Database, sqlite3.Connection]]:
    try:
        with (
            closing(Database(station.records / schema.FILE_NAME, _WAIT_S)) as database,
            database.amending(time.time(), event) as connection,
        ):
            yield database, connection
    except sqlite3.Error as error:
        raise InputError(f"the records cannot be written ({error}); check the disk") from error


def add_event(station: StationFolder, kind: str, text: str) -> None:
    with _amending(station, Event(kind, text)):
        pass


def stored_part(reader: RecordReader, number: int) -> Stored:
    for stored in reader.records(Selection(ids=(number,))):
        return stored
    raise InputError(f"there is no part {number}; take the number from the page or a report")


def classes_for(station: StationFolder, job: JobName) -> list[str]:
    """Those that its model knew, if the bundle is still here."""
    bundle = station.bundles / str(job.bundle)
    if not (job.has_check("class") and bundle.is_dir()):
        return []
    return taught_classes(bundle)


def rule(
    station: StationFolder, number: int, ruling: Ruling | None, label: str | None, cause: str
) -> str:
    """A later ruling replaces an earlier one; the events keep both. Returns the event's words."""
    with RecordReader(station.records) as reader:
        record = stored_part(reader, number).record
    outcome = record.verdict.outcome
    if ruling == "released" and outcome != "review":
        raise InputError(f"part {number} is {outcome}; only one for review can be released")
    if label is not None and label not in (known := classes_for(station, record.job)):
        raise InputError(
            f"there is no class {label}; give one of {', '.join(known)}"
            if known
            else f"part {number} has no classes to choose among"
        )
    said = " and ".join(filter(None, (ruling, label and f"classed as {label}")))
    text = f"part {number} was {said}"
    with _amending(station, Event("ruled", f"{text} ({cause})")) as (_, connection):
        connection.execute(
            "UPDATE parts SET ruling = coalesce(?, ruling), ruled_label = coalesce(?, ruled_label) "
            "WHERE id = ?",
            (ruling, label, number),
        )
    return text


def move(
    station: StationFolder, selection: Selection, lot: str | None, roll: str | None, cause: str
) -> int:
    """Book parts to another lot or roll. Each keeps the names that it was first booked to."""
    names = {
        field: plain_name(name)
        for field, name in (("lot", lot), ("roll", roll))
        if name is not None
    }
    with RecordReader(station.records) as reader:
        if reader.selects_more_than(selection, MOST_MOVED):
            raise InputError(f"up to {MOST_MOVED:,} parts move at once; give --first and --last")
        rows = reader.select("id, job, time_s", selection).fetchall()
        if not rows:
            raise InputError(reader.nothing_matches(selection))
        (first, _, start_s), (last, _, end_s) = rows[0], rows[-1]
        beside = reader.graded_beside(first, later=False), reader.graded_beside(last, later=True)
        jobs = {job: reader.jobs[job] for _, job, _ in rows}
    own = jobs[rows[0][1]]
    if own.continuous and all(_same_run(own, each) for each in beside):
        raise InputError("these lengths lie in the middle of their roll; move its head or its tail")
    if len({job.product for job in jobs.values() if job.product}) > 1:
        raise InputError("these parts are of several products; add --product")
    olds = "; ".join(dict.fromkeys(map(booking, jobs.values())))
    goal = ", ".join(f"{field} {name}" for field, name in names.items())
    text = f"{len(rows)} parts, {first} to {last}, from {olds} to {goal} ({cause})"
    with _amending(station, Event("moved", text)) as (database, connection):
        for number, job in jobs.items():
            moved = replace(job, lot=names.get("lot", job.lot), roll=names.get("roll", job.roll))
            # They join the run of their new roll, if they lie next to it.
            runs = (each.run for each in beside if each and booking(each) == booking(moved))
            new = database.job_id(replace(moved, run=next(runs, job.run)))
            ids = json.dumps([part for part, own, _ in rows if own == number])
            connection.execute(
                "UPDATE parts SET job = ?, booked_as = coalesce(booked_as, ?) "
                "WHERE id IN (SELECT value FROM json_each(?))",
                (new, booking(job), ids),
            )
            connection.execute(
                "UPDATE gaps SET job = ? WHERE job = ? AND end_s BETWEEN ? AND ?",
                (new, number, start_s, end_s),
            )
    return len(rows)


def _same_run(job: JobName, other: JobName | None) -> bool:
    return other is not None and (booking(job), job.run) == (booking(other), other.run)


def booking(job: JobName) -> str:
    return f"lot {job.lot or '(none)'}, roll {job.roll or '(none)'}"
