"""Each roll of cloth: where its parts lie along it, and its mean colours."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from edge.checks.specification import Specification
from edge.core.arrays import Array
from edge.records.reader import RecordReader, Selection
from edge.records.record import Gap, JobName
from edge.reports.parts import OUTCOMES, Parts, count_outcomes, load_parts

END_PARTS = 5  # An end of a roll is this many measured lengths, or a tenth of a short roll.
ROUNDING_M = 0.002

RollName = tuple[str, str, str]  # Product, lot and roll
Specifications = Callable[[JobName], Specification]


@dataclass(frozen=True)
class Roll:
    """One run of a roll."""

    name: RollName
    continuous: bool
    has_shade: bool
    rows: Array  # Its parts, in order
    start_m: Array  # Of each part, from the head of the roll
    end_m: Array
    length_m: float
    unmeasured_m: float
    complete: bool  # False if records of an unknown length of it are missing
    gaps: list[Gap]
    counts: dict[str, int]
    specification: Specification  # Its last part's
    # All NaN where nothing was measured
    tolerance: float
    worst_score: float
    standard_lab: Array
    offset: Array  # (3,) the mean L*, a*, b* less the standard's
    zone_offsets: Array  # (3, 3) left, centre, right
    end_offsets: Array  # (2, 3) head, tail
    run: int = 1  # Among those of its name that were selected
    runs: int = 1
    from_m: float = 0.0  # Where the selected stretch begins
    partial: bool = False  # More of it ran outside the selected time.

    @property
    def title(self) -> str:
        return (self.name[2] or "(no name)") + (f", run {self.run}" if self.runs > 1 else "")


def roll_name(job: JobName) -> RollName:
    return job.product, job.lot, job.roll


def run_of(job: JobName | None) -> tuple[RollName, int] | None:
    """Pieces with no roll's name are one heap, however often their lot comes back."""
    if job is None:
        return None
    return roll_name(job), job.run if job.continuous or job.roll else -1


def find_rolls(
    parts: Parts, gaps: list[Gap], reader: RecordReader, specifications: Specifications
) -> list[Roll]:
    by_name: defaultdict[RollName, list[Array]] = defaultdict(list)
    for rows in _runs(parts, reader):
        by_name[roll_name(parts.jobs[parts.job[rows[0]]])].append(rows)
    gaps_of: defaultdict[tuple[RollName, int], list[Gap]] = defaultdict(list)
    for gap in gaps:
        if runs := by_name.get(name := roll_name(gap.job)):
            gaps_of[name, int(np.argmin([_apart(gap, parts, rows) for rows in runs]))].append(gap)
    rolls = [
        replace(
            _roll(name, parts, rows, gaps_of[name, at], specifications), run=at + 1, runs=len(runs)
        )
        for name, runs in by_name.items()
        for at, rows in enumerate(runs)
    ]
    return sorted(rolls, key=lambda roll: int(roll.rows[0]))


def _runs(parts: Parts, reader: RecordReader) -> Iterator[Array]:
    """A roll's run ends when it is begun again, or when other goods come between."""
    keys = {
        job: run_of(job)
        for job in parts.jobs.values()
        if job.has_check("shade") or (job.continuous and job.has_check("surface"))
    }
    numbers = {key: number for number, key in enumerate(Counter(keys.values()))}
    run = parts.of_job(lambda job: numbers.get(keys.get(job), len(numbers)))
    order = np.argsort(run, kind="stable")
    bounds = np.searchsorted(run[order], np.arange(len(numbers) + 1))
    for key, first, last in zip(numbers, bounds, bounds[1:], strict=False):
        ids = parts.id[rows := order[first:last]]
        jumps = np.flatnonzero(np.diff(ids) > 1) if key and key[1] >= 0 else ()
        breaks = [at + 1 for at in jumps if reader.graded_between(int(ids[at]), int(ids[at + 1]))]
        yield from np.split(rows, breaks)


def _apart(gap: Gap, parts: Parts, rows: Array) -> float:
    """From a gap to a run: along the belt where that is known, and else in time."""
    at, along = gap.start_s or 0.0, parts.time_s
    if gap.from_mm is not None:
        at, along = gap.from_mm, parts.figures["position_mm"]
    return float(np.nan_to_num(max(along[rows[0]] - at, at - along[rows[-1]], 0)))


def within_whole(
    roll: Roll, parts: Parts, reader: RecordReader, specifications: Specifications
) -> Roll:
    """Of a selection that may have cut the roll: metres count from its true head."""
    first, last = (int(each) for each in parts.id[roll.rows[[0, -1]]])
    own = run_of(parts.jobs[parts.job[roll.rows[0]]])
    began_before = run_of(reader.graded_beside(first, later=False)) == own
    if not began_before and run_of(reader.graded_beside(last, later=True)) != own:
        return roll
    roll = replace(roll, partial=True, complete=False)
    if not began_before:
        return roll
    head = load_parts(reader, Selection(*roll.name, before_id=first + 1))
    gaps = [gap for gap in reader.gaps() if (gap.start_s or 0) <= head.time_s[-1]]
    shift_m = find_rolls(head, gaps, reader, specifications)[-1].start_m[-1] - roll.start_m[0]
    return replace(
        roll, from_m=float(shift_m), start_m=roll.start_m + shift_m, end_m=roll.end_m + shift_m
    )


def _roll(
    name: RollName,
    parts: Parts,
    rows: Array,
    gaps: list[Gap],
    specifications: Specifications,
) -> Roll:
    figures, outcome = parts.figures.take(rows), parts.outcome[rows]
    job = parts.jobs[parts.job[rows[0]]]
    continuous, has_shade = job.continuous, job.has_check("shade")
    length_m = _lengths_m(figures["length_mm"])
    before_m = np.zeros(len(rows) + 1)
    if continuous:
        before_m = _unrecorded_m(figures["position_mm"] / 1e3, length_m, gaps)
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
        gaps,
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
