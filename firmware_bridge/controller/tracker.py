"""Follows each part from the sensor to its gate, and decides its route.

Whenever it cannot be sure what lies on the belt, it rejects until that stretch has run clear.
"""

from firmware_bridge.controller import messages as wire
from firmware_bridge.controller.gates import GatePlan, Part
from firmware_bridge.controller.odometer import recounted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from firmware_bridge.controller.firmware import Controller
    from firmware_bridge.controller.odometer import Odometer

MAX_PARTS = 128
CHATTER_US = 5000  # An edge this soon after the last, and as near, is the same edge.
EDGES_WITHOUT_TRAVEL = 2


class Tracker:
    """The parts between the sensor and the gate. It tells `listener` what becomes of them."""

    def __init__(self, odometer: "Odometer", listener: "Controller") -> None:
        self._odometer, self._listener = odometer, listener
        self.setup: wire.Setup | None = None
        self.count = self.epoch = 0
        self.waiting: list[Part] = []  # Short of the reject gate, in belt order
        self.plan = GatePlan()
        self.letting_through = False
        self.encoder_silent = False
        self.furthest = 0  # The belt position, less its rocking
        self.reach = 0  # Where the belt will be once a gate fired now has moved; never falls
        self._clear_at = self._exit_known_at = 0
        self._reversing = False
        self._blocked = self._exit_blocked = False
        self._last: Part | None = None
        self._edge_at = 0
        self._since_edge_us = CHATTER_US
        self._edges_without_travel = 0
        self._travelled_to = 0

    @property
    def clearing(self) -> bool:
        return self.setup is None or self.reach < self._clear_at

    @property
    def sensor_blocked(self) -> bool:
        """For longer than two parts that touch."""
        setup = self.setup
        longest = 2 * setup.max_part if setup else 0
        return self._blocked and self.furthest - self._edge_at > longest

    def configure(self, setup: wire.Setup) -> None:
        before, self.setup = self.setup, setup
        if before is None or setup.geometry != before.geometry:
            self.plan = GatePlan()
            self.lose_track(setup)

    def find(self, number: int) -> "Part | None":
        for part in self.waiting:
            if part.announced and part.count & wire.NUMBER_MASK == number:
                return part
        return None

    def add_unsensed(self, setup: wire.Setup, lead: int, trail: int) -> None:
        """Asked twice, it adds one."""
        decided = self.reach >= lead - setup.ahead + setup.reject
        known = any(part.lead == lead and part.cause == wire.UNSENSED for part in self.waiting)
        if decided or known or len(self.waiting) >= MAX_PARTS:
            return
        part = Part(self.count, lead)
        part.trail, part.whole, part.cause = trail, True, wire.UNSENSED
        self.count += 1
        for other in self.waiting:
            if other.lead - setup.ahead < trail and lead < other.trail + setup.ahead:
                other.condemn(wire.TOO_CLOSE)
        self.waiting.insert(sum(other.lead < lead for other in self.waiting), part)
        self._listener.entered(part)

    def update(self, blocked: bool, exit_blocked: bool, elapsed_us: int) -> None:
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
        if setup.exit_sensor:
            self._watch_exit(setup, exit_blocked)
        self.plan.forget(setup, self.furthest)

    def decides_within(self, setup: wire.Setup, ticks: int) -> bool:
        return bool(self.waiting) and self._due(setup, self.waiting[0], ticks)

    def recount(self, shift: int) -> None:
        self.plan.recount(shift, self.waiting + ([self._last] if self._last else []))
        self.furthest, self.reach = self.furthest - shift, self.reach - shift
        self._clear_at = recounted(self._clear_at, shift)
        self._exit_known_at = recounted(self._exit_known_at, shift)
        self._edge_at = recounted(self._edge_at, shift)
        self._travelled_to = recounted(self._travelled_to, shift)

    def lose_track(self, setup: wire.Setup, why: int = wire.ASTRAY) -> None:
        self.epoch = (self.epoch + 1) & wire.NUMBER_MASK
        self._begin_here(setup)
        self._listener.lost(why)
        while self.waiting:
            self._decide(setup, self.waiting.pop(0))
        self.plan.void(self._reversing)
        # Whatever is on the sensor now is taken as a new part.
        self._blocked, self._last = False, None

    def _begin_here(self, setup: wire.Setup) -> None:
        self.furthest = self.reach = self._edge_at = self._odometer.position
        self._clear_at = self.furthest + max(setup.gates) + setup.behind
        self._excuse_exit(setup)

    def _excuse_exit(self, setup: wire.Setup) -> None:
        """Whatever lies at the gate now, or past it, may yet reach the exit sensor."""
        run_out = setup.exit_sensor - setup.reject + setup.max_part + setup.min_gap
        self._exit_known_at = max(self._exit_known_at, self.furthest + run_out)

    def _follow_belt(self, setup: wire.Setup) -> None:
        odometer = self._odometer
        travel = odometer.position - self.furthest
        if self._reversing:
            self._reversing = travel <= setup.jitter
            if travel < 0:
                self._begin_here(setup)
            elif not self._reversing:
                self.lose_track(setup)
        elif travel < -setup.jitter:
            self._reversing = True
            self.lose_track(setup, wire.REVERSED)
        elif self.encoder_silent:
            if travel > setup.jitter:  # Net travel: a half-dead encoder quivers.
                self.encoder_silent = False
                self.lose_track(setup)
        elif odometer.moved > setup.min_gap:  # A step so long that a gap could have been missed
            self.lose_track(setup)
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
            self.lose_track(setup)

    def _measure_out(self, setup: wire.Setup) -> None:
        lead = self._edge_at if self._last is None else self._last.trail
        if self.furthest > lead:
            part = self._enter(setup, lead)
            part.trail, part.whole = part.lead + setup.cloth_length, True

    def _watch_sensor(self, setup: wire.Setup, blocked: bool, elapsed_us: int) -> None:
        self._since_edge_us = min(self._since_edge_us + elapsed_us, CHATTER_US + 1)
        last, at = self._last, self.furthest
        if blocked != self._blocked:
            at -= self._listener.since_edge(wire.PART_SENSOR)
        if self._blocked and last is not None:
            last.trail, last.whole = at, not blocked
        if blocked == self._blocked:
            return
        settled = self._since_edge_us > CHATTER_US
        if blocked and (settled or last is None or at - last.trail > setup.jitter):
            part = self._enter(setup, at)
            if last is not None and part.lead - last.trail < setup.min_gap:
                part.condemn(wire.TOO_CLOSE)
                last.condemn(wire.TOO_CLOSE)
        self._blocked, self._edge_at, self._since_edge_us = blocked, at, 0
        self._edges_without_travel += settled
        if self._edges_without_travel > EDGES_WITHOUT_TRAVEL:
            self._encoder_failed(setup)

    def _watch_exit(self, setup: wire.Setup, blocked: bool) -> None:
        if blocked != self._exit_blocked:
            self._exit_blocked = blocked
            self._listener.exit_changed(blocked)
        if self.letting_through:
            self._excuse_exit(setup)
        watching = blocked and self.furthest > self._exit_known_at
        if watching and not self.plan.expects_at_exit(setup, self.furthest):
            self.lose_track(setup, wire.INTRUDER)

    def _enter(self, setup: wire.Setup, lead: int) -> Part:
        if len(self.waiting) >= MAX_PARTS:
            self.lose_track(setup)
        part = self._last = Part(self.count, lead)
        self.count += 1
        self.waiting.append(part)
        self._listener.entered(part)
        return part

    def _due(self, setup: wire.Setup, part: Part, within: int = 0) -> bool:
        return self.reach + within >= part.lead - part.ahead - setup.ahead + setup.reject

    def _decide(self, setup: wire.Setup, part: Part) -> None:
        front, back = part.lead - part.ahead, part.trail + part.behind
        if self.encoder_silent or not self._due(setup, part):
            part.condemn(wire.UNTRACKED)
        if front - setup.ahead + setup.reject < self._clear_at:
            part.condemn(wire.UNTRACKED)
        if not setup.cloth_length:
            # Until a whole gap has followed it, a part's length and neighbour are unknown.
            unended = not part.whole or self.furthest - part.trail < setup.min_gap
            if unended or part.trail - part.lead > setup.max_part:
                part.condemn(wire.TOO_LONG)
        if part.route is None:
            part.condemn(wire.NO_VERDICT)
        elif part.route != wire.REJECT and not setup.cloth_length:
            # Its room, and as much again as it leaves to a neighbour that must be diverted
            room = setup.ahead + setup.jitter
            if not self.plan.is_cleared(front - room, back + room):
                part.condemn(wire.UNCLEARED)
        if part.cause != wire.BY_VERDICT:
            part.route = wire.REJECT
        if self.letting_through:
            part.route, part.cause = wire.THROUGH, wire.NOT_ACTING
        if not self.encoder_silent:
            self.plan.add(part)
        self._listener.decided(part)
