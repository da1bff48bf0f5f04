"""What the camera has seen lying on the belt, and which stretches it saw empty.

A place on the belt is named by the belt's position when that place met the part sensor.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edge.calibration.belt import LEAST_CELLS
from edge.station.watch.frame import BeltFrame

Span = tuple[float, float]  # The leading place, and the trailing one


@dataclass(eq=False)
class Thing:
    """A part or anything else, gathered from every frame that showed some of it."""

    lead_mm: float
    trail_mm: float
    lanes: tuple[int, int]  # Its first column of cells, and the one past its last
    cells: int
    ended: bool  # Its trailing edge has been in view.
    settled: bool = False

    @property
    def length_mm(self) -> float:
        return self.trail_mm - self.lead_mm

    def overlap_mm(self, span: Span) -> float:
        return min(self.trail_mm, span[1]) - max(self.lead_mm, span[0])

    def shares_lanes(self, other: "Thing") -> bool:
        return self.lanes[0] < other.lanes[1] and other.lanes[0] < self.lanes[1]

    def absorb(self, other: "Thing") -> None:
        self.lead_mm, self.trail_mm = (
            min(self.lead_mm, other.lead_mm),
            max(self.trail_mm, other.trail_mm),
        )
        self.lanes = min(self.lanes[0], other.lanes[0]), max(self.lanes[1], other.lanes[1])
        self.cells, self.ended = max(self.cells, other.cells), self.ended or other.ended


class Things:
    """The things between the camera and the gate."""

    def __init__(self, longest_mm: float, kept_mm: float) -> None:
        self._longest_mm, self._kept_mm = longest_mm, kept_mm
        self._things: list[Thing] = []

    def see(self, frame: BeltFrame, middle_mm: float, slack_mm: float) -> list[Span]:
        """`middle_mm` is the place under the picture's middle. Returns the empty stretches."""
        places = middle_mm - frame.rows_mm
        reach_mm = frame.cell_mm / 2 + slack_mm
        empty = np.ones(len(places), bool)
        for left, top, width, height, cells in frame.boxes.tolist():
            empty[top : top + height] = False
            if cells >= LEAST_CELLS:
                span = places[top + height - 1] - reach_mm, places[top] + reach_mm
                self._add(Thing(*span, (left, left + width), cells, ended=top > 0))
        self._things = [each for each in self._things if each.trail_mm > middle_mm - self._kept_mm]
        runs = np.flatnonzero(np.diff(empty, prepend=False, append=False)).reshape(-1, 2)
        inset_mm = frame.cell_mm / 2 - slack_mm
        spans = [(places[end - 1] - inset_mm, places[start] + inset_mm) for start, end in runs]
        return [(lead_mm, trail_mm) for lead_mm, trail_mm in spans if lead_mm < trail_mm]

    def settle(self, middle_mm: float) -> Iterator[Thing]:
        """Each thing once, when the camera has seen all of it and the sensor has had its turn."""
        for thing in self._things:
            whole = thing.ended or thing.length_mm > self._longest_mm
            if whole and not thing.settled and thing.lead_mm + thing.length_mm / 4 < middle_mm:
                thing.settled = True
                yield thing

    def over(self, span: Span) -> list[Thing]:
        return [thing for thing in self._things if thing.overlap_mm(span) > 0]

    def sensed_as(self, thing: Thing, sensed: Sequence[Span]) -> Span | None:
        """One beam cannot have seen two things that lie side by side: it saw the larger."""
        for span in sensed:
            if thing.overlap_mm(span) > min(thing.length_mm, span[1] - span[0]) / 2:
                largest = max(self.over(span), key=lambda other: other.cells)
                if thing.shares_lanes(largest):
                    return span
        return None

    def _add(self, seen: Thing) -> None:
        for thing in self.over((seen.lead_mm, seen.trail_mm)):
            if thing.shares_lanes(seen):
                thing.absorb(seen)
                return
        self._things.append(seen)
