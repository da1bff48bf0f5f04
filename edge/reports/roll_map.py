"""A roll as a picture: each zone and the verdict, along its length."""

from dataclasses import dataclass

import numpy as np

from edge.checks.verdict import ZONES
from edge.core.arrays import Array
from edge.reports.chart import LEFT, RIGHT, Axis, Chart, Limit, Series
from edge.reports.parts import OUTCOMES, Parts
from edge.reports.rolls import ROUNDING_M, Roll
from edge.reports.trend import COMPONENTS, component_limits

WIDTH_PX = 1090
BINS = 513  # Two pixels each
CHART_POINTS = 250
LISTED_STRETCHES = 8
LEVELS = (0.5, 0.85, 1.0)  # Shares of the tolerance
UNMEASURED = OUTCOMES.index("uninspected")


@dataclass(frozen=True)
class Stretch:
    start: float
    end: float
    outcome: str
    reason: str
    record: int | None


@dataclass(frozen=True)
class RollMap:
    roll: Roll
    unit: str
    axis: Axis
    strips: dict[str, dict[str, str]]  # By zone, then by style: an SVG path, BINS wide and 1 high
    chart: Chart
    stretches: list[Stretch]  # The first that did not pass
    more_stretches: int
    bins: int = BINS


def map_roll(roll: Roll, parts: Parts) -> RollMap:
    """Continuous cloth is mapped by the metre, and separate pieces by their count."""
    figures, outcome = parts.figures.take(roll.rows), parts.outcome[roll.rows]
    head = roll.from_m if roll.continuous else 0.0
    start, end, length = roll.start_m - head, roll.end_m - head, roll.length_m
    by_metre = roll.continuous and length > 0
    if not by_metre:
        end = np.arange(1.0, len(outcome) + 1)
        start, length = end - 1, len(outcome)
    axis = Axis(head, head + length, LEFT, WIDTH_PX - RIGHT)
    # Segments take turns: what ran unrecorded before a part, then the part.
    edges = np.concatenate([[0], np.column_stack([start, end]).ravel(), [length]])
    present = np.diff(edges) > ROUNDING_M / 2
    starts, ends = edges[:-1][present], edges[1:][present]

    def segments(of_parts: Array, unrecorded: float) -> Array:
        values = np.full(len(present), unrecorded, of_parts.dtype)
        values[1::2] = of_parts
        return np.asarray(values[present])

    share = figures["zone_score"] / figures["tolerance"][:, None]
    level = 1 + np.searchsorted(LEVELS, share).astype(np.int8)
    level = np.where(np.isnan(share) | (outcome == UNMEASURED)[:, None], 0, level)
    styles = [f"level{number}" for number in range(len(LEVELS) + 2)]
    strips = {
        zone: _blocks(starts, segments(level[:, index], 0), styles, length)
        for index, zone in enumerate(ZONES)
    }
    verdicts = segments(outcome, UNMEASURED)
    strips["verdict"] = _blocks(starts, verdicts, list(OUTCOMES), length)
    listed, more = _stretches(head + starts, head + ends, verdicts, segments(roll.rows, -1), parts)
    differences = {
        title: segments(np.where(outcome == UNMEASURED, np.nan, figures[name]), np.nan)
        for name, title in COMPONENTS.items()
    }
    chart = Chart(
        f"Difference from the standard in CIELAB units, by the {'metre' if by_metre else 'piece'}",
        _series(head + (starts + ends) / 2, differences),
        (head, head + length),
        (-0.5, 0.5),
        limits=_limits(roll),
        size_px=(WIDTH_PX, 150),
    )
    return RollMap(roll, "m" if by_metre else "piece", axis, strips, chart, listed, more)


def _limits(roll: Roll) -> list[Limit]:
    if np.isnan(roll.tolerance):
        return []
    terms = roll.specification.model_copy(update={"tolerance": roll.tolerance})
    spans = component_limits(roll.standard_lab, terms).values()
    return [(end, f"line{index}") for index, span in enumerate(spans) for end in span]


def _blocks(starts: Array, values: Array, styles: list[str], length: float) -> dict[str, str]:
    """A bin takes the colour of its worst part, so that no short fault is lost in a long roll."""
    edges = np.linspace(0, length, BINS + 1)
    first = np.maximum(np.searchsorted(starts, edges[:-1], "right") - 1, 0)
    last = np.maximum(np.searchsorted(starts, edges[1:], "left") - 1, 0)
    own = np.maximum.reduceat(values, first)
    worst = np.maximum(own, values[last])
    begin = np.flatnonzero(np.diff(worst, prepend=-1))
    bounds, paths = [*begin.tolist(), BINS], dict.fromkeys(styles, "")
    for left, right, value in zip(bounds, bounds[1:], worst[begin].tolist(), strict=False):
        paths[styles[value]] += f"M{left} 0H{right}V1H{left}z"
    return {style: path for style, path in paths.items() if path}


def _stretches(
    starts: Array, ends: Array, verdicts: Array, rows: Array, parts: Parts
) -> tuple[list[Stretch], int]:
    begin = np.flatnonzero(np.diff(2 * verdicts + (rows < 0), prepend=-1))
    finish = np.append(begin[1:], len(verdicts)) - 1
    failed = np.flatnonzero(verdicts[begin])
    listed = []
    for run in failed[:LISTED_STRETCHES]:
        first, row = begin[run], rows[begin[run]]
        reason = parts.wordings[parts.wording[row]].reason if row >= 0 else "no record"
        record = int(parts.id[row]) if row >= 0 else None
        outcome = OUTCOMES[verdicts[first]]
        listed.append(Stretch(starts[first], ends[finish[run]], outcome, reason, record))
    return listed, len(failed) - len(listed)


def _series(middle: Array, differences: dict[str, Array]) -> list[Series]:
    groups = np.arange(0, len(middle), -(-len(middle) // CHART_POINTS))

    def means(values: Array) -> Array:
        sums = np.add.reduceat(np.nan_to_num(values), groups, dtype=float)
        with np.errstate(invalid="ignore"):
            return np.asarray(sums / np.add.reduceat(np.isfinite(values), groups, dtype=int))

    return [
        Series(title, f"line{index}", np.column_stack([means(middle), means(values)]).tolist())
        for index, (title, values) in enumerate(differences.items())
    ]
