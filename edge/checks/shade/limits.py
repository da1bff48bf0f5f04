"""A specification's limits on shade, each held against what was measured and how sure that is."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from edge.checks.specification import REVIEW_BAND, Specification
from edge.checks.verdict import ZONES, ZONES_ALONG, Outcome
from edge.colour.difference import ciede2000, difference_of, in_words, lch_differences, unit_of
from edge.core.arrays import Array

Ruling = tuple[Outcome, str, str]  # With its code and reason

PLACES = (
    "whole",
    *(f"{name} zone" for name in ZONES),
    *(f"{name} quarter" for name in ZONES_ALONG),
    *(f"{half} half of the {name} zone" for half in ("first", "second") for name in ZONES),
)
_COMPONENTS = {"dl": "dL*", "da": "da*", "db": "db*", "dc": "dC*", "dh": "dH*"}
_PAIRS = {"side": ((1, 2), (2, 3), (1, 3)), "end": ((4, 7),)}  # Of PLACES
_COVERAGE = 1.64  # Deviations in a band: 95% on one side, as in ISO 14253-1
_PROBE = 0.1


@dataclass(frozen=True, eq=False)
class Grading:
    """The cloth's mean, or one of its colours. The first illuminant is the product's own."""

    illuminants: tuple[str, ...]
    standard_labs: Array  # (illuminants, 1, 3)
    labs: Array  # (illuminants, places, 3)
    differences: Array  # (illuminants, places), less the allowances
    scores: Array  # (places,)
    allowances: Array  # (places,): how far a pattern's phase moves each
    decided_by: str
    # For each illuminant, of differences in dE00: their standard deviation at 0, and its growth
    doubts: Array | None  # None: a standard of format 1, whose band is fixed
    swatch_de00: float = 0.0  # From the digital standard to what the camera was taught
    name: str = ""  # Of a pattern's colour

    def band(self, under: int, size: float, per_de00: float) -> float:
        """For a difference of this size, in units of which so many make one dE00."""
        if self.doubts is None:
            return REVIEW_BAND
        fixed, share = self.doubts[under]
        de00 = np.hypot(size / per_de00, self.swatch_de00)
        return float(_COVERAGE * np.hypot(fixed, share * de00) * per_de00)


@dataclass(frozen=True)
class Margin:
    """One figure beside one limit."""

    beyond: float  # Negative if it is inside
    band: float
    code: str
    found: str
    limit: str

    def ruling(self) -> Ruling | None:
        if self.beyond < -self.band:
            return None
        if self.beyond > self.band:
            return "reject", self.code, f"{self.found}, past {self.limit}"
        return "review", "borderline", f"{self.found}, within {self.band:.2f} of {self.limit}"


def tolerance_margin(
    grading: Grading, specification: Specification, place: int, under: int = 0
) -> Margin:
    formula, tolerance = specification.shade_limits()
    standard, lab = grading.standard_labs[under, 0], grading.labs[under, place]
    score = float(grading.differences[under, place] if under else grading.scores[place])
    words = in_words(standard, lab) or "no one way"
    found = f"{grading.name}the {PLACES[place]} is {score:.2f} {unit_of(formula)} off ({words})"
    return Margin(
        score - tolerance,
        grading.band(under, tolerance, _per_de00(formula, standard, lab)),
        "metameric" if under else "off_shade",
        f"{found} under {grading.illuminants[under]}" if under else found,
        f"the tolerance of {tolerance:g}",
    )


def other_margins(grading: Grading, specification: Specification) -> Iterator[Margin]:
    """Of all but the tolerance under the product's own illuminant."""
    limits = specification.set_limits()
    named = [grading.illuminants.index(each, 1) for each in (specification.illuminants or ())[1:]]
    for under in named:
        yield tolerance_margin(
            grading, specification, int(grading.differences[under].argmax()), under
        )
    for name in limits.keys() & _COMPONENTS.keys():
        yield from _component_margins(grading, name, *limits[name])
    for name in limits.keys() & _PAIRS.keys():
        for pair in _PAIRS[name]:
            yield _pair_margin(grading, specification, name, pair)
    if "metamerism" in limits:
        for under in named or range(1, len(grading.illuminants)):
            if grading.illuminants[under] != grading.illuminants[0]:
                yield _metamerism_margin(grading, specification, under)


def components(standard: Array, labs: Array) -> Array:
    """(..., 5): dL*, da*, db*, dC* and dH*."""
    return np.concatenate([labs - standard, lch_differences(standard, labs)[..., 1:]], axis=-1)


def _component_margins(grading: Grading, name: str, low: float, high: float) -> Iterator[Margin]:
    axis, standard, labs = (
        list(_COMPONENTS).index(name),
        grading.standard_labs[0, 0],
        grading.labs[0],
    )
    sizes = grading.differences[0]
    values = components(standard, labs)[:, axis] * sizes / (sizes + grading.allowances + 1e-12)
    hue = np.arctan2(standard[2], standard[1])
    way = [*np.eye(3), (0, np.cos(hue), np.sin(hue)), (0, -np.sin(hue), np.cos(hue))][axis]
    per_de00 = _PROBE / float(ciede2000(standard, standard + _PROBE * np.array(way)))
    for sign, limit in ((-1, low), (1, high)):
        place = int((sign * values).argmax())
        size = max(float(ciede2000(standard, labs[place])) * per_de00, abs(limit))
        yield Margin(
            sign * (float(values[place]) - limit),
            grading.band(0, size, per_de00),
            "off_limit",
            f"{grading.name}the {PLACES[place]} has {_COMPONENTS[name]} {values[place]:+.2f}",
            f"the limit of {limit:+g}",
        )


def _pair_margin(
    grading: Grading, specification: Specification, name: str, pair: tuple[int, int]
) -> Margin:
    formula, limit = specification.shade_limits()[0], specification.set_limits()[name][1]
    first, second = grading.labs[0, list(pair)]
    size = float(difference_of(formula)(first, second) - np.hypot(*grading.allowances[list(pair)]))
    return Margin(
        size - limit,
        grading.band(0, limit, _per_de00(formula, first, second)),
        "shaded",
        f"{grading.name}the {PLACES[pair[0]]} is {size:.2f} {unit_of(formula)} from the "
        f"{PLACES[pair[1]]}",
        f"the {name} limit of {limit:g}",
    )


def _metamerism_margin(grading: Grading, specification: Specification, under: int) -> Margin:
    """The CIE's index: what another illuminant shows of a match made good under the first."""
    formula, limit = specification.shade_limits()[0], specification.set_limits()["metamerism"][1]
    standard = grading.standard_labs[under, 0]
    corrected = grading.labs[under, 0] - (grading.labs[0, 0] - grading.standard_labs[0, 0])
    index = float(difference_of(formula)(standard, corrected))
    size = max(float(grading.differences[under, 0]), limit)
    return Margin(
        index - limit,
        grading.band(under, size, _per_de00(formula, standard, corrected)),
        "metameric",
        f"{grading.name}the metamerism from {grading.illuminants[0]} to "
        f"{grading.illuminants[under]} is {index:.2f} {unit_of(formula)}",
        f"the limit of {limit:g}",
    )


def _per_de00(formula: str, standard: Array, lab: Array) -> float:
    """The formula's units in one dE00, in this direction."""
    if formula == "de00" or np.abs(lab - standard).max() < 1e-6:
        return 1.0
    return float(difference_of(formula)(standard, lab) / ciede2000(standard, lab))
