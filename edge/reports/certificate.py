"""A lot's or a roll's certificate for its customer, and a roll's ticket."""

import time
from collections.abc import Iterator
from dataclasses import dataclass

from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.records.corrections import booking
from edge.records.reader import RecordReader, Selection
from edge.reports.evidence import Evidence, gather, specification_of
from edge.reports.rendering import render
from edge.reports.rolls import roll_name
from edge.station.liveness import is_running, read_status

_TAKEN_OFF = "rejected"
_SAME_LENGTH = 0.1


@dataclass(frozen=True)
class Certificate:
    html: str
    conforms: bool
    objections: list[str]


def certify(
    folder: StationFolder,
    selection: Selection,
    station: str,
    order: str = "",
    customer: str | None = None,
    template: str = "certificate.html",
) -> Certificate:
    """Of a roll that ran more than once, only the last run counts."""
    with RecordReader(folder.records) as reader:
        evidence = gather(reader, folder.records, selection, last_runs=True)
        objections = [*_unfinished(folder, reader, evidence), *_objections(evidence)]
        moved = _moved(reader, evidence)
    graded = [job for job in evidence.parts.jobs.values() if job.checks]
    terms = [specification_of(folder.records, job) for job in graded]
    own = {each.customer for each in terms if each.customer}
    if len({name.casefold() for name in (*own, *filter(None, [customer]))}) > 1:
        raise InputError(
            f"it was graded for {' and '.join(sorted(own))}, and a certificate is for one; "
            "leave out --customer, or choose one --roll"
        )
    released = sum(count for words, count in evidence.counted() if words.ruling == "released")
    html = render(
        "edge.reports",
        template,
        **evidence.for_templates(),
        station=station,
        now_s=time.time(),
        order=order,
        customer=customer or min(own, default=""),
        moved=moved,
        products=list(dict.fromkeys(job.product for job in graded)),
        terms=list(
            dict.fromkeys(str(each.model_copy(update={"customer": None})) for each in terms)
        ),
        continuous=any(job.continuous for job in graded),
        released=released,
        unconfirmed=sum(
            count
            for words, count in evidence.counted()
            if words.action == _TAKEN_OFF and words.confirmation != "confirmed" and not words.ruling
        ),
        objections=objections,
    )
    return Certificate(html, not objections, objections)


def _unfinished(folder: StationFolder, reader: RecordReader, evidence: Evidence) -> Iterator[str]:
    """The last of it is still on the belt, and has no record, until other goods have followed."""
    parts = evidence.parts
    if not len(parts) or not is_running(folder):
        return
    if reader.graded_beside(int(parts.id[-1]), later=True) is None:
        last, status = parts.jobs[parts.job[-1]], read_status(folder)
        if last.continuous or (status.product, status.lot, status.roll) == roll_name(last):
            yield "It has not finished running."


def _moved(reader: RecordReader, evidence: Evidence) -> int:
    """Parts that were moved into it, or out of it."""
    own = {booking(job) for job in evidence.parts.jobs.values()}
    rows = reader.select("booked_as, job, count(*)", Selection(moved=True), "job", "booked_as, job")
    return sum(n for first, job, n in rows if first in own or job in evidence.parts.jobs)


def _objections(evidence: Evidence) -> Iterator[str]:
    """Conformity is earned. A piece that was taken off is no part of the delivery; a length is."""
    parts = evidence.parts
    if not (parts.outcome == 0).any():
        yield "No part passed."
    if evidence.gaps:
        yield "Some of it has no record."
    continuous = parts.of_job(lambda job: job.continuous).astype(bool)
    lengths = sum(
        count
        for words, count in evidence.counted(continuous)
        if words.ruling == "scrapped" or (words.outcome != "pass" and words.ruling is None)
    )
    pieces = sum(
        count
        for words, count in evidence.counted(~continuous)
        if words.outcome != "pass" and words.ruling is None and words.action != _TAKEN_OFF
    )
    if lengths:
        yield f"Lengths that did not pass, and are still in the roll: {lengths:,}."
    if pieces:
        yield f"Parts that did not pass, and may not have been taken off: {pieces:,}."
    for roll in evidence.rolls:
        sizes = [len(each.rows) for each in evidence.earlier_runs if each.name == roll.name]
        if any(abs(size - len(roll.rows)) > _SAME_LENGTH * size for size in sizes):
            yield f"Roll {roll.title} is not as long as an earlier run, so it may not be all of it."
        if roll.continuous and roll.unmeasured_m > 0.05:
            yield f"Roll {roll.title}: {roll.unmeasured_m:,.1f} m was not measured."
    for shade in evidence.shades:
        for name in shade.past_limits if shade.roll.continuous else ():
            yield f"Roll {shade.roll.title} is past its limit from {name} to {name}."
    for grade in evidence.grades:
        if grade.quality not in (None, "first"):
            quality = "second quality" if grade.quality == "second" else grade.quality
            yield f"Roll {grade.roll.title} is {quality}."
