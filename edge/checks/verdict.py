"""Findings, and the one function that makes a verdict of them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal

from edge.core.errors import NOT_A_NUMBER, STATION_FAULT

Outcome = Literal["pass", "reject", "review", "uninspected"]
Lab = tuple[float, float, float]
Box = tuple[int, int, int, int]  # x, y, width and height, in the frame's pixels
ZONES = ("left", "centre", "right")
ZONES_ALONG = ("first", "second", "third", "last")
OK = "ok"
WHITE_GAINS = "white_gains"  # A figure: the white reference against its calibration, by channel


@dataclass(frozen=True)
class Finding:
    """A check's answer, or a fact of the line that counts against a part."""

    outcome: Outcome
    code: str  # For programs; docs/verdicts.md lists them.
    reason: str  # For people
    figures: dict[str, Any] = field(default_factory=dict)  # Plain numbers and text
    regions: tuple[Box, ...] = ()
    casts_doubt: bool = False  # The other checks may not have looked at one whole part.


@dataclass(frozen=True)
class Zone:
    """A third of the cloth's width, or a quarter of its length."""

    name: str  # One of ZONES or ZONES_ALONG
    lab: Lab
    score: float


@dataclass(frozen=True)
class Flaw:
    """A place where the surface is past its limit. Millimetres are None without a scale."""

    box: Box
    score: float  # 1 at the limit
    kind: str  # hole, spot, line along, line across or area
    size_px: tuple[float, float]  # Length and width
    size_mm: tuple[float, float] | None = None
    along_mm: tuple[float, float] | None = None  # From the part's leading edge to each of its ends
    across_mm: tuple[float, float] | None = None  # The same from the part's left edge


@dataclass(frozen=True)
class Verdict:
    """The decision on a part. Only `pass` lets it through. What was not measured is None."""

    outcome: Outcome
    reason: str
    code: str = ""  # Empty in records of format 1
    checks: dict[str, Finding] = field(default_factory=dict)
    fault: str | None = None  # The station, not the part, is at fault: grading must stop.
    # A finding's figures that have one of these names are here; it keeps the others.
    drift: dict[str, float] = field(default_factory=dict)  # Since calibration, by lamp, as a share
    lab: Lab | None = None
    standard_lab: Lab | None = None
    de00: float | None = None
    cmc: float | None = None
    de76: float | None = None
    score: float | None = None
    grade: int | None = None
    tolerance: float | None = None
    decided_by: str | None = None  # The formula's name, "rvfl" or "paper"
    dl: float | None = None
    dc: float | None = None
    dh: float | None = None
    direction: str | None = None  # "darker, redder"
    illuminants: dict[str, float] = field(default_factory=dict)
    zones: tuple[Zone, ...] = ()
    masked: float | None = None
    width_mm: float | None = None  # Of continuous cloth
    surface: float | None = None  # 1 at the limit
    flaws: list[Flaw] = field(default_factory=list)  # The worst first
    label: str | None = None
    confidence: float | None = None
    gate: int | None = None  # A numbered sorting gate for a passed part; None: straight on

    def as_json(self) -> dict[str, Any]:
        checks = {name: vars(finding) for name, finding in self.checks.items()}
        lists = {"zones": [*map(vars, self.zones)], "flaws": [*map(vars, self.flaws)]}
        return {**vars(self), "checks": checks, **lists}


_SHARED_FIGURES = {item.name for item in fields(Verdict)} - {
    "outcome", "reason", "code", "checks", "fault",
}  # fmt: skip
_UNCHECKED = Finding("uninspected", "unchecked", "no check looked at it")


def decide(findings: Mapping[str, Finding], objections: Sequence[Finding] = ()) -> Verdict:
    """A part passes if every check says so and the line has no objection.

    The gravest finding gives the reason. A part that its checks passed, or that none saw, takes
    the line's first objection.
    """
    checks: dict[str, Finding] = {}
    figures: dict[str, Any] = {}
    for name, finding in findings.items():
        if not all(map(_is_finite, finding.figures.values())):
            reason = f"the {name} check gave a result that is not a number (NaN)"
            finding = Finding("uninspected", NOT_A_NUMBER, reason)
        figures |= {key: value for key, value in finding.figures.items() if key in _SHARED_FIGURES}
        own = {key: value for key, value in finding.figures.items() if key not in _SHARED_FIGURES}
        checks[name] = replace(finding, figures=own)

    failed = [finding for finding in checks.values() if finding.outcome != "pass"]
    if failed:
        deciding = max(failed, key=_gravity)
    elif objections:
        deciding = objections[0]
    elif checks:
        reason = "; ".join(finding.reason for finding in checks.values() if finding.reason)
        return Verdict("pass", reason, OK, checks, **figures)
    else:
        deciding = _UNCHECKED
    figures.pop("gate", None)
    fault = deciding.reason if deciding.code == STATION_FAULT else None
    return Verdict(deciding.outcome, deciding.reason, deciding.code, checks, fault, **figures)


def _gravity(finding: Finding) -> tuple[bool, ...]:
    outcome = finding.outcome
    at_fault = finding.code == STATION_FAULT
    return at_fault, outcome == "uninspected", finding.casts_doubt, outcome == "reject"


def _is_finite(figure: object) -> bool:
    if isinstance(figure, tuple):
        return all(map(_is_finite, figure))
    return not isinstance(figure, float) or math.isfinite(figure)
