"""The simulated belt: what lies on it, how it moves, and what its gates really did."""

import cmath
import math
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from edge.core.arrays import Array
from edge.simulator.items import Item, Mark, Placed
from edge.station.settings import BeltSettings

RAMP_S = 0.3  # From rest to the set speed, or back
LAID_AHEAD_MM = 100.0
RUN_OUT_MM = 50.0


@dataclass(frozen=True, eq=False)
class Shown:
    """A part whose frames are given, by lamp, rather than rendered."""

    frames: Callable[[], Mapping[str, Array]]
    length_mm: float = 100.0
    width_mm: float = 100.0


@dataclass(frozen=True, eq=False)
class Load:
    """A part that is put on the belt, with the truth about it."""

    item: Item | Shown
    should_pass: bool | None = None  # None: either is right.
    gate: int | None = None  # The sorting gate that it belongs to
    across_mm: float = 0.0
    angle_deg: float = 0.0
    gap_mm: float = 60.0  # Before it
    note: str = ""
    true_score: float | None = None
    marks: tuple[Mark, ...] = ()
    # The stretches of it that the part sensor cannot see, as shares from its leading edge
    unsensed: tuple[tuple[float, float], ...] = ()
    beside_mm: float | None = (
        None  # It lies beside the one before, this far behind that one's lead.
    )

    @property
    def extent_mm(self) -> float:
        angle = math.radians(self.angle_deg)
        return abs(self.item.length_mm * math.cos(angle)) + abs(
            self.item.width_mm * math.sin(angle)
        )

    @cached_property
    def flaw_mm(self) -> float:
        """From its leading edge to the middle of its stain or mark, or else to its own."""
        length_mm, stains = self.item.length_mm, getattr(self.item, "stains", ())
        places = [stain.along * length_mm for stain, _ in stains]
        places += [length_mm / 2 - mark.ahead_mm for mark in self.marks]
        return float(places[0]) if places else self.extent_mm / 2

    def blocks_beam(self, behind_mm: float) -> bool:
        """This far behind its leading edge. The beam looks down on the middle of the belt."""
        if any(start <= behind_mm / self.extent_mm < end for start, end in self.unsensed):
            return False
        beam = complex(-self.across_mm, self.extent_mm / 2 - behind_mm)
        beam *= cmath.exp(-1j * math.radians(self.angle_deg))
        return (
            2 * abs(beam.real) <= self.item.width_mm and 2 * abs(beam.imag) <= self.item.length_mm
        )


@dataclass(eq=False)
class Passage:
    """A load's way along the belt. Each edge is the belt position when it meets the sensor."""

    load: Load
    lead_mm: float
    trail_mm: float
    sensed_as: list[tuple[int, int]] = field(default_factory=list)  # Boot id and part number
    acted_on: set[int] = field(default_factory=set)  # Gates, with 0 for the reject gate
    spared_by: set[int] = field(default_factory=set)
    firings: dict[int, int] = field(default_factory=dict)
    middle_hit: bool = False  # By the reject gate
    flaw_hit: bool = False  # This is what counts on cloth, which is only marked.
    finished: bool = False  # It is past every gate.

    @property
    def centre_mm(self) -> float:
        return (self.lead_mm + self.trail_mm) / 2

    @property
    def fate(self) -> str:
        """Only a gate that acts from edge to edge takes a part off."""
        if not self.acted_on:
            return "through"
        gate = min(self.acted_on)
        if gate in self.spared_by:
            return "clipped"
        return f"gate {gate}" if gate else "rejected"

    def placed(self, camera_mm: float) -> list[Placed]:
        load = self.load
        assert not isinstance(load.item, Shown)
        lead_mm = self.centre_mm + camera_mm - load.item.length_mm / 2
        placed = Placed(load.item, lead_mm, load.across_mm, load.angle_deg)
        return [placed, *(mark.on(placed) for mark in load.marks)]


Spoiler = Callable[[Load, int], list[Load]]  # From a load and its number to what is laid instead


