"""Strobes the lamps and triggers the camera: for each part, and for the belt between parts."""

from firmware_bridge.controller import messages as wire
from firmware_bridge.controller.odometer import recounted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from firmware_bridge.board import Board
    from firmware_bridge.controller.gates import Part
    from firmware_bridge.controller.tracker import Tracker

WATCH_US = 450_000
# An encoder that lifts or dies looks like a belt that slows or stands, so the camera looks oftener.
HURRIED_US = 80_000
SPARE_MS = 5


class Strobe:
    """The lamps and the trigger, a burst at a time."""

    def __init__(
        self, board: "Board", on_exposed: "Callable[[tuple[int, int, int], int], None]"
    ) -> None:
        self._board, self._on_exposed = board, on_exposed
        self.triggers = 0
        self._lamps: list[int] = []  # Still to light in this burst
        self._subject = (0, 0, 0)  # Its number, what it is, and its length
        self.watch_lamp = self.watch_step = 0
        self._watched_at = self._watched_us = self._watched_speed = 0
        self._resting = False
        self.strobed_us = 0

    def probe(self, number: int, lamps: int, tracker: "Tracker", speed: int) -> bool:
        """A burst now, unless a part is on its way to the camera."""
        if self._lamps or (speed > 0 and any(part.lamps for part in tracker.waiting)):
            return False
        self._lamps, self._subject = wire.unpack_lamps(lamps), (number, wire.OF_PROBE, 0)
        return True

    def cancel(self) -> None:
        self._lamps, self.watch_lamp = [], 0

    def recount(self, shift: int) -> None:
        self._watched_at = recounted(self._watched_at, shift)

    def idle_for(self, setup: wire.Setup, tracker: "Tracker", speed: int, ticks: int) -> bool:
        """Whether no part's burst is under way, or begins within this much belt."""
        for part in tracker.waiting:
            if part.lamps and part.whole and ticks > 0:
                return not self._lamps and _burst_at(setup, part, speed) > tracker.furthest + ticks
        return not self._lamps

    def update(self, setup: wire.Setup, tracker: "Tracker", speed: int, permit: bool) -> None:
        if self._resting:
            since_us = wire.ahead(self._board.ticks_us(), self.strobed_us, wire.TIME_MASK)
            if -setup.lead_us <= since_us < 1000 * setup.frame_gap_ms - setup.lead_us:
                return
            self._resting = False
        if not self._lamps:
            self._take_part(setup, tracker, speed)
        if not self._lamps and self.watch_lamp and self._belt_is_due(setup, tracker, speed, permit):
            self._lamps, self._subject = [self.watch_lamp], (0, wire.OF_BELT, 0)
        if self._lamps:
            lamp = self._lamps.pop(0)
            self._board.strobe(lamp, setup.lead_us, setup.strobe_us)
            self.strobed_us = (self._board.ticks_us() + setup.lead_us) & wire.TIME_MASK
            self._resting = True
            self.triggers += 1
            if lamp == self.watch_lamp:
                self._watched_at, self._watched_us = tracker.furthest, self.strobed_us
                self._watched_speed = speed
            self._on_exposed(self._subject, lamp)

    def _belt_is_due(self, setup: wire.Setup, tracker: "Tracker", speed: int, permit: bool) -> bool:
        step, travel = self.watch_step, abs(tracker.furthest - self._watched_at)
        for part in tracker.waiting:
            if part.lamps:
                to_go = _burst_at(setup, part, speed) - tracker.furthest
                if to_go < speed * (setup.frame_gap_ms + SPARE_MS) // 1000:
                    return False  # It would delay this part's burst.
                if part.whole and step < travel + to_go < 2 * step:
                    step = (travel + to_go) // 2
                break
        slowing = 10 * speed <= 9 * self._watched_speed
        at_stake = permit and (tracker.waiting or setup.cloth_length)
        since_us = (self._board.ticks_us() - self._watched_us) & wire.TIME_MASK
        return travel >= step or since_us >= (HURRIED_US if slowing and at_stake else WATCH_US)

    def _take_part(self, setup: wire.Setup, tracker: "Tracker", speed: int) -> None:
        for part in tracker.waiting:
            if not part.lamps or not part.whole:
                continue
            length, past = part.trail - part.lead, tracker.furthest - _burst_at(setup, part, speed)
            if past < 0:
                return
            burst, lamps, part.lamps = _burst_length(setup, part, speed), part.lamps, []
            # A late or long burst would show a neighbour instead.
            if past <= length // 4 + setup.behind and burst <= length:
                self._lamps = lamps
                self._subject = (part.count & wire.NUMBER_MASK, wire.OF_PART, length)
                return


def _burst_length(setup: wire.Setup, part: "Part", speed: int) -> int:
    return speed * setup.frame_gap_ms * (len(part.lamps or ()) - 1) // 1000


def _burst_at(setup: wire.Setup, part: "Part", speed: int) -> int:
    """So that the part's middle is under the camera halfway through."""
    middle = part.lead + (part.trail - part.lead) // 2
    return middle + setup.camera - _burst_length(setup, part, speed) // 2
