"""The report's small CSV files."""

import math
from collections import Counter
from datetime import datetime
from pathlib import Path

from edge.core.events import Event
from edge.files.csv_writer import write_csv
from edge.records.record import Gap
from edge.reports.rolls import roll_name
from edge.reports.shades import Shade

NAMES = ("product", "lot", "roll")
COUNTS = ("pass", "reject", "review", "uninspected")
ROLLS = (
    *(*NAMES, "taper_order", "code_555", "complete", *COUNTS, "length_m", "unmeasured_m"),
    *("L", "a", "b", "dl", "dc", "dh", "de00", "worst_score"),
    *("left_centre", "centre_right", "left_right", "end_to_end", "to_next"),
)
GAPS = ("start", "end", *NAMES, "parts", "boot_id", "first_part", "from_mm", "to_mm", "reason")
EVENTS = ("time", "kind", "text", "bundle", "position_mm")


def write_tables(
    folder: Path,
    shades: list[Shade],
    classes: dict[str | None, Counter[str]],
    gaps: list[Gap],
    events: list[tuple[float, Event]],
) -> None:
    if shades:
        write_csv(folder / "rolls.csv", ROLLS, map(_roll_row, shades))
    if classes:
        rows = ([label, *(counts[name] for name in COUNTS)] for label, counts in classes.items())
        write_csv(folder / "classes.csv", ("label", *COUNTS), rows)
    write_csv(folder / "gaps.csv", GAPS, map(_gap_row, gaps))
    rows = ([_iso(time_s), *vars(event).values()] for time_s, event in events)
    write_csv(folder / "events.csv", EVENTS, rows)


def _roll_row(shade: Shade) -> list[object]:
    roll = shade.roll
    figures = (
        *(roll.length_m, roll.unmeasured_m, *shade.lab, *shade.dlch, shade.de00, roll.worst_score),
        *(*shade.sides, shade.end_to_end, shade.to_next),
    )
    return [
        *(*roll.name, shade.order, shade.code, "yes" if roll.complete else "no"),
        *(roll.counts[name] for name in COUNTS),
        *(None if math.isnan(value) else round(float(value), 2) + 0.0 for value in figures),
    ]


def _gap_row(gap: Gap) -> list[object]:
    where = gap.parts, gap.boot_id, gap.first_part, gap.from_mm, gap.to_mm
    return [_iso(gap.start_s), _iso(gap.end_s), *roll_name(gap.job), *where, gap.reason]


def _iso(time_s: float | None) -> str | None:
    return datetime.fromtimestamp(time_s).astimezone().isoformat("T", "seconds") if time_s else None
