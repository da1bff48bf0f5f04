"""What inspection says of one part."""

from dataclasses import dataclass, field, fields
from typing import Any, Literal

Outcome = Literal["pass", "reject", "review", "uninspected"]
Lab = tuple[float, float, float]


@dataclass(frozen=True)
class Zone:
    name: str  # left, centre or right, across the belt
    lab: Lab
    score: float


@dataclass(frozen=True)
class Verdict:
    """Only `pass` lets a part through. What was not measured is None."""

    outcome: Outcome
    reason: str
    # Set when the station, not the part, is at fault (a lamp, a reference): grading must stop.
    fault: str | None = None
    # The largest change of the white reference since calibration, by lamp, as a share.
    drift: dict[str, float] = field(default_factory=dict)

    # Fabric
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

    # Stone
    label: str | None = None
    confidence: float | None = None
    gate: int | None = None  # A numbered sorting gate for a passed tile; None: straight on

    def as_json(self) -> dict[str, Any]:
        values = {item.name: getattr(self, item.name) for item in fields(self)}
        return {**values, "zones": [vars(zone) for zone in self.zones]}
