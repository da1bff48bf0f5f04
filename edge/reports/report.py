"""Write the report: one HTML page that needs nothing else, and its tables as CSV."""

import base64
import time
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from edge.checks.specification import Specification
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.core.events import Event
from edge.records.reader import RecordReader, Selection, Stored
from edge.reports import tables
from edge.reports.evidence import Evidence, gather
from edge.reports.files import FILES, PAGE
from edge.reports.parts import Parts
from edge.reports.parts_csv import write_parts
from edge.reports.rendering import render

HELD_ROWS = 5000
FAILED_PICTURES = 24
PASSED_PICTURES = 12
# The line's own. The other kinds name products and lots, which may be another customer's.
_OF_THE_LINE = {
    "starting", "running", "warning", "fault", "alarm", "acknowledged", "bypass", "shadow", "mode",
    "belt_stopped", "resumed", "stopped",
}  # fmt: skip


@dataclass(frozen=True)
class Summary:
    page: Path
    counts: dict[str, int]
    rolls: int
    unmeasured_m: float
    gaps: int
    undated: int


def write_report(
    records: Path, selection: Selection, output: Path, station: str, box: float | None = None
) -> Summary:
    _check_output(output)
    with RecordReader(records) as reader:
        evidence = gather(reader, records, selection, box)
        events, gallery = _events(reader, evidence), _gallery(reader, selection)
    parts, shown, metres = evidence.parts, evidence.for_templates(), _metres(evidence)
    page = render(
        "edge.reports",
        "report.html",
        **shown,
        **_provenance(parts),
        station=station,
        now_s=time.time(),
        reasons=_reasons(evidence),
        held=_held(parts, metres),
        moved=sum(count for words, count in evidence.counted() if words.booked_as),
        gallery=gallery,
        events=events,
    )
    output.mkdir(parents=True, exist_ok=True)
    (output / PAGE).write_text(page, encoding="utf-8", errors="replace")
    for name in FILES[1:]:
        (output / name).unlink(missing_ok=True)
    write_parts(output / "parts.csv", parts, metres)
    tables.write_tables(output, evidence, shown["classes"], events)
    unmeasured_m = round(sum(roll.unmeasured_m for roll in evidence.rolls), 2)
    sizes = len(evidence.rolls), unmeasured_m, len(evidence.gaps), shown["undated"]
    return Summary(output / PAGE, shown["counts"], *sizes)


def _check_output(output: Path) -> None:
    """An earlier report may be replaced, and nothing else."""
    page = output / PAGE
    if page.is_file() and b'content="Shadeline report"' in page.read_bytes()[:1000]:
        return
    if output.is_file() or any((output / name).exists() for name in FILES):
        raise InputError(f"{output} holds files that are no report's; choose another folder")


def _events(reader: RecordReader, evidence: Evidence) -> list[tuple[float, Event]]:
    selection, parts = evidence.selection, evidence.parts
    if not selection.is_named:
        return reader.events(selection.since_s, selection.until_s)
    if not evidence.span_s:
        return []
    events = [each for each in reader.events(*evidence.span_s) if each[1].kind in _OF_THE_LINE]
    # Each must lie between two selected parts that have no other goods between them.
    after = np.searchsorted(np.maximum.accumulate(parts.time_s), [time_s for time_s, _ in events])
    pairs = parts.id[np.maximum(after - 1, 0)].tolist(), parts.id[after].tolist()
    return [
        event
        for event, first, last in zip(events, *pairs, strict=True)
        if last - first < 2 or not reader.graded_between(first, last)
    ]


def _gallery(reader: RecordReader, selection: Selection) -> dict[str, list[tuple[Stored, str]]]:
    def newest(outcomes: tuple[str, ...], most: int) -> list[tuple[Stored, str]]:
        wanted, found = replace(selection, outcomes=outcomes, with_picture=True), []
        for stored in reader.records(wanted, newest=most):
            if jpeg := reader.picture(stored.id):
                found.append((stored, base64.b64encode(jpeg).decode()))
        return found

    return {
        "Latest parts that did not pass": newest(
            ("reject", "review", "uninspected"), FAILED_PICTURES
        ),
        "Latest of the passed parts that were sampled": newest(("pass",), PASSED_PICTURES),
    }


def _reasons(evidence: Evidence) -> list[tuple[tuple[str, str | None], int, str]]:
    """Of the parts that did not pass: each outcome and code, its count and an example in words."""
    counts: Counter[tuple[str, str | None]] = Counter()
    examples = {}
    for words, count in evidence.counted():
        if words.outcome != "pass":
            counts[words.outcome, words.code] += count
            examples[words.outcome, words.code] = words.reason
    return [(key, count, examples[key]) for key, count in counts.most_common()]


def _held(parts: Parts, metres: Array) -> list[tuple[Any, ...]]:
    return [
        (
            parts.id[row],
            parts.time_s[row],
            parts.jobs[parts.job[row]],
            metres[row],
            parts.wordings[parts.wording[row]],
        )
        for row in np.flatnonzero(parts.outcome)[:HELD_ROWS]
    ]


def _provenance(parts: Parts) -> dict[str, Any]:
    models: Counter[tuple[str | None, ...]] = Counter()
    modes: Counter[str] = Counter()
    counts = np.bincount(parts.job).tolist()
    for number, job in parts.jobs.items():
        limits = job.specification and str(Specification.model_validate_json(job.specification))
        made_by = job.product, job.bundle, job.calibration, job.standard, limits, job.mode
        models[made_by] += counts[number]
        modes[job.mode] += counts[number]
    return {"models": models, "modes": modes}


def _metres(evidence: Evidence) -> Array:
    metres = np.full(len(evidence.parts), np.nan)
    for roll in evidence.rolls:
        metres[roll.rows] = roll.start_m
    return metres
