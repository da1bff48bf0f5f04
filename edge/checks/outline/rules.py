"""Whether a traced edge is that of one whole part, of the shape and size that were taught."""

import math
from typing import Any

from edge.checks.outline.shapes import Fit, chords_px, fit_selvedges
from edge.checks.outline.taught import UNTAUGHT_EDGE_MM, TaughtOutline, area_mm2, precision_px
from edge.checks.part import Sensed
from edge.checks.silhouette import Silhouette
from edge.checks.specification import Specification
from edge.checks.verdict import OK, Box, Finding

_RETEACH = "if it is good, teach it too, or see shadeline product set --help"

Fault = tuple[str, str]  # Code and reason


def judge_outline(
    edge: Silhouette, taught: TaughtOutline, sensed: Sensed | None, specification: Specification
) -> Finding:
    continuous = sensed.continuous if sensed else taught.shape == "continuous"
    if continuous != (taught.shape == "continuous"):  # Such as cloth that was taught from a swatch
        taught = TaughtOutline(shape="continuous" if continuous else "varying")
    fault, fit = _lie(edge, taught, sensed, continuous), None
    figures: dict[str, Any] = {}
    if fault is None:
        fit = fit_selvedges(edge) if continuous else taught.fit(edge)
    if fit is not None and math.isfinite(edge.mm_per_px):
        size_mm = fit.size_px * edge.mm_per_px
        figures["edge_mm"] = fit.deviation_px * edge.mm_per_px
        if not continuous:
            figures["size_mm"] = tuple(size_mm.tolist())
        elif not edge.open_sides:
            figures["width_mm"] = float(size_mm.mean())
    if fit is not None and specification.shape != "any":
        fault = _shape(edge, taught, fit, specification.edge_mm or taught.edge_mm)
    if fault is None and not continuous:
        fault = _length(edge, taught, sensed)
    if fault is None:
        return Finding("pass", OK, "", figures)
    regions = (_box(fit, edge),) if fit is not None and fault[0] == "not_whole" else ()
    return Finding("review", *fault, figures, regions, casts_doubt=True)


def _lie(
    edge: Silhouette, taught: TaughtOutline, sensed: Sensed | None, continuous: bool
) -> Fault | None:
    """The rules that need no teaching."""
    if continuous and edge.open_ends < 2:
        return "not_whole", "there is a gap across the cloth"
    if continuous and edge.open_sides > taught.open_sides:
        return "cut_off", "the cloth runs out of the side of the view; if it should, teach it so"
    if not continuous and (edge.open_ends or edge.open_sides):
        return "cut_off", "it is cut off by the edge of the view"
    # On the line the next part may be in view too, and the sensor tells where this one ends.
    if edge.beside or (sensed is None and math.isfinite(edge.nearest_px)):
        return "not_alone", "two things lie side by side, or it is in pieces"
    if edge.dark_area:
        return "not_whole", "part of it is nearly as dark as the belt"
    return None


def _shape(edge: Silhouette, taught: TaughtOutline, fit: Fit, edge_mm: float) -> Fault | None:
    if not math.isfinite(edge.mm_per_px):
        allowed_px = max(precision_px(edge), UNTAUGHT_EDGE_MM / 100 * fit.size_px[1])
        return (
            ("not_whole", "it is broken, or touching another")
            if fit.deviation_px > allowed_px
            else None
        )
    size_mm = fit.size_px * edge.mm_per_px
    if fit.deviation_px > max(precision_px(edge), edge_mm / edge.mm_per_px):
        off_mm = fit.deviation_px * edge.mm_per_px
        return "not_whole", f"its edge is {off_mm:.1f} mm out: it is broken, or touching another"
    if taught.has_size(size_mm, edge):
        return None
    if taught.shape == "continuous":
        return "wrong_size", f"it is {size_mm.mean():.0f} mm wide; {_RETEACH}"
    found = "{:.0f} x {:.0f} mm".format(*size_mm)
    return "wrong_size", f"broken or touching another: none was taught near {found}; {_RETEACH}"


def _length(edge: Silhouette, taught: TaughtOutline, sensed: Sensed | None) -> Fault | None:
    if area_mm2(edge) < taught.least_area_mm2:
        return "wrong_size", "it is a scrap, under a quarter of the smallest good sample"
    if sensed is None or not math.isfinite(edge.mm_per_px):
        return None
    least_mm, most_mm = (px * edge.mm_per_px for px in chords_px(edge))
    if least_mm - sensed.slack_mm <= sensed.length_mm <= most_mm + sensed.slack_mm:
        return None
    seen = f"the sensor made it {sensed.length_mm:.0f} mm long, and the camera {most_mm:.0f} mm"
    return "other_length", seen


def _box(fit: Fit, edge: Silhouette) -> Box:
    reach = round(fit.deviation_px + 2 * edge.step_px)
    x, y = (max(round(each) - reach, 0) for each in fit.worst_px)
    return x, y, 2 * reach, 2 * reach
