"""Write the report: one HTML page that needs nothing else, and its tables as CSV."""

import base64
import math
import time
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache, lru_cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from edge.checks.specification import Specification, read_first_specification
from edge.colour.difference import unit_of
from edge.colour.spaces import hex_codes
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.core.events import Event
from edge.core.folder import StationFolder
from edge.records.reader import RecordReader, Selection, Stored
from edge.records.record import Gap, JobName
from edge.reports import tables
from edge.reports.chart import LEFT, RIGHT, Axis
from edge.reports.four_point import RollGrade, grade_rolls
from edge.reports.parts import Parts, Words, count_outcomes, load_parts
from edge.reports.parts_csv import write_parts
from edge.reports.rendering import render
from edge.reports.roll_map import WIDTH_PX, map_roll
from edge.reports.rolls import Roll, find_rolls
from edge.reports.shades import sort_shades, taper_of

PAGE = "report.html"
FILES = (
    PAGE,
    "parts.csv",
    "rolls.csv",
    "points.csv",
    "flaws.csv",
    "classes.csv",
    "gaps.csv",
    "events.csv",
)
MAPPED_ROLLS = 40
MAPPED_FLAWS = 2000  # Of a roll
LISTED_ROWS = 300
FAILED_PICTURES = 24
PASSED_PICTURES = 12


@dataclass(frozen=True)
class Summary:
    page: Path
    counts: dict[str, int]
    rolls: int
    unmeasured_m: float
    gaps: int


def write_report(
    records: Path, selection: Selection, output: Path, station: str, box: float | None = None
) -> Summary:
    """`box` sets the side of a 555 box in CIELAB units; by default it follows the tolerance."""
    _check_output(output)
    with RecordReader(records) as reader:
        parts = load_parts(reader, selection)
        span_s = (parts.time_s.min(), parts.time_s.max()) if len(parts) else None
        gaps = [gap for gap in reader.gaps() if _concerns(gap, selection, span_s)]
        if not len(parts) and not gaps:
            raise InputError(reader.nothing_matches(selection))
        rolls = find_rolls(parts, gaps, reader, cache(partial(_specification, records)))
        grades = grade_rolls(rolls, parts, reader)
        events = _events(reader, selection, span_s)
        gallery = _gallery(reader, selection)
    dyed = [roll for roll in rolls if roll.has_shade]
    shades, classes = sort_shades(dyed, box), _classes(parts)
    counts = count_outcomes(parts.outcome)
    page = render(
        "edge.reports",
        "report.html",
        station=station,
        selection=selection,
        span_s=span_s,
        now_s=time.time(),
        counts=counts,
        rolls=rolls,
        shades=shades,
        tapers=[list(same) for _, same in groupby(shades, lambda shade: taper_of(shade.roll))],
        unit_of=unit_of,
        swatch=lambda lab: hex_codes([lab])[0],
        maps=[map_roll(roll, parts) for roll in _rolls_to_map(dyed)],
        grades=grades,
        flaw_maps=[_flaw_map(grade) for grade in grades if grade.flaws][:MAPPED_ROLLS],
        mapped_flaws=MAPPED_FLAWS,
        classes=classes,
        reasons=_reasons(parts),
        gallery=gallery,
        gaps=gaps,
        events=events,
        listed=LISTED_ROWS,
        **_provenance(parts),
    )
    output.mkdir(parents=True, exist_ok=True)
    (output / PAGE).write_text(page, encoding="utf-8", errors="replace")
    for name in FILES[1:]:
        (output / name).unlink(missing_ok=True)
    write_parts(output / "parts.csv", parts, _metres(parts, rolls))
    tables.write_tables(output, shades, grades, classes, gaps, events)
    unmeasured_m = round(sum(roll.unmeasured_m for roll in rolls), 2)
    return Summary(output / PAGE, counts, len(rolls), unmeasured_m, len(gaps))


def _specification(records: Path, job: JobName) -> Specification:
    """In format 1 it was in the bundle, which the size cap may have pruned."""
    if job.specification:
        return _parsed(job.specification)
    with suppress(InputError):
        for root in (each for each in records.parents if StationFolder(each).records == records):
            return read_first_specification(
                StationFolder(root).bundles / str(job.bundle)
            ).specification
    return Specification()


