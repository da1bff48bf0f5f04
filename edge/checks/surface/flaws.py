"""A flaw as a measurement keeps it, and as a verdict gives it."""

import math

import numpy as np

from edge.calibration.scene import Scene
from edge.checks.surface.regions import Region, sides_of
from edge.checks.surface.window import USUAL_HOLE, Window
from edge.checks.verdict import Flaw
from edge.core.arrays import Array

KINDS = ("hole", "spot", "line along", "line across", "area")
FLAW = np.dtype(
    [
        ("box", "<i4", 4), ("score", "<f8"), ("kind", "u1"), ("size_px", "<f4", 2),
        ("along_px", "<f4", 2), ("across_px", "<f4", 2),
    ]
)  # fmt: skip

_LINE_RATIO = 3.5
_AREA_MM, _AREA_SHARE = 25.0, 0.2  # Past this a spot is an area; the share is of the part's side.
_HOLE_SHARE = 0.7


def describe(regions: list[Region], window: Window, scene: Scene, mm_per_px: float) -> Array:
    """An array of FLAW. One that lies wholly in a neighbour's length is that one's to report."""
    own_low, own_high = window.own_px.reshape(2, 2)
    size = window.planes.brightness.shape[::-1]
    area_px = _AREA_MM / mm_per_px if math.isfinite(mm_per_px) else _AREA_SHARE * min(size)
    flaws = []
    for region in regions:
        low, high = (np.clip(each, 0, size) for each in region.bounds_px)
        if (high < own_low).any() or (low > own_high).any():
            continue
        short, long = sides_of(region.hull_px)
        size_px = np.hypot(*long), np.hypot(*short)
        if size_px[0] >= _LINE_RATIO * size_px[1]:
            kind = "line along" if np.abs(long).argmax() == scene.along else "line across"
        elif _is_hole(region.contrast, window.hole_contrast):
            kind = "hole"
        else:
            kind = "area" if size_px[0] > area_px else "spot"
        spans = np.clip([low, high], own_low, own_high).T
        from_low, from_high = spans - own_low[:, None], own_high[:, None] - spans[:, ::-1]
        # From the leading edge, and from the left of the picture once parts move down it
        along = (from_high if scene.travel in ("down", "right") else from_low)[scene.along]
        across = (from_low if scene.travel in ("down", "left") else from_high)[1 - scene.along]
        corner = np.floor(low)
        box = *(corner + window.corner_px), *np.maximum(np.ceil(high) - corner, 1)
        flaws.append((box, region.score, KINDS.index(kind), size_px, along, across))
    return np.array(flaws, FLAW)


def _is_hole(contrast: float, hole_contrast: float) -> bool:
    return contrast / hole_contrast > _HOLE_SHARE or abs(contrast / USUAL_HOLE) > _HOLE_SHARE


def as_flaws(described: Array, limit: float, mm_per_px: float) -> list[Flaw]:
    def in_mm(pair: Array) -> tuple[float, float] | None:
        first, second = (pair.astype(float) * mm_per_px).round(2).tolist()
        return (first, second) if math.isfinite(mm_per_px) else None

    return [
        Flaw(
            box=tuple(each["box"].tolist()),
            score=float(each["score"]) / limit,
            kind=KINDS[each["kind"]],
            size_px=tuple(each["size_px"].astype(float).round(1).tolist()),
            size_mm=in_mm(each["size_px"]),
            along_mm=in_mm(each["along_px"]),
            across_mm=in_mm(each["across_px"]),
        )
        for each in described
    ]
