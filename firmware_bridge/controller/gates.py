"""What each gate should do with the belt that is at it now.

Belt is diverted until it is cleared: as a part that passed, or as belt that the camera saw empty.
Places are belt positions at the part sensor, so a place keeps its number as it travels.
"""

from firmware_bridge.controller import messages as wire
from firmware_bridge.controller.odometer import recounted

MAX_STRETCHES = 64


class Part:
    """A part on its way, or a length of cloth."""

    def __init__(self, count: int, lead: int) -> None:
        self.count = count
        self.lead = self.trail = lead  # As the sensor saw it
        self.ahead = self.behind = 0  # How much further the camera saw it reach
        self.whole = False  # The trailing edge has been seen.
        self.announced = False
        self.lamps: list[int] | None = None  # As the host asked; empty once exposed
        self.route: int | None = None
        self.cause = wire.BY_VERDICT

    def condemn(self, cause: int) -> None:
        if self.cause == wire.BY_VERDICT:
            self.cause = cause

    def lies_at(self, place: int, ahead: int, behind: int) -> bool:
        return self.lead - self.ahead - ahead <= place <= self.trail + self.behind + behind


class GatePlan:
    """The cleared stretches of belt, and the parts whose routes are decided."""

    def __init__(self) -> None:
        self._routed: list[Part] = []  # Until they are past the exit sensor
        self._sorted: list[Part] = []  # Until they are past their sorting gates
        self._cleared: list[tuple[int, int]] = []  # In belt order, and apart

    def clear(self, start: int, end: int) -> None:
        apart = []
        for first, last in self._cleared:
            if last < start - 1 or first > end + 1:
                apart.append((first, last))
            else:
                start, end = min(first, start), max(last, end)
        apart.append((start, end))
        self._cleared = sorted(apart)[:MAX_STRETCHES]

    def is_cleared(self, start: int, end: int) -> bool:
        # Loops here and below, since a generator would make garbage at every step.
        for first, last in self._cleared:  # noqa: SIM110
            if first <= start and end <= last:
                return True
        return False

    def add(self, part: Part) -> None:
        self._routed.append(part)
        if part.route not in (wire.THROUGH, wire.REJECT):
            self._sorted.append(part)

    def void(self, reversing: bool) -> None:
        """Parts that are past the reject gate still go to their sorting gates, if they go on."""
        self._cleared, self._routed = [], []
        if reversing:
            self._sorted = []

    def recount(self, shift: int, others: "list[Part]") -> None:
        """With `others`, since a part may be in several lists and must move once."""
        self._cleared = [(first - shift, last - shift) for first, last in self._cleared]
        for part in set(self._routed + self._sorted + others):
            part.lead, part.trail = recounted(part.lead, shift), recounted(part.trail, shift)

    def forget(self, setup: wire.Setup, position: int) -> None:
        """What has left the line."""
        if self._cleared and self._cleared[0][1] < position - setup.reject - setup.guard:
            self._cleared.pop(0)
        _drop_one(self._routed, position - max(setup.reject, setup.exit_sensor) - setup.guard)
        _drop_one(self._sorted, position - max(setup.gates) - setup.guard)

    def diverts(self, setup: wire.Setup, reach: int, waiting: "list[Part]") -> bool:
        place, rejecting, passing = reach - setup.reject, False, False
        for part in self._routed:
            if part.route != wire.REJECT:
                passing = passing or part.lies_at(place, setup.ahead, setup.behind)
            elif part.lead - setup.ahead <= place <= part.trail + setup.behind:
                return True  # However far the camera saw a passed neighbour reach
            else:
                rejecting = rejecting or part.lies_at(place, setup.guard, setup.guard)
        if passing and not setup.cloth_length:
            return False
        if rejecting or setup.cloth_length:
            return rejecting
        for part in waiting:
            doomed = part.route == wire.REJECT or part.cause != wire.BY_VERDICT
            if doomed and part.lies_at(place, setup.guard, 0):
                return True
        return not self.is_cleared(place - setup.guard, place + setup.ahead)

    def sorts(self, setup: wire.Setup, reach: int, gate: int) -> bool:
        place = reach - setup.gates[gate]
        for part in self._sorted:
            if part.route == gate and part.lies_at(place, setup.ahead, setup.behind):
                return True
        return False

    def expects_at_exit(self, setup: wire.Setup, position: int) -> bool:
        place = position - setup.exit_sensor
        for part in self._routed:
            if part.route != wire.REJECT and part.lies_at(place, setup.ahead, setup.ahead):
                return True
        return False


def _drop_one(parts: "list[Part]", before: int) -> None:
    for part in parts:
        if part.trail + part.behind < before:
            parts.remove(part)
            return
