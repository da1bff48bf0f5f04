"""Each roll's flaws by the metre and across the width, and its grade by ASTM D5430."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from edge.checks.specification import Specification
from edge.records.reader import RecordReader, Selection
from edge.reports.parts import Parts
from edge.reports.rolls import Roll

MOST_POINTS = 4  # For one flaw, and for one metre
_LENGTHS_MM = (75, 150, 230)  # Up to each of these, a flaw gets one point more.
_SMALL_HOLE_MM = 25
_TOUCHING_MM = 5.0


@dataclass(frozen=True)
class RollFlaw:
    """One flaw, which may run through several lengths."""

    from_m: float
    to_m: float
    left_mm: float
    right_mm: float
    kind: str
    length_mm: float
    score: float
    record: int  # The first that shows it

    @property
    def points(self) -> int:
        if self.kind == "hole":
            return 2 if self.length_mm <= _SMALL_HOLE_MM else MOST_POINTS
        return _points_for(self.length_mm)


@dataclass(frozen=True)
class RollGrade:
    roll: Roll
    flaws: list[RollFlaw]
    searched_m: float
    width_mm: float
    points: int
    max_points: float | None

    @property
    def points_per_100_m2(self) -> float:
        return 100_000 * self.points / (self.searched_m * self.width_mm)

    @property
    def quality(self) -> str | None:
        """First quality is earned: by a roll that was searched from end to end."""
        if self.max_points is None:
            return None
        if self.points_per_100_m2 > self.max_points:
            return "second"
        whole = self.roll.complete and self.searched_m >= 0.99 * self.roll.length_m
        return "first" if whole else "not all searched"


def grade_rolls(rolls: list[Roll], parts: Parts, reader: RecordReader) -> list[RollGrade]:
    """Of continuous cloth that was searched for flaws, at a known scale."""
    figures = [
        (each.flaws, each.width_mm, each.outcome != "uninspected") for each in parts.wordings
    ]
    by_wording = np.array(figures, float).reshape(-1, 3)
    grades = []
    for roll in (roll for roll in rolls if roll.continuous):
        counts, widths_mm, inspected = by_wording[parts.wording[roll.rows]].T
        ids, searched = parts.id[roll.rows], np.isfinite(counts) & (inspected > 0)
        if not searched.any():
            continue
        last = next(reader.records(Selection(ids=(int(ids[searched][-1]),)))).record
        width_mm = last.verdict.checks["surface"].figures.get("searched_width_mm")
        if np.isfinite(widths_mm).any():
            width_mm = float(np.nanmedian(widths_mm))
        if not width_mm:
            continue
        start_m = dict(
            zip(ids[counts > 0].tolist(), roll.start_m[counts > 0].tolist(), strict=True)
        )
        flaws = joined(_flaws_at(start_m, reader))
        limits = Specification.model_validate_json(last.job.specification or "{}")
        searched_m = float((roll.end_m - roll.start_m)[searched].sum())
        if searched_m:
            grades.append(
                RollGrade(roll, flaws, searched_m, width_mm, points_of(flaws), limits.max_points)
            )
    return grades


def joined(flaws: Iterable[RollFlaw]) -> list[RollFlaw]:
    """The pieces of one flaw that lie in consecutive lengths become one."""
    done: list[RollFlaw] = []
    running: list[RollFlaw] = []
    for flaw in sorted(flaws, key=lambda each: each.from_m):
        reach_m = flaw.from_m - _TOUCHING_MM / 1e3
        done += [each for each in running if each.to_m < reach_m]
        running = [each for each in running if each.to_m >= reach_m]
        for earlier in running:
            apart_mm = max(flaw.left_mm - earlier.right_mm, earlier.left_mm - flaw.right_mm)
            if apart_mm <= _TOUCHING_MM and earlier.record != flaw.record:
                running.remove(earlier)
                flaw = _both(earlier, flaw)
                break
        running.append(flaw)
    return sorted(done + running, key=lambda each: each.from_m)


def points_of(flaws: Iterable[RollFlaw]) -> int:
    """A flaw that runs along the roll counts in each metre that it runs through."""
    by_metre: Counter[int] = Counter()
    for flaw in flaws:
        if 1e3 * (flaw.to_m - flaw.from_m) <= 1000:
            by_metre[int((flaw.from_m + flaw.to_m) / 2)] += flaw.points
            continue
        for metre in range(int(flaw.from_m), math.ceil(flaw.to_m)):
            by_metre[metre] += _points_for(
                1e3 * (min(flaw.to_m, metre + 1) - max(flaw.from_m, metre))
            )
    return sum(min(points, MOST_POINTS) for points in by_metre.values())


def _points_for(length_mm: float) -> int:
    return 1 + sum(length_mm > most for most in _LENGTHS_MM)


def _flaws_at(start_m: dict[int, float], reader: RecordReader) -> Iterable[RollFlaw]:
    for stored in reader.records(Selection(ids=tuple(start_m))) if start_m else ():
        for flaw in stored.record.verdict.flaws:
            if flaw.along_mm and flaw.across_mm and flaw.size_mm:
                from_m, to_m = (start_m[stored.id] + mm / 1e3 for mm in flaw.along_mm)
                yield RollFlaw(
                    from_m, to_m, *flaw.across_mm, flaw.kind, flaw.size_mm[0], flaw.score, stored.id
                )


def _both(earlier: RollFlaw, later: RollFlaw) -> RollFlaw:
    to_m, worst = max(earlier.to_m, later.to_m), max(earlier, later, key=lambda each: each.score)
    return replace(
        worst,
        from_m=earlier.from_m,
        to_m=to_m,
        left_mm=min(earlier.left_mm, later.left_mm),
        right_mm=max(earlier.right_mm, later.right_mm),
        length_mm=max(earlier.length_mm, later.length_mm, 1e3 * (to_m - earlier.from_m)),
        record=earlier.record,
    )
