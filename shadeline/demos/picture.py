"""A picture of a demo's run: the first parts as the station saw them, and every verdict."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from edge.core.arrays import Array
from edge.records.record import Record
from edge.simulator.belt import Passage
from edge.simulator.scoring import Score

COLOURS = {"pass": "#1a7f4b", "reject": "#c62828", "review": "#d98200", "uninspected": "#6a4fa3"}
MARKERS = {"pass": "o", "reject": "X", "review": "^", "uninspected": "s"}
ROWS, COLUMNS, FLAWS = 2, 10, 4


def draw_run(
    path: Path,
    passages: Sequence[Passage],
    records: Sequence[Record],
    pictures: Mapping[int, Array],
    score: Score,
) -> None:
    pictured = [record for record in records if record.part in pictures]
    flawed = [record for record in pictured if record.verdict.flaws]
    figure = Figure(figsize=(11, 7.6 if flawed else 5.6), dpi=110, layout="constrained")
    figure.suptitle(
        f"{score.parts} simulated parts: {score.wrongly_passed} wrongly passed, "
        f"{score.wrongly_rejected} wrongly rejected, {score.missed_actuations} missed actuations"
    )
    grid = figure.add_gridspec(3, 1, height_ratios=(5, 4 if flawed else 0.01, 6))
    above, between, below = (figure.add_subfigure(grid[row]) for row in range(3))
    if flawed:
        _draw_flaws(between, flawed, pictures)
    for index, axes in enumerate(above.subplots(ROWS, COLUMNS).flat):
        axes.set_axis_off()
        if index < len(pictured):
            verdict = pictured[index].verdict
            axes.imshow(pictures[pictured[index].part])
            detail = verdict.label or "" if verdict.score is None else f"{verdict.score:.2f}"
            title = f"{verdict.outcome} {detail}"[:18]
            axes.set_title(title, color=COLOURS[verdict.outcome], size=8.5, parse_math=False)

    truth = {p.sensed_as[-1][1]: p.load.true_score for p in passages if p.sensed_as}
    if any(value is not None for value in truth.values()):
        trend, against = below.subplots(1, 2, width_ratios=(5, 2))
        _scatter(against, records, truth)
        against.axline((0, 0), slope=1, color="grey", linewidth=0.6)
        against.set_xlabel("true worst zone, dE00")
    else:
        trend = below.subplots()
    _scatter(trend, records, {record.part: record.part for record in records})
    shade = any(record.verdict.tolerance for record in records)
    trend.set(xlabel="part", ylabel="measured worst zone, dE00" if shade else "confidence")
    if records:
        trend.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, frameon=False)
    figure.savefig(path)


def _draw_flaws(figure: SubFigure, flawed: list[Record], pictures: Mapping[int, Array]) -> None:
    """One of each kind first. Beside each frame is the flaw at the camera's own resolution."""
    kinds = {record.verdict.flaws[0].kind: record for record in reversed(flawed)}
    shown = [*kinds.values(), *(record for record in flawed if record not in kinds.values())]
    for index, axes in enumerate(figure.subplots(1, FLAWS).flat):
        axes.set_axis_off()
        for record in shown[index : index + 1]:
            flaw = record.verdict.flaws[0]
            size = f", {flaw.size_mm[0]:.0f} mm" if flaw.size_mm else ""
            axes.imshow(pictures[record.part])
            axes.set_title(
                f"part {record.number}: {flaw.kind}{size}", color=COLOURS["review"], size=9
            )


def _scatter(axes: Axes, records: Sequence[Record], x_of: Mapping[int, float | None]) -> None:
    for outcome, colour in COLOURS.items():
        points = [
            (x_of[record.part], record.verdict.score or record.verdict.confidence or 0.0)
            for record in records
            if record.verdict.outcome == outcome and x_of.get(record.part) is not None
        ]
        if points:
            xs, ys = zip(*points, strict=True)
            axes.scatter(xs, ys, s=16, color=colour, marker=MARKERS[outcome], label=outcome)
    for tolerance in {record.verdict.tolerance for record in records}:
        if tolerance:
            axes.axhline(tolerance, color="grey", linestyle="--", linewidth=0.8)
    axes.spines[["top", "right"]].set_visible(False)