_parsed = lru_cache(maxsize=256)(Specification.model_validate_json)


def _check_output(output: Path) -> None:
    """An earlier report may be replaced, and nothing else."""
    page = output / PAGE
    if page.is_file() and b'content="Shadeline report"' in page.read_bytes()[:1000]:
        return
    if output.is_file() or any((output / name).exists() for name in FILES):
        raise InputError(f"{output} holds files that are no report's; choose another folder")


def _concerns(gap: Gap, selection: Selection, span_s: tuple[float, float] | None) -> bool:
    def overlaps(since_s: float, until_s: float) -> bool:
        return (gap.start_s or 0) <= until_s and (gap.end_s or math.inf) >= since_s

    if not overlaps(selection.since_s, selection.until_s):
        return False
    # Nobody knows whose goods ran in a gap that has no job.
    return selection.covers(gap.job) or (not gap.job.bundle and bool(span_s and overlaps(*span_s)))


def _events(
    reader: RecordReader, selection: Selection, span_s: tuple[float, float] | None
) -> list[tuple[float, Event]]:
    named = (selection.product, selection.lot, selection.roll) != (None, None, None)
    if not named:
        return reader.events(selection.since_s, selection.until_s)
    # The change of job comes a little before its first part reaches the gate.
    return reader.events(span_s[0] - 60, span_s[1]) if span_s else []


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


def _classes(parts: Parts) -> dict[str | None, Counter[str]]:
    """Outcomes of stone by class; None stands for tiles that were given no class."""
    sorted_by_class = parts.of_job(lambda job: job.has_check("class")).astype(bool)
    classes: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
    for words, count in _counted(parts, parts.wording[sorted_by_class]):
        classes[words.label][words.outcome] += count
    return dict(sorted(classes.items(), key=lambda item: (item[0] is None, item[0])))


def _reasons(parts: Parts) -> list[tuple[tuple[str, str | None], int, str]]:
    """Of the parts that did not pass: each outcome and code, its count and an example in words."""
    counts: Counter[tuple[str, str | None]] = Counter()
    examples = {}
    for words, count in _counted(parts, parts.wording):
        if words.outcome != "pass":
            counts[words.outcome, words.code] += count
            examples[words.outcome, words.code] = words.reason
    return [(key, count, examples[key]) for key, count in counts.most_common()]


def _counted(parts: Parts, wording: Array) -> list[tuple[Words, int]]:
    counts = zip(parts.wordings, np.bincount(wording).tolist(), strict=False)
    return [(words, count) for words, count in counts if count]


def _provenance(parts: Parts) -> dict[str, Any]:
    models: Counter[tuple[str | None, ...]] = Counter()
    modes: Counter[str] = Counter()
    counts = np.bincount(parts.job).tolist()
    for number, job in parts.jobs.items():
        limits = job.specification and str(Specification.model_validate_json(job.specification))
        made_by = job.product, job.bundle, job.calibration, job.standard, limits, job.mode
        models[made_by] += counts[number]
        modes[job.mode] += counts[number]
    simulated = any(job.simulated for job in parts.jobs.values())
    return {"models": models, "modes": modes, "simulated": simulated}


def _rolls_to_map(rolls: list[Roll]) -> list[Roll]:
    """In the order that they ran; of very many, those with the most that did not pass."""
    worst = sorted(range(len(rolls)), key=lambda i: rolls[i].counts["pass"] / len(rolls[i].rows))
    return [rolls[index] for index in sorted(worst[:MAPPED_ROLLS])]


def _flaw_map(grade: RollGrade) -> tuple[RollGrade, Axis, Axis]:
    """With its axes, along and across."""
    return (
        grade,
        Axis(0, grade.roll.length_m, LEFT, WIDTH_PX - RIGHT),
        Axis(0, grade.width_mm, 8, 148),
    )


def _metres(parts: Parts, rolls: list[Roll]) -> Array:
    metres = np.full(len(parts), np.nan)
    for roll in rolls:
        metres[roll.rows] = roll.start_m
    return metres