class Belt:
    """The belt, its drive and its loads."""

    def __init__(self, settings: BeltSettings, loads: Iterable[Load], speed_mm_s: float) -> None:
        self.set_speed_mm_s = speed_mm_s  # Negative reverses it.
        self.position_mm = self.speed_mm_s = 0.0
        self.passages: deque[Passage] = deque()
        self.on_passed: Callable[[Passage], None] = lambda passage: None
        self.spoilers: dict[str, Spoiler] = {}
        self.ramp_s, self.rated_mm_s = RAMP_S, speed_mm_s
        self.gate_moves = self._laid = 0
        self._cloth = settings.cloth_length_mm is not None
        self._gates_mm = (settings.reject_mm, *(() if self._cloth else settings.sort_gates_mm))
        # A marker's edge cannot be judged more finely than the encoder is read.
        self._reach_mm = settings.min_gap_mm / (-3 if self._cloth else 2)
        self._acting = [True, False, False, False]
        self._loads = iter(loads)
        self._fed_out = False
        # The controller rejects until the belt has run clear, so the first part waits for that.
        self._laid_to_mm = 0.0 if self._cloth else max(self._gates_mm) - settings.reject_mm + 50

    @property
    def finished(self) -> bool:
        return self._fed_out and not self.passages

    def carry(self, loads: Iterable[Load]) -> None:
        """In place of all that has not reached the sensor."""
        while self.passages and self.passages[-1].lead_mm > self.position_mm:
            self.passages.pop()
        self._loads, self._fed_out = iter(loads), False
        self._laid_to_mm = max(self._laid_to_mm, self.position_mm)

    def move(self, seconds: float, drive: float) -> None:
        """`drive` is a share of the set speed."""
        change = drive * self.set_speed_mm_s - self.speed_mm_s
        limit = self.rated_mm_s * seconds / self.ramp_s
        self.speed_mm_s += max(-limit, min(change, limit))
        self.position_mm += self.speed_mm_s * seconds
        while not self._fed_out and self._laid_to_mm < self.position_mm + LAID_AHEAD_MM:
            self._lay()
        end_mm = self.position_mm - max(self._gates_mm) - RUN_OUT_MM
        while self.passages and self.passages[0].trail_mm < end_mm:
            self.passages[0].finished = True
            self.on_passed(self.passages.popleft())

    def past_the_gate(self) -> list[Passage]:
        """What is still on the belt, though the reject gate has had its chance."""
        return [p for p in self.passages if p.trail_mm < self.position_mm - self._gates_mm[0]]

    def at_sensor(self) -> Passage | None:
        here_mm = self.position_mm
        return next((p for p in self.near(0, 0) if p.load.blocks_beam(here_mm - p.lead_mm)), None)

    def blocks_exit(self, exit_mm: float) -> bool:
        """Its beam crosses the belt. A part that the gate only clipped is still there."""
        return any(passage.fate != "rejected" for passage in self.near(exit_mm, 0))

    def near(self, distance_mm: float, within_mm: float) -> list[Passage]:
        """What lies about this far from the sensor."""
        here_mm = self.position_mm - distance_mm
        return [
            p for p in self.passages if p.lead_mm - within_mm < here_mm < p.trail_mm + within_mm
        ]

    def watch_gates(self, acting: list[bool]) -> None:
        for gate, gate_mm in enumerate(self._gates_mm):
            fired = acting[gate] and not self._acting[gate]
            here_mm = self.position_mm - gate_mm
            for passage in self.passages:
                if max(passage.lead_mm - here_mm, here_mm - passage.trail_mm) > self._reach_mm:
                    continue  # Parts that lie side by side are in no order, so look at all.
                if fired:
                    passage.firings[gate] = passage.firings.get(gate, 0) + 1
                if passage.lead_mm <= here_mm <= passage.trail_mm:
                    (passage.acted_on if acting[gate] else passage.spared_by).add(gate)
                    if not gate and here_mm <= passage.lead_mm + passage.load.flaw_mm:
                        passage.flaw_hit = acting[gate]
                    if not gate and here_mm <= passage.centre_mm:
                        passage.middle_hit = acting[gate]
        self.gate_moves += acting[0] != self._acting[0]
        self._acting = acting

    def _lay(self) -> None:
        load = next(self._loads, None)
        if load is None:
            self._fed_out = True
            return
        loads, self._laid = [load], self._laid + 1
        for spoil in self.spoilers.values():
            loads = [*spoil(loads[0], self._laid), *loads[1:]]
        first_mm = self._laid_to_mm + (0.0 if self._cloth else loads[0].gap_mm)
        for each in loads:
            lead_mm = first_mm + (each.beside_mm or 0.0)
            self.passages.append(Passage(each, lead_mm, lead_mm + each.extent_mm))
            self._laid_to_mm = max(self._laid_to_mm, lead_mm + each.extent_mm)
