"""Follows each part from the sensor to its gate, and decides its route.

Whenever it cannot be sure what lies on the belt, it rejects until that stretch has run clear.
"""

from firmware_bridge.controller import messages as wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from firmware_bridge.controller.odometer import Odometer

MAX_PARTS = 128
CHATTER_US = 5000  # An edge this soon after the last, and as near, is the same edge.
EDGES_WITHOUT_TRAVEL = 2


class Part:
    def __init__(self, count: int, lead: int) -> None:
        self.count = count
        self.lead = self.trail = lead  # Belt positions at the sensor
        self.whole = False  # The trailing edge has been seen.
        self.announced = False
        self.lamps: list[int] | None = None  # As the host asked; empty once exposed
        self.route: int | None = None
        self.cause = wire.BY_VERDICT

    def condemn(self, cause: int) -> None:
        if self.cause == wire.BY_VERDICT:
            self.cause = cause


class Tracker:
    def __init__(
        self,
        odometer: "Odometer",
        on_entered: "Callable[[Part], None]",
        on_decided: "Callable[[Part], None]",
    ) -> None:
        self._odometer, self._on_entered, self._on_decided = odometer, on_entered, on_decided
        self.setup: wire.Setup | None = None
        self.count = 0
        self.waiting: list[Part] = []  # Short of the reject gate, in belt order
        self.routed: list[Part] = []  # Decided, with a gate still to act
        self.letting_through = False
        self.encoder_silent = self.sensor_silent = False
        self.furthest = 0  # The belt position, less its rocking
        self.reach = 0  # Where the belt will be once a gate fired now has moved; never falls
        self._clear_at = 0
        self._reversing = False
        self._blocked = False
        self._last: Part | None = None
        self._edge_at = 0
        self._since_edge_us = CHATTER_US
        self._edges_without_travel = 0
        self._travelled_to = 0

    @property
    def clearing(self) -> bool:
        setup = self.setup
        if setup is None or self.reach < self._clear_at:
            return True
        # The parts that a sensor saw before it fell silent still go their own ways.
        return self.sensor_silent and self.reach > self._edge_at + setup.reject + setup.margin

    def configure(self, setup: wire.Setup) -> None:
        if self.setup is None or setup.fields != self.setup.fields:
            self.setup = setup
            self.routed = []
            self._lose_track(setup)

    def find(self, number: int) -> "Part | None":
        for part in self.waiting:
            if part.announced and part.count & wire.NUMBER_MASK == number:
                return part
        return None

    def update(self, blocked: bool, elapsed_us: int) -> None:
        setup = self.setup
        if setup is None:  # Nothing passes, but the host will want to know how many went by.
            self.count += blocked and not self._blocked
            self._blocked = blocked
            return
        self._follow_belt(setup)
        if self._reversing:
            return
        if setup.cloth_length:
            self._measure_out(setup)
        else:
            self._watch_sensor(setup, blocked, elapsed_us)
        while self.waiting and (self.encoder_silent or self._due(setup, self.waiting[0])):
            self._decide(setup, self.waiting.pop(0))
        if self.routed:
            self.routed = [part for part in self.routed if not self._gone(setup, part)]

    def acting(self, setup: wire.Setup, route: int) -> bool:
        """Whether a part for this route is at its gate."""
        for part in self.routed:
            if part.route == route and self.reach >= part.lead + _gate(setup, part) - setup.margin:
                return True
        return False

    def _follow_belt(self, setup: wire.Setup) -> None:
        odometer = self._odometer
        travel = odometer.position - self.furthest
        if self._reversing:
            self._reversing = travel <= setup.jitter
            if travel < 0 or not self._reversing:
                self._lose_track(setup)
        elif travel < -setup.jitter:
            self._reversing = True
            self._lose_track(setup)
        elif self.encoder_silent:
            if travel > setup.jitter:  # Net travel: a half-dead encoder quivers.
                self.encoder_silent = False
                self._lose_track(setup)
        elif odometer.moved > setup.min_gap:  # A step so long that a gap could have been missed
            self._lose_track(setup)
        elif odometer.stopped_dead(setup.stall_speed):
            self._encoder_failed(setup)
        else:
            self.furthest += max(travel, 0)
        if abs(self.furthest - self._travelled_to) > setup.jitter:
            self._travelled_to, self._edges_without_travel = self.furthest, 0
        early = max(odometer.speed, 0) * setup.gate_delay_ms // 1000
        self.reach = max(self.reach, self.furthest + early)

    def _encoder_failed(self, setup: wire.Setup) -> None:
        if not self.encoder_silent:
            self.encoder_silent = True
            self._lose_track(setup)

    def _lose_track(self, setup: wire.Setup) -> None:
        self.furthest = self.reach = self._edge_at = self._odometer.position
        self._clear_at = self.furthest + max(setup.gates) + setup.margin
        while self.waiting:
            self._decide(setup, self.waiting.pop(0))
        self.routed = [part for part in self.routed if part.route != wire.REJECT]
        # Whatever is on the sensor now is taken as a new part.
        self._blocked, self._last = False, None

    def _measure_out(self, setup: wire.Setup) -> None:
        lead = self._edge_at if self._last is None else self._last.trail
        if self.furthest > lead:
            part = self._enter(setup, lead)
            part.trail, part.whole = part.lead + setup.cloth_length, True

    def _watch_sensor(self, setup: wire.Setup, blocked: bool, elapsed_us: int) -> None:
        self._since_edge_us = min(self._since_edge_us + elapsed_us, CHATTER_US + 1)
        last = self._last
        if self._blocked and last is not None:
            last.trail, last.whole = self.furthest, not blocked
        if blocked == self._blocked:
            if self.furthest - self._edge_at > setup.max_empty:
                self.sensor_silent = True
            return
        settled = self._since_edge_us > CHATTER_US
        if self.sensor_silent:
            self.sensor_silent = False
            self._clear_at = max(self._clear_at, self.furthest + setup.reject - setup.margin)
        if blocked and (settled or last is None or self.furthest - last.trail > setup.jitter):
            part = self._enter(setup, self.furthest)
            if last is not None and part.lead - last.trail < setup.min_gap:
                part.condemn(wire.TOO_CLOSE)
                last.condemn(wire.TOO_CLOSE)
        self._blocked, self._edge_at, self._since_edge_us = blocked, self.furthest, 0
        self._edges_without_travel += settled
        if self._edges_without_travel > EDGES_WITHOUT_TRAVEL:
            self._encoder_failed(setup)

    def _enter(self, setup: wire.Setup, lead: int) -> Part:
        if len(self.waiting) >= MAX_PARTS:
            self._lose_track(setup)
        part = self._last = Part(self.count, lead)
        self.count += 1
        self.waiting.append(part)
        self._on_entered(part)
        return part

    def _due(self, setup: wire.Setup, part: Part) -> bool:
        return self.reach >= part.lead + setup.reject - setup.margin

    def _decide(self, setup: wire.Setup, part: Part) -> None:
        if self.encoder_silent or not self._due(setup, part):
            part.condemn(wire.UNTRACKED)
        if part.lead + setup.reject - setup.margin < self._clear_at:
            part.condemn(wire.UNTRACKED)
        if not setup.cloth_length:
            # Until a whole gap has followed it, a part's length and neighbour are unknown.
            unended = not part.whole or self.furthest - part.trail < setup.min_gap
            if unended or part.trail - part.lead > setup.max_part:
                part.condemn(wire.TOO_LONG)
        if part.route is None:
            part.condemn(wire.NO_VERDICT)
        if part.cause != wire.BY_VERDICT:
            part.route = wire.REJECT
        if self.letting_through:
            part.route, part.cause = wire.THROUGH, wire.NOT_ACTING
        if part.route != wire.THROUGH and not self.encoder_silent:
            self.routed.append(part)
        self._on_decided(part)

    def _gone(self, setup: wire.Setup, part: Part) -> bool:
        return self.reach > part.trail + _gate(setup, part) + setup.margin


def _gate(setup: wire.Setup, part: Part) -> int:
    return setup.reject if part.route == wire.REJECT else setup.gates[part.route or 0]
