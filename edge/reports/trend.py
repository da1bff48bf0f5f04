"""Which way a shade is going, against its limits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edge.checks.specification import Span, Specification
from edge.checks.verdict import ZONES
from edge.colour.difference import difference_of
from edge.core.arrays import Array
from edge.reports.shades import box_sides

COMPONENTS = {"dl": "ΔL*", "dc": "ΔC*", "dh": "ΔH*"}
_WAYS = {"dl": ("darker", "lighter"), "dc": ("duller", "brighter"), "dh": ("hue −", "hue +")}
_LEVEL_PARTS = 9  # Their median, so that one bad part is no drift
_SLOPE_PARTS, _AHEAD_PARTS = 20, 30
_NEAR, _ON_ITS_WAY = 0.8, 0.5  # Shares of a limit


@dataclass(frozen=True)
class Gauge:
    """The present level of one figure."""

    name: str
    value: float
    low: float
    high: float
    ways: tuple[str, str] = ("", "")
    drifting: bool = False  # It is near a limit, or will soon reach it.

    @property
    def past(self) -> bool:
        return not self.low <= self.value <= self.high

    @property
    def limit(self) -> float:
        """The nearer one."""
        return self.low if self.low < 0 and self.value < (self.low + self.high) / 2 else self.high


def component_limits(standard_lab: ArrayLike, specification: Specification) -> dict[str, Span]:
    """The specification's own, or how far each may go alone within the tolerance."""
    difference = difference_of(specification.formula or "de00")
    reach = np.sqrt(3) * box_sides(
        np.asarray(standard_lab), specification.tolerance or 1.0, difference
    )
    limits = {}
    for name, most in zip(COMPONENTS, reach.tolist(), strict=True):
        low, high = specification.set_limits().get(name, (-most, most))
        limits[name] = max(low, -most), min(high, most)
    return limits


def gauges(figures: Array, specification: Specification) -> list[Gauge]:
    """From the latest parts' figures, in order: the three components, then the three zones."""
    figures = figures[np.isfinite(figures["dl"])]
    if not len(figures):
        return []
    limits = component_limits(figures["standard_lab"][-1].astype(float), specification)
    tolerance = specification.tolerance or 1.0
    return [
        *(_gauge(COMPONENTS[name], figures[name], *limits[name], _WAYS[name]) for name in limits),
        *(
            _gauge(zone, figures["zone_score"][:, at], 0, tolerance, ("", ""))
            for at, zone in enumerate(ZONES)
        ),
    ]


def _gauge(name: str, values: Array, low: float, high: float, ways: tuple[str, str]) -> Gauge:
    level = float(np.median(values[-_LEVEL_PARTS:]))
    earlier = values[:-_SLOPE_PARTS][-_LEVEL_PARTS:]
    slope = (level - float(np.median(earlier))) / _SLOPE_PARTS if len(earlier) else 0.0
    start = (low + high) / 2 if low > 0 or high < 0 else 0.0
    reach = (Gauge(name, level, low, high).limit - start) or 1e-9
    share, soon = (level - start) / reach, (level + _AHEAD_PARTS * slope - start) / reach
    drifting = len(values) >= _LEVEL_PARTS and (share > _NEAR or (share > _ON_ITS_WAY and soon > 1))
    return Gauge(name, level, low, high, ways, drifting)
