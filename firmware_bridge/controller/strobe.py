"""Strobes the lamps and triggers the camera as each part reaches the middle of the picture."""

from firmware_bridge.controller import messages as wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from firmware_bridge.board import Board
    from firmware_bridge.controller.tracker import Tracker


class Strobe:
    def __init__(
        self, board: "Board", on_exposed: "Callable[[tuple[int, int, int], int], None]"
    ) -> None:
        self._board, self._on_exposed = board, on_exposed
        self.triggers = 0
        self._lamps: list[int] = []  # Still to light in this burst
        self._subject = (0, 0, 0)  # Its number, whether it is a probe, and its length
        self._lit = self._resting = False
        self.strobed_us = 0

    def probe(self, number: int, lamps: int, tracker: "Tracker", speed: int) -> bool:
        """A burst now, unless a part is on its way to the camera."""
        if self._lamps or (speed > 0 and any(part.lamps for part in tracker.waiting)):
            return False
        self._lamps, self._subject = wire.unpack_lamps(lamps), (number, 1, 0)
        return True

    def cancel(self) -> None:
        self._lamps = []

    def update(self, setup: wire.Setup, tracker: "Tracker", speed: int) -> None:
        if self._resting:
            # Timed from the trigger itself, so that a pause for garbage cannot shorten a strobe.
            since_us = (self._board.ticks_us() - self.strobed_us) & wire.TIME_MASK
            if self._lit:
                if since_us >= setup.strobe_us:
                    self._board.set_trigger(False)
                    self._board.set_lamp(0)
                    self._lit = False
                return  # The trigger stays low for a step at least.
            if since_us < 1000 * setup.frame_gap_ms:
                return
            self._resting = False
        if not self._lamps:
            self._take_part(setup, tracker, speed)
        if self._lamps:
            lamp = self._lamps.pop(0)
            self._board.set_lamp(lamp)
            self._board.set_trigger(True)
            self.strobed_us = self._board.ticks_us()
            self._lit = self._resting = True
            self.triggers += 1
            self._on_exposed(self._subject, lamp)

    def _take_part(self, setup: wire.Setup, tracker: "Tracker", speed: int) -> None:
        for part in tracker.waiting:
            if not part.lamps or not part.whole:
                continue
            length = part.trail - part.lead
            burst = speed * setup.frame_gap_ms * (len(part.lamps) - 1) // 1000
            past = tracker.furthest + burst // 2 - (part.lead + length // 2 + setup.camera)
            if past < 0:
                return
            lamps, part.lamps = part.lamps, []
            # A late or long burst would show a neighbour instead.
            if past <= length // 4 + setup.margin and burst <= length:
                self._lamps, self._subject = lamps, (part.count & wire.NUMBER_MASK, 0, length)
                return
