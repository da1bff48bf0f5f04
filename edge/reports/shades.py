"""Shade sorting of rolls: 555 codes, taper order, and the differences within each roll."""

from dataclasses import dataclass
from itertools import groupby

import numpy as np

from edge.colour.difference import Difference, ciede2000, difference_of, lch_differences
from edge.core.arrays import Array
from edge.reports.rolls import Roll

MAX_PASSES = 6


@dataclass(frozen=True)
class Shade:
    """One roll's line of the table. Differences are in its own formula; NaN where not measured."""

    roll: Roll
    order: int | None  # Its place in its product's taper
    code: str | None
    box: Array  # The sides of a 555 box, in dL*, dC* and dH*
    lab: Array
    dlch: Array
    de00: float
    to_standard: float
    sides: Array  # Left to centre, centre to right, left to right
    end_to_end: float
    to_next: float  # From its tail to the head of the next in the taper

    def limit(self, name: str) -> float:
        """On `side` or `end`: the specification's, or else the tolerance."""
        return self.roll.specification.set_limits().get(name, (0, self.roll.tolerance))[1]

    @property
    def past_limits(self) -> list[str]:
        found = {"side": self.sides.max(), "end": self.end_to_end}
        return [name for name, value in found.items() if value > self.limit(name)]


def taper_of(roll: Roll) -> tuple[str, str, str]:
    """Rolls are tapered together if their product, customer and formula are the same."""
    terms = roll.specification
    return roll.name[0], terms.customer or "", terms.formula or "de00"


def box_sides(standard_lab: Array, tolerance: float, difference: Difference = ciede2000) -> Array:
    """Sized so that the diagonal is the tolerance: two rolls of one code match within it."""
    hue, step = np.arctan2(standard_lab[2], standard_lab[1]), 0.01
    axes = np.array([[1, 0, 0], [0, np.cos(hue), np.sin(hue)], [0, -np.sin(hue), np.cos(hue)]])
    return np.asarray(
        tolerance / np.sqrt(3) * step / difference(standard_lab, standard_lab + step * axes)
    )


def code_555(dlch: Array, box: Array) -> str:
    """Lightness, chroma and hue, each 1 to 9, with the standard in the middle of box 555."""
    return "".join(str(int(digit)) for digit in np.clip(5 + np.rint(dlch / box), 1, 9))


def taper_order(points: Array) -> Array:
    """A short open path through points (n, 3), from its lighter end: nearest first, then 2-opt."""
    path = _nearest_first(points)
    for _ in range(MAX_PASSES):
        if not _untangle(points, path):
            break
    return path if points[path[0], 0] >= points[path[-1], 0] else path[::-1]


def _distances(points: Array, others: Array) -> Array:
    steps = points - others
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", steps, steps)))


def _nearest_first(points: Array) -> Array:
    path = [int(_distances(points, points.mean(axis=0)).argmax())]
    taken = np.zeros(len(points))
    for _ in range(len(points) - 1):
        taken[path[-1]] = np.inf
        path.append(int((_distances(points, points[path[-1]]) + taken).argmin()))
    return np.array(path)


def _untangle(points: Array, path: Array) -> bool:
    """Reverse, in place, each stretch whose reversal shortens the path."""
    improved, along = False, points[path]
    joins = _distances(along[:-1], along[1:])
    for first in range(len(path) - 1):
        # For each last point of the stretch: the change at the join after it, and the one before.
        gain = np.append(joins[first + 1 :] - _distances(along[first + 2 :], along[first]), 0)
        if first:
            gain += joins[first - 1] - _distances(along[first + 1 :], along[first - 1])
        if gain.max() > 1e-9:
            stretch = slice(first, first + int(gain.argmax()) + 2)
            path[stretch] = path[stretch][::-1]
            improved, along = True, points[path]
            joins = _distances(along[:-1], along[1:])
    return improved


def sort_shades(rolls: list[Roll], box: float | None = None) -> list[Shade]:
    """Product by product in taper order; rolls that were never measured come last."""
    return [
        shade
        for _, same in groupby(sorted(rolls, key=taper_of), taper_of)
        for shade in _sort_product(list(same), box)
    ]


def _sort_product(rolls: list[Roll], box: float | None) -> list[Shade]:
    measured = [roll for roll in rolls if np.isfinite(roll.offset).all()]
    nothing = np.full(3, np.nan)
    unmeasured = [
        Shade(roll, None, None, nothing, nothing, nothing, np.nan, np.nan, nothing, np.nan, np.nan)
        for roll in rolls
        if not np.isfinite(roll.offset).all()
    ]
    if not measured:
        return unmeasured
    latest = measured[-1]
    difference = difference_of(taper_of(latest)[2])
    seen_alike = box_sides(latest.standard_lab, latest.tolerance, difference)
    sides = np.full(3, box) if box else seen_alike
    standard = np.array([roll.standard_lab for roll in measured])
    lab = standard + [roll.offset for roll in measured]
    dlch = lch_differences(standard, lab)
    order = taper_order(dlch / seen_alike)
    measured, standard, lab, dlch = (
        [measured[i] for i in order],
        standard[order],
        lab[order],
        dlch[order],
    )
    zones = standard[:, None] + [roll.zone_offsets for roll in measured]
    ends = latest.standard_lab + np.array([roll.end_offsets for roll in measured])
    columns = zip(
        lab,
        dlch,
        ciede2000(standard, lab),
        difference(standard, lab),
        difference(zones[:, [0, 1, 0]], zones[:, [1, 2, 2]]),
        difference(ends[:, 0], ends[:, 1]),
        np.append(difference(ends[:-1, 1], ends[1:, 0]), np.nan),
        strict=True,
    )
    return [
        Shade(roll, place, code_555(values[1], sides), sides, *values)
        for place, (roll, values) in enumerate(zip(measured, columns, strict=True), 1)
    ] + unmeasured
