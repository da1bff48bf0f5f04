"""A product's outline, as its good samples show it."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

import cv2
import numpy as np

from edge.checks.outline.shapes import Fit, fit_rectangle, fit_selvedges, fit_template, template_of
from edge.checks.silhouette import Silhouette
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.core.settings import Settings

UNTAUGHT_EDGE_MM = 4.0  # Where no sample showed how true the goods' edges run
_ROUGHEST_SHARE = 0.04  # Of the short side. Samples that differ by more have no one shape.
_ROOM = 1.5  # Beyond the roughest good sample
_SCRAP_SHARE = 0.25
_SIZE_MM, _SIZE_SHARE = 2.0, 0.015
_ODD = 2.5  # Times as rough as the usual sample
_TRIED_PATTERNS = 3

Size = tuple[float, float]


class TaughtOutline(Settings):
    """What was learnt of a product's shape. The default is a rectangle of any size."""

    shape: Literal["rectangle", "template", "continuous", "varying"] = "rectangle"
    edge_mm: float = UNTAUGHT_EDGE_MM  # How far a good edge may stray
    sizes_mm: tuple[Size, ...] = ()  # Long and short side, or for cloth its width twice. (): any
    template_mm: tuple[tuple[float, float], ...] = ()
    least_area_mm2: float = 0.0
    open_sides: int = 0  # Of the view, that cloth which is wider than it may reach

    def fit(self, edge: Silhouette) -> Fit | None:
        if self.shape == "template" and math.isfinite(edge.mm_per_px):
            return fit_template(edge, np.array(self.template_mm) / edge.mm_per_px)
        return fit_rectangle(edge) if self.shape == "rectangle" else None

    def __str__(self) -> str:
        if self.shape in ("varying", "template"):
            return "of no one shape" if self.shape == "varying" else "the samples' own shape"
        form = "{0:.0f} mm wide" if self.shape == "continuous" else "{:.0f} x {:.0f} mm"
        sizes = " or ".join(dict.fromkeys(form.format(*size) for size in self.sizes_mm[:6]))
        what = "continuous cloth" if self.shape == "continuous" else "a rectangle"
        return f"{what}, {sizes or 'of any size'}"

    def has_size(self, size_mm: Array, edge: Silhouette) -> bool:
        return not self.sizes_mm or _among(size_mm, self.sizes_mm, edge)


def precision_px(edge: Silhouette) -> float:
    """How far the trace of a perfect edge can stray, a corner's included."""
    return edge.step_px * (3.5 if edge.faint else 2.2)


def area_mm2(edge: Silhouette) -> float:
    return float(cv2.contourArea(edge.contour_px) * edge.mm_per_px**2)


def check_sample(edge: Silhouette) -> None:
    if edge.open_ends == 1 or (edge.open_sides and not edge.open_ends):
        raise InputError("it is cut off by the edge of the view; lay all of it in view")
    if edge.beside or edge.dark_area:
        raise InputError("something lies beside it, or part of it is black; lay it alone")


def learn_outline(edges: Sequence[Silhouette]) -> tuple[TaughtOutline, list[int]]:
    """From good samples on the belt. Without a scale, only whether they are rectangles.

    Also returns those that were left out, as unlike the shape that half or more of them share.
    """
    scale = edges[0].mm_per_px
    if all(edge.open_ends == 2 for edge in edges):
        usual = TaughtOutline(shape="continuous", open_sides=max(edge.open_sides for edge in edges))
        fits = [fit_selvedges(edge) for edge in edges]
        fits = [replace(fit, size_px=np.full(2, fit.size_px.mean())) for fit in fits]
        return _measured(usual, edges, fits, sized=not usual.open_sides)
    if any(edge.open_ends or edge.open_sides for edge in edges):
        raise InputError("the good samples are not all whole pieces, nor all continuous cloth")
    least = _SCRAP_SHARE * min(map(area_mm2, edges)) if math.isfinite(scale) else 0.0
    usual = TaughtOutline(least_area_mm2=least)
    fits = [fit_rectangle(edge) for edge in edges]
    if _most_agree(fits, edges):
        return _measured(usual, edges, fits, sized=True)
    # Any one sample may be the odd one, so a few are tried as the pattern.
    for pattern in edges[:_TRIED_PATTERNS] if math.isfinite(scale) else ():
        template = template_of(pattern.contour_px)
        fits = [fit_template(edge, template) for edge in edges]
        if _most_agree(fits, edges, but_for=int(len(edges) > 1)):
            points = tuple(map(tuple, (template * scale).round(2).tolist()))
            usual = usual.model_copy(update={"shape": "template", "template_mm": points})
            return _measured(usual, edges, fits, sized=False)
    return usual.model_copy(update={"shape": "varying"}), []


def _most_agree(fits: Sequence[Fit], edges: Sequence[Silhouette], but_for: int = 0) -> bool:
    """`but_for` is the number of samples that agree only because they are the pattern."""
    agreeing = sum(
        fit.deviation_px <= max(_ROUGHEST_SHARE * fit.size_px[1], precision_px(edge))
        for fit, edge in zip(fits, edges, strict=True)
    )
    return 2 * (agreeing - but_for) >= len(fits) - but_for


def _measured(
    usual: TaughtOutline, edges: Sequence[Silhouette], fits: Sequence[Fit], sized: bool
) -> tuple[TaughtOutline, list[int]]:
    scale = edges[0].mm_per_px
    if not math.isfinite(scale):
        return usual, []
    deviations = np.array([fit.deviation_px for fit in fits])
    like = deviations <= max(
        _ODD * np.quantile(deviations, 0.5, method="lower"), precision_px(edges[0])
    )
    sizes_px = [fit.size_px for fit, kept in zip(fits, like, strict=True) if kept and sized]
    sizes: list[Size] = []
    for long_mm, short_mm in (np.reshape(sizes_px, (-1, 2)) * scale).round(1).tolist():
        # Half the tolerance apart, so that the spread of good samples is covered with room to spare
        if not sizes or np.abs(np.subtract(sizes, (long_mm, short_mm))).max(axis=1).min() > 1:
            sizes.append((long_mm, short_mm))
    alone = sum(
        not _among(size, sizes[:at] + sizes[at + 1 :], edges[0]) for at, size in enumerate(sizes)
    )
    varies = alone > max(2, len(edges) / 3)
    learnt = {
        "edge_mm": _ROOM * scale * float(deviations[like].max()),
        "sizes_mm": () if varies else tuple(sizes),
    }
    return usual.model_copy(update=learnt), np.flatnonzero(~like).tolist()


def _among(size_mm: Array | Size, sizes_mm: Sequence[Size], edge: Silhouette) -> bool:
    taught = np.reshape(sizes_mm, (-1, 2))
    room = np.maximum(_SIZE_SHARE * taught, max(_SIZE_MM, precision_px(edge) * edge.mm_per_px))
    return bool((np.abs(size_mm - taught) <= room).all(axis=1).any())
