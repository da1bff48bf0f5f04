"""The report's small CSV files."""

import math
from collections import Counter
from datetime import datetime
from pathlib import Path

from edge.core.events import Event
from edge.files.csv_writer import write_csv
from edge.records.record import Gap
from edge.reports.evidence import Evidence
from edge.reports.four_point import RollFlaw, RollGrade
from edge.reports.rolls import RollName, roll_name
from edge.reports.shades import Shade, taper_of

NAMES = ("product", "lot", "roll")
COUNTS = ("pass", "reject", "review", "uninspected")
ROLLS = (
    *(*NAMES, "taper_order", "code_555", "complete", *COUNTS, "length_m", "unmeasured_m"),
    *("L", "a", "b", "dl", "dc", "dh", "de00", "worst_score"),
    *("left_centre", "centre_right", "left_right", "end_to_end", "to_next"),
    *("customer", "formula", "to_standard", "past_limits", "run", "from_m"),
)
POINTS = (
    *(*NAMES, "searched_m", "width_mm", "flaws", "points", "points_per_100_m2"),
    *("max_points", "quality", "run"),
)
FLAWS = (
    *(*NAMES, "from_m", "to_m", "left_mm", "right_mm", "kind", "length_mm", "score", "record"),
    "points",
)
GAPS = ("start", "end", *NAMES, "parts", "boot_id", "first_part", "from_mm", "to_mm", "reason")
EVENTS = ("time", "kind", "text", "bundle", "position_mm")


def write_tables(
    folder: Path,
    evidence: Evidence,
    classes: dict[str | None, Counter[str]],
    events: list[tuple[float, Event]],
) -> None:
    shades, grades, gaps = evidence.shades, evidence.grades, evidence.gaps
    if shades:
        write_csv(folder / "rolls.csv", ROLLS, map(roll_row, shades))
    if grades:
        write_csv(folder / "points.csv", POINTS, map(points_row, grades))
        flaws = ((grade.roll.name, flaw) for grade in grades for flaw in grade.flaws)
        write_csv(folder / "flaws.csv", FLAWS, (_flaw_row(*each) for each in flaws))
    if classes:
        rows = ([label, *(counts[name] for name in COUNTS)] for label, counts in classes.items())
        write_csv(folder / "classes.csv", ("label", *COUNTS), rows)
    write_csv(folder / "gaps.csv", GAPS, map(_gap_row, gaps))
    rows = ([_iso(time_s), *vars(event).values()] for time_s, event in events)
    write_csv(folder / "events.csv", EVENTS, rows)


def roll_row(shade: Shade) -> list[object]:
    roll = shade.roll
    figures = (
        *(roll.length_m, roll.unmeasured_m, *shade.lab, *shade.dlch, shade.de00, roll.worst_score),
        *(*shade.sides, shade.end_to_end, shade.to_next),
    )
    return [
        *(*roll.name, shade.order, shade.code, "yes" if roll.complete else "no"),
        *(roll.counts[name] for name in COUNTS),
        *map(_hundredths, figures),
        *(*taper_of(roll)[1:], _hundredths(shade.to_standard), " ".join(shade.past_limits)),
        *(roll.run, _hundredths(roll.from_m)),
    ]


def _hundredths(value: float) -> float | None:
    return None if math.isnan(value) else round(float(value), 2) + 0.0


def points_row(grade: RollGrade) -> list[object]:
    return [
        *(*grade.roll.name, round(grade.searched_m, 2), round(grade.width_mm), len(grade.flaws)),
        *(grade.points, round(grade.points_per_100_m2, 1), grade.max_points, grade.quality),
        grade.roll.run,
    ]


def _flaw_row(name: RollName, flaw: RollFlaw) -> list[object]:
    values = (round(each, 3) if isinstance(each, float) else each for each in vars(flaw).values())
    return [*name, *values, flaw.points]


def _gap_row(gap: Gap) -> list[object]:
    where = gap.parts, gap.boot_id, gap.first_part, gap.from_mm, gap.to_mm
    return [_iso(gap.start_s), _iso(gap.end_s), *roll_name(gap.job), *where, gap.reason]


def _iso(time_s: float | None) -> str | None:
    return datetime.fromtimestamp(time_s).astimezone().isoformat("T", "seconds") if time_s else None
