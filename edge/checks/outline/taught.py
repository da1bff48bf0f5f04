"""A product's outline, as its good samples show it."""

import math
from collections.abc import Sequence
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
_MOST_COMPARED = 40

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


def learn_outline(edges: Sequence[Silhouette]) -> TaughtOutline:
    """From good samples on the belt. Without a scale, only whether they are rectangles."""
    scale = edges[0].mm_per_px
    if all(edge.open_ends == 2 for edge in edges):
        sides = max(edge.open_sides for edge in edges)
        usual = TaughtOutline(shape="continuous", open_sides=sides)
        fits = [fit_selvedges(edge) for edge in edges]
        widths = [np.full(2, fit.size_px.mean()) for fit in fits]
        return _measured(usual, edges, fits, [] if sides else widths)
    if any(edge.open_ends or edge.open_sides for edge in edges):
        raise InputError("the good samples are not all whole pieces, nor all continuous cloth")
    least = _SCRAP_SHARE * min(map(area_mm2, edges)) if math.isfinite(scale) else 0.0
    usual = TaughtOutline(least_area_mm2=least)
    fits = [fit_rectangle(edge) for edge in edges]
    if _agree(fits, edges):
        return _measured(usual, edges, fits, [fit.size_px for fit in fits])
    edges = edges[:: max(1, len(edges) // _MOST_COMPARED)]
    template = template_of(edges[0].contour_px)
    fits = [fit_template(edge, template) for edge in edges]
    if math.isfinite(scale) and _agree(fits, edges):
        points = tuple(map(tuple, (template * scale).round(2).tolist()))
        usual = usual.model_copy(update={"shape": "template", "template_mm": points})
        return _measured(usual, edges, fits, [])
    return usual.model_copy(update={"shape": "varying"})


def _roughness(values: Sequence[float]) -> float:
    """The worst of a few samples; of many, a tenth may be chipped."""
    return float(np.quantile(values, 0.9, method="higher"))


def _agree(fits: Sequence[Fit], edges: Sequence[Silhouette]) -> bool:
    shares = [
        fit.deviation_px / max(_ROUGHEST_SHARE * fit.size_px[1], precision_px(edge))
        for fit, edge in zip(fits, edges, strict=True)
    ]
    return _roughness(shares) <= 1


def _measured(
    usual: TaughtOutline, edges: Sequence[Silhouette], fits: Sequence[Fit], sizes_px: list[Array]
) -> TaughtOutline:
    scale = edges[0].mm_per_px
    if not math.isfinite(scale):
        return usual
    sizes: list[Size] = []
    for long_mm, short_mm in (np.reshape(sizes_px, (-1, 2)) * scale).round(1).tolist():
        # Half the tolerance apart, so that the spread of good samples is covered with room to spare
        if not sizes or np.abs(np.subtract(sizes, (long_mm, short_mm))).max(axis=1).min() > 1:
            sizes.append((long_mm, short_mm))
    alone = sum(
        not _among(size, sizes[:at] + sizes[at + 1 :], edges[0]) for at, size in enumerate(sizes)
    )
    varies = alone > max(2, len(edges) / 3)
    edge_mm = _ROOM * scale * _roughness([fit.deviation_px for fit in fits])
    return usual.model_copy(update={"edge_mm": edge_mm, "sizes_mm": () if varies else tuple(sizes)})


def _among(size_mm: Array | Size, sizes_mm: Sequence[Size], edge: Silhouette) -> bool:
    taught = np.reshape(sizes_mm, (-1, 2))
    room = np.maximum(_SIZE_SHARE * taught, max(_SIZE_MM, precision_px(edge) * edge.mm_per_px))
    return bool((np.abs(size_mm - taught) <= room).all(axis=1).any())
