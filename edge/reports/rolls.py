"""Each roll of cloth: where its parts lie along it, and its mean colours."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from edge.checks.specification import Specification
from edge.core.arrays import Array
from edge.records.reader import RecordReader
from edge.records.record import Gap, JobName
from edge.reports.parts import OUTCOMES, Parts, count_outcomes

END_PARTS = 5  # An end of a roll is this many measured lengths, or a tenth of a short roll.
ROUNDING_M = 0.002

RollName = tuple[str, str, str]  # Product, lot and roll
Specifications = Callable[[JobName], Specification]


@dataclass(frozen=True)
class Roll:
    name: RollName
    continuous: bool
    has_shade: bool
    rows: Array  # Its parts, in order
    start_m: Array  # Of each part, from the head of the roll
    end_m: Array
    length_m: float
    unmeasured_m: float
    complete: bool  # False if records of an unknown length of it are missing
    counts: dict[str, int]
    specification: Specification  # Its last part's
    # All NaN where nothing was measured
    tolerance: float
    worst_score: float
    standard_lab: Array
    offset: Array  # (3,) the mean L*, a*, b* less the standard's
    zone_offsets: Array  # (3, 3) left, centre, right
    end_offsets: Array  # (2, 3) head, tail


def roll_name(job: JobName) -> RollName:
    return job.product, job.lot, job.roll


def find_rolls(
    parts: Parts, gaps: list[Gap], reader: RecordReader, specifications: Specifications
) -> list[Roll]:
    graded = [
        job
        for job in parts.jobs.values()
        if job.has_check("shade") or (job.continuous and job.has_check("surface"))
    ]
    names = {name: number for number, name in enumerate(dict.fromkeys(map(roll_name, graded)))}
    numbers = {job: names[roll_name(job)] for job in graded}
    roll_of = parts.of_job(lambda job: numbers.get(job, len(names)))
    order = np.argsort(roll_of, kind="stable")
    bounds = np.searchsorted(roll_of[order], np.arange(len(names) + 1))
    gaps_of = defaultdict(list)
    for gap in gaps:
        gaps_of[roll_name(gap.job)].append(gap)
    return [
        _roll(name, parts, order[first:last], gaps_of[name], reader, specifications)
        for name, first, last in zip(names, bounds, bounds[1:], strict=False)
    ]


def _roll(
    name: RollName,
    parts: Parts,
    rows: Array,
    gaps: list[Gap],
    reader: RecordReader,
    specifications: Specifications,
) -> Roll:
    figures, outcome = parts.figures.take(rows), parts.outcome[rows]
    job = parts.jobs[parts.job[rows[0]]]
    continuous, has_shade = job.continuous, job.has_check("shade")
    length_m = _lengths_m(figures["length_mm"])
    before_m = np.zeros(len(rows) + 1)
    if continuous:
        before_m = _unrecorded_m(figures["position_mm"] / 1e3, length_m, gaps)
        ids = parts.id[rows]
        for index in np.flatnonzero(np.diff(ids) > 1):
            if reader.graded_between(int(ids[index]), int(ids[index + 1])):
                before_m[index + 1] = _own_gaps_m(gaps, *figures["position_mm"][index : index + 2])
    end_m = np.cumsum(before_m[:-1] + length_m)
    inspected = outcome != OUTCOMES.index("uninspected")
    measured = inspected & np.isfinite(figures["lab"][:, 0])
    return Roll(
        name,
        continuous,
        has_shade,
        rows,
        end_m - length_m,
        end_m,
        float(end_m[-1] + before_m[-1]),
        float(before_m.sum() + length_m[~(measured if has_shade else inspected)].sum()),
        all(continuous and gap.to_mm is not None for gap in gaps),
        count_outcomes(outcome),
        specifications(parts.jobs[parts.job[rows[-1]]]),
        *_colours(figures if measured.all() else figures.compress(measured)),
    )


def _lengths_m(length_mm: Array) -> Array:
    """A part that a stop caught before the gate has no length: it is taken as a usual one."""
    known = np.isfinite(length_mm)
    if not known.all():
        length_mm = np.where(known, length_mm, np.median(length_mm[known]) if known.any() else 0)
    return np.asarray(length_mm.astype(float) / 1e3)


def _unrecorded_m(position_m: Array, length_m: Array, gaps: list[Gap]) -> Array:
    """Cloth that ran with no record: before each part, and after the last."""
    ends_m = [mm / 1e3 for gap in gaps for mm in (gap.from_mm, gap.to_mm) if mm is not None]
    starts = np.append(position_m, max(ends_m, default=np.nan))
    reached = np.insert(position_m + length_m, 0, min(ends_m, default=np.nan))
    return np.where(starts - reached > ROUNDING_M, starts - reached, 0.0)


def _own_gaps_m(gaps: list[Gap], from_mm: float, to_mm: float) -> float:
    """Of a stretch in which another roll ran, only the gaps in this one's name belong to it."""
    spans = [(gap.from_mm, gap.to_mm) for gap in gaps]
    overlaps = [
        min(b, to_mm) - max(a, from_mm) for a, b in spans if a is not None and b is not None
    ]
    return sum(max(0.0, overlap) for overlap in overlaps) / 1e3


def _colours(figures: Array) -> tuple[float, float, Array, Array, Array, Array]:
    """As offsets from the standard, which stay comparable when that is measured again."""
    if not len(figures):
        return np.nan, np.nan, *(np.full(shape, np.nan) for shape in (3, 3, (3, 3), (2, 3)))  # type: ignore[return-value]
    standard = figures["standard_lab"]
    offsets = figures["lab"] - standard
    zones = figures["zone_lab"] - standard[:, None]
    known = np.isfinite(zones)
    with np.errstate(invalid="ignore"):
        zone_offsets = np.where(known, zones, 0).sum(axis=0, dtype=float) / known.sum(axis=0)
    end = min(END_PARTS, max(1, len(figures) // 10))
    return (
        float(figures["tolerance"][-1]),
        float(np.fmax.reduce(figures["score"])),
        standard[-1].astype(float),
        offsets.mean(axis=0, dtype=float),
        zone_offsets,
        np.array([offsets[:end].mean(axis=0), offsets[-end:].mean(axis=0)], float),
    )
