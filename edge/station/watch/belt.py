"""The camera's watch over the belt: it clears what is empty, and checks the other devices."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from edge.calibration.model import Calibration
from edge.imaging.frames import Exposure
from edge.imaging.imager import open_imager
from edge.station.hardware import lamp_numbers
from edge.station.settings import BeltSettings
from edge.station.watch import motion
from edge.station.watch.frame import BeltFrame, read_belt
from edge.station.watch.machinery import NOT_AS_COUNTED, Machinery
from edge.station.watch.things import Span, Things
from firmware_bridge.link import Link

STEP_SHARE = 0.6  # Of the view's length, at most, from one frame of the belt to the next
_STANDING_MM = 0.5
_FORGOTTEN_NS = 1_000_000_000

# The part sensor's parts, each with whether its length is known
SensedParts = Callable[[], Sequence[tuple[Span, bool]]]


class _Seen(NamedTuple):
    frame: BeltFrame
    position_mm: float
    slack_mm: float
    time_ns: int


class BeltWatch:
    """The reader of every frame of the first lamp, whatever it was exposed for."""

    def __init__(self, belt: BeltSettings, link: Link, machinery: Machinery) -> None:
        self._belt, self._link, self._machinery = belt, link, machinery
        self._imager = open_imager("cpu")
        self.calibration: Calibration | None = None
        self._last: _Seen | None = None
        self.restart(math.inf)

    def follow(self, calibration: Calibration | None) -> None:
        """None: the camera does not show the belt."""
        self.calibration, self._last = calibration, None
        if calibration is None:
            return self._link.watch(0, 0)
        view_mm = calibration.scene.view_length_mm(calibration.frame_shape or ()) or 0.0
        self._link.watch(lamp_numbers(calibration.lamps)[0], STEP_SHARE * view_mm)

    def restart(self, position_mm: float) -> None:
        """The sensor vouches for nothing that was past it at this position."""
        belt, self.sensed_from_mm = self._belt, position_mm
        self._things = Things(2 * belt.max_part_mm, belt.reject_mm)
        self._last = None

    def see(
        self, exposure: Exposure, slack_mm: float, now_ns: int, parts: SensedParts
    ) -> BeltFrame:
        """Raises InputError if the frame allows no measurement."""
        assert self.calibration is not None
        frame, position_mm = (
            read_belt(exposure.pixels, self.calibration, self._imager),
            exposure.position_mm,
        )
        last, self._last = self._last, _Seen(frame, position_mm, slack_mm, now_ns)
        if last is not None and now_ns - last.time_ns < _FORGOTTEN_NS:
            counted_mm = position_mm - last.position_mm
            self._check_travel(last.frame, frame, counted_mm, last.slack_mm + slack_mm)
        if not self._belt.cloth_length_mm:
            self._account(frame, position_mm - self._belt.camera_mm, slack_mm, parts)
        return frame

    def extent(self, sensed: Span) -> Span:
        """Of what the camera saw where the sensor saw a part."""
        things = self._things.over(sensed)
        if not things:
            return sensed
        return min(each.lead_mm for each in things), max(each.trail_mm for each in things)

    def _check_travel(
        self, before: BeltFrame, after: BeltFrame, counted_mm: float, slack_mm: float
    ) -> None:
        machinery, standing, state = (
            self._machinery,
            abs(counted_mm) < _STANDING_MM,
            self._link.state,
        )
        if standing and not (state and state.permit):  # Then only a person moves things.
            return
        agrees: bool | None = None
        if not self._belt.cloth_length_mm:
            agrees = motion.parts_agree(before, after, counted_mm, slack_mm)
        elif standing:
            agrees = motion.cloth_stands(before, after)
        elif (seen_mm := motion.cloth_travel_mm(before, after, counted_mm)) is not None:
            agrees = abs(seen_mm - counted_mm) <= motion.room_mm(after, counted_mm, slack_mm)
            if not slack_mm:
                machinery.cloth_moved(counted_mm, seen_mm)
        if agrees is False:
            machinery.disbelieve(NOT_AS_COUNTED)
        elif agrees and not standing:
            machinery.moved_as_counted()

    def _account(
        self, frame: BeltFrame, middle_mm: float, slack_mm: float, parts: SensedParts
    ) -> None:
        machinery = self._machinery
        for empty in self._things.see(frame, middle_mm, slack_mm):
            if not machinery.doubt:
                self._link.clear(*empty)
        for thing in self._things.settle(middle_mm):
            if thing.lead_mm < self.sensed_from_mm + self._belt.min_gap_mm:
                continue
            sensed, seen = dict(parts()), (thing.lead_mm, thing.trail_mm)
            if sum(seen[0] <= lead_mm < seen[1] for lead_mm, _ in sensed) > 1:
                machinery.sensed_in_part()
            if span := self._things.sensed_as(thing, list(sensed)):
                machinery.sensed(span if sensed[span] else None, self.extent(span))
            elif not machinery.doubt:
                self._link.found(*seen)
                machinery.unsensed()
