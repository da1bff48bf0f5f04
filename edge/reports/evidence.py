"""What the selected records show, for a report, a certificate or a ticket."""

import math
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
from edge.core.folder import StationFolder
from edge.records.reader import CLOCK_SET_S, RecordReader, Selection
from edge.records.record import Gap, JobName
from edge.reports.chart import LEFT, RIGHT, Axis
from edge.reports.four_point import RollGrade, grade_rolls
from edge.reports.parts import Parts, Words, count_outcomes, load_parts
from edge.reports.roll_map import WIDTH_PX, map_roll
from edge.reports.rolls import Roll, find_rolls, within_whole
from edge.reports.shades import Shade, sort_shades, taper_of

MAPPED_ROLLS = 200
MAPPED_FLAWS = 2000  # Of a roll
LISTED_ROWS = 300


@dataclass(frozen=True)
class Evidence:
    selection: Selection
    parts: Parts
    span_s: tuple[float, float] | None  # Of the parts that have a true time
    gaps: list[Gap]
    rolls: list[Roll]
    shades: list[Shade]
    grades: list[RollGrade]
    earlier_runs: list[Roll]  # Those that were left out

    @property
    def counts(self) -> dict[str, int]:
        return count_outcomes(self.parts.outcome)

    def classes(self) -> dict[str | None, Counter[str]]:
        """Outcomes of stone by class; None stands for tiles that were given no class."""
        parts = self.parts
        sorted_by_class = parts.of_job(lambda job: job.has_check("class")).astype(bool)
        classes: defaultdict[str | None, Counter[str]] = defaultdict(Counter)
        for words, count in self.counted(sorted_by_class):
            classes[words.ruled_label or words.label][words.outcome] += count
        return dict(sorted(classes.items(), key=lambda item: (item[0] is None, item[0])))

    def counted(self, rows: Array | slice = slice(None)) -> list[tuple[Words, int]]:
        counts = np.bincount(self.parts.wording[rows]).tolist()
        return [pair for pair in zip(self.parts.wordings, counts, strict=False) if pair[1]]

    def for_templates(self) -> dict[str, Any]:
        dyed = [roll for roll in self.rolls if roll.has_shade]
        tapers = groupby(self.shades, lambda shade: taper_of(shade.roll))
        return {
            **{name: value for name, value in vars(self).items() if name != "parts"},
            "counts": self.counts,
            "classes": self.classes(),
            "tapers": [list(same) for _, same in tapers],
            "maps": [map_roll(roll, self.parts) for roll in _rolls_to_map(dyed)],
            "flaw_maps": [_flaw_map(grade) for grade in self.grades if grade.flaws][:MAPPED_ROLLS],
            "simulated": any(job.simulated for job in self.parts.jobs.values()),
            "undated": int((self.parts.time_s < CLOCK_SET_S).sum()),
            "unit_of": unit_of,
            "swatch": lambda lab: hex_codes([lab])[0],
            "mapped_flaws": MAPPED_FLAWS,
            "listed": LISTED_ROWS,
        }


def gather(
    reader: RecordReader,
    records: Path,
    selection: Selection,
    box: float | None = None,
    last_runs: bool = False,
) -> Evidence:
    """`box` sets the side of a 555 box in CIELAB units; by default it follows the tolerance."""
    parts = load_parts(reader, selection)
    dated = parts.time_s[parts.time_s >= CLOCK_SET_S]
    times_s = dated if len(dated) else parts.time_s
    span_s = (times_s.min(), times_s.max()) if len(parts) else None
    gaps = [gap for gap in reader.gaps() if _concerns(gap, selection, span_s)]
    if not len(parts) and not gaps:
        raise InputError(reader.nothing_matches(selection))
    specifications = cache(partial(specification_of, records))
    rolls = find_rolls(parts, gaps, reader, specifications)
    if earlier := [roll for roll in rolls if last_runs and roll.run < roll.runs]:
        lasts = [roll for roll in rolls if roll.run == roll.runs]
        gaps = [gap for gap in gaps if not any(gap in roll.gaps for roll in earlier)]
        kept = np.delete(np.arange(len(parts)), np.concatenate([roll.rows for roll in earlier]))
        rolls = [replace(roll, rows=np.searchsorted(kept, roll.rows)) for roll in lasts]
        parts = parts.take(kept)
    if selection.is_timed or selection.after_id:
        rolls = [within_whole(roll, parts, reader, specifications) for roll in rolls]
    shades = sort_shades([roll for roll in rolls if roll.has_shade], box)
    grades = grade_rolls(rolls, parts, reader)
    return Evidence(selection, parts, span_s, gaps, rolls, shades, grades, earlier)


def specification_of(records: Path, job: JobName) -> Specification:
    """In format 1 it was in the bundle, which the size cap may have pruned."""
    if job.specification:
        return _parsed(job.specification)
    with suppress(InputError):
        for root in (each for each in records.parents if StationFolder(each).records == records):
            bundle = StationFolder(root).bundles / str(job.bundle)
            return read_first_specification(bundle).specification
    return Specification()


_parsed = lru_cache(maxsize=256)(Specification.model_validate_json)


def _concerns(gap: Gap, selection: Selection, span_s: tuple[float, float] | None) -> bool:
    def overlaps(since_s: float, until_s: float) -> bool:
        return (gap.start_s or 0) <= until_s and (gap.end_s or math.inf) >= since_s

    if not overlaps(selection.since_s, selection.until_s):
        return False
    # Nobody knows whose goods ran in a gap that has no job.
    return selection.covers(gap.job) or (not gap.job.bundle and bool(span_s and overlaps(*span_s)))


def _rolls_to_map(rolls: list[Roll]) -> list[Roll]:
    """In the order that they ran; of very many, those with the most that did not pass."""
    worst = sorted(range(len(rolls)), key=lambda i: rolls[i].counts["pass"] / len(rolls[i].rows))
    return [rolls[index] for index in sorted(worst[:MAPPED_ROLLS])]


def _flaw_map(grade: RollGrade) -> tuple[RollGrade, Axis, Axis]:
    """With its axes, along and across."""
    roll = grade.roll
    along = Axis(roll.from_m, roll.from_m + roll.length_m, LEFT, WIDTH_PX - RIGHT)
    return grade, along, Axis(0, grade.width_mm, 8, 148)
