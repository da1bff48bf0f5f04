"""The host's end of the serial protocol."""

import math
import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass

from firmware_bridge.clock_map import ClockMap
from firmware_bridge.controller import messages as wire
from firmware_bridge.controller.framing import Decoder, encode
from firmware_bridge.events import (
    Answered,
    Connected,
    ControllerState,
    Counted,
    Decided,
    Entered,
    ExitChanged,
    Exposed,
    LinkEvent,
    Lost,
    Origin,
)
from firmware_bridge.port import Port

HEARTBEAT_NS = 25_000_000
RETRY_NS = 15_000_000
GIVE_UP_NS = 1_000_000_000
SILENCE_NS = 500_000_000
SERVICE_TRIES = 20
STATE_FLAGS = (
    wire.PERMIT,
    wire.CLEARING,
    wire.ENCODER_SILENT,
    wire.SENSOR_BLOCKED,
    wire.HOST_ALIVE,
    wire.AT_SENSOR,
    wire.AT_EXIT,
)


@dataclass
class _Command:
    frame: bytes
    first_ns: int
    last_ns: int
    part: int | None = None  # Of a verdict
    watch: tuple[int, int] | None = None
    setup: wire.Setup | None = None


class Link:
    """One thread calls `poll` every few milliseconds. No call waits, and none raises.

    The heartbeat goes out from `poll`, so a host that stops working stops it too.
    """

    def __init__(
        self, path: str, setup: wire.Setup, ticks_per_mm: float, now_ns: Callable[[], int]
    ) -> None:
        self.port = Port(path)
        self.setup = setup  # Another may be put here at any time.
        self._setup_in_force: wire.Setup | None = None
        self.led, self.mode = wire.STARTING, wire.HOLDING
        self.state: ControllerState | None = None  # The last known
        # Where each boot began, so that positions run on across restarts of either side.
        self.origin = Origin(0, 0.0)
        self.last_known_mm = 0.0
        self.round_trip_ns: int | None = None
        self._ticks_per_mm, self._now_ns = ticks_per_mm, now_ns
        self._decoder = Decoder()
        self._boot_id = self._session = 0
        self._in_session = False
        self._version = wire.VERSION
        self._heard_ns = self._beat_ns = -GIVE_UP_NS
        self._beat = self._sequence = self._probe = self._next_event = self._last_part = 0
        self._epoch = 0
        self._watch = self._asked_watch = (0, 0)
        self._unanswered: dict[int, _Command] = {}
        self._clock, self._device_us = ClockMap(), 0

    @property
    def problem(self) -> str | None:
        """Why the controller cannot be used, with the remedy."""
        where = f"the controller on {self.port.path}"
        if self.port.problem:
            return f"{where} cannot be opened ({self.port.problem}); check its cable and port"
        if self._version != wire.VERSION:
            return (
                f"{where} has firmware {self._version}, and this Shadeline needs {wire.VERSION}; "
                "stop the station and run `shadeline firmware`"
            )
        if not self._in_session or self._now_ns() - self._heard_ns > SILENCE_NS:
            return f"{where} does not answer; check its power, or run `shadeline firmware`"
        return None

    @property
    def is_set_up(self) -> bool:
        return self._setup_in_force is self.setup

    def poll(self) -> list[LinkEvent]:
        data = self.port.read(self._now_ns())
        now_ns = self._now_ns()
        events: list[LinkEvent] = []
        for kind, boot_id, sequence, fields in self._decoder.feed(data) if data else ():
            if kind == wire.STATUS:
                events += self._status(boot_id, sequence, fields, now_ns)
            elif boot_id == self._boot_id and kind == wire.ACK:
                command = self._unanswered.pop(sequence, None)
                if command is not None and command.part is not None:
                    events.append(Answered(command.part, fields[0]))
                elif command is not None and command.watch is not None:
                    self._watch = command.watch
                elif command is not None and command.setup is not None:
                    self._setup_in_force = command.setup
            elif boot_id == self._boot_id and kind >= wire.ENTERED:
                events += self._event(kind, sequence, fields)
        if now_ns - self._beat_ns >= HEARTBEAT_NS:
            self.beat()
        if self._unanswered:
            self._retry(now_ns)
        return events

    def beat(self) -> None:
        self._beat, self._beat_ns = (self._beat + 1) & wire.NUMBER_MASK, self._now_ns()
        fields = (self._session, self._next_event, self.led, self.mode)
        self.port.write(encode(wire.HEARTBEAT, self._boot_id, self._beat, *fields))

    def expose(self, part: int, lamps: list[int]) -> None:
        """Strobe these lamps in turn when the part is under the camera."""
        self._command(wire.EXPOSE, part & wire.NUMBER_MASK, wire.pack_lamps(lamps))

    def probe(self, lamps: list[int]) -> int:
        """Strobe these lamps now (none: one dark frame), unless a part needs the camera."""
        self._probe = (self._probe + 1) & wire.NUMBER_MASK
        self._command(wire.PROBE, self._probe, wire.pack_lamps(lamps))
        return self._probe

    def verdict(self, part: int, route: int, ahead_mm: float = 0.0, behind_mm: float = 0.0) -> None:
        """The part reaches this much further than the sensor saw."""
        reach = (min(math.ceil(mm * self._ticks_per_mm), 0xFFFF) for mm in (ahead_mm, behind_mm))
        self._command(wire.VERDICT, part & wire.NUMBER_MASK, route, *reach).part = part

    def watch(self, lamp: int, step_mm: float) -> None:
        """Between parts, expose the belt at least this often. Lamp 0: never."""
        self._asked_watch = lamp, round(step_mm * self._ticks_per_mm)

    def clear(self, start_mm: float, end_mm: float) -> None:
        """The camera saw this stretch of belt empty."""
        self._command(wire.CLEAR, self._epoch, *self._stretch(start_mm, end_mm))

    def found(self, lead_mm: float, trail_mm: float) -> None:
        """The camera saw a part here that the sensor missed. The controller numbers it."""
        self._command(wire.FOUND, self._epoch, *self._stretch(lead_mm, trail_mm))

    def distrust(self) -> None:
        """Nothing that is on the belt now may pass."""
        self._command(wire.DISTRUST, self._epoch)

    def exercise(self, gate: int) -> None:
        """Move a gate and let it return. The controller does so only while the belt is held."""
        self._command(wire.EXERCISE, gate)

    def close(self) -> None:
        self.mode = wire.LEAVING
        self.beat()
        self.port.close()

    def _command(self, kind: int, *fields: int) -> _Command:
        self._sequence = (self._sequence + 1) & wire.NUMBER_MASK
        frame, now_ns = encode(kind, self._boot_id, self._sequence, *fields), self._now_ns()
        command = self._unanswered[self._sequence] = _Command(frame, now_ns, now_ns)
        self.port.write(frame)
        return command

    def _stretch(self, start_mm: float, end_mm: float) -> tuple[int, int]:
        start, end = (
            (mm - self.origin.position_mm) * self._ticks_per_mm for mm in (start_mm, end_mm)
        )
        return round(start), round(end) - round(start)

    def _retry(self, now_ns: int) -> None:
        for sequence, command in list(self._unanswered.items()):
            if now_ns - command.first_ns > GIVE_UP_NS:
                del self._unanswered[sequence]
            elif now_ns - command.last_ns >= RETRY_NS:
                command.last_ns = now_ns
                self.port.write(command.frame)

    def _status(
        self, boot_id: int, beat: int, fields: tuple[int, ...], now_ns: int
    ) -> list[LinkEvent]:
        self._version, session, time_us, parts_seen, position, speed, flags, pending = fields
        if self._version != wire.VERSION:
            return []
        if boot_id != self._boot_id:
            self._start_session(boot_id)
        self._follow_clock(time_us, now_ns)
        configuring = any(command.setup for command in self._unanswered.values())
        if (session != self._session or not self.is_set_up) and not configuring:
            self._command(wire.CONFIGURE, self._session, *self.setup.fields).setup = self.setup
        if session != self._session:
            self._in_session = False
            return []
        asking = any(command.watch for command in self._unanswered.values())
        if self._watch != self._asked_watch and not asking:
            self._command(wire.WATCH, self._session, *self._asked_watch).watch = self._asked_watch
        if beat == self._beat:
            self.round_trip_ns = now_ns - self._beat_ns
        events: list[LinkEvent] = [] if self._in_session else [Connected(boot_id)]
        self._in_session, self.last_known_mm = True, self._mm(position)
        self.state = ControllerState(
            boot_id,
            parts_seen,
            self._mm(position),
            speed / self._ticks_per_mm,
            *(bool(flags & flag) for flag in STATE_FLAGS),
        )
        return events if pending else [*events, Counted(parts_seen, self._mm(position))]

    def _start_session(self, boot_id: int) -> None:
        self._boot_id, self._session = boot_id, 1 + secrets.randbelow((1 << 32) - 1)
        self._in_session, self._next_event, self._watch = False, 0, (0, 0)
        self._unanswered.clear()
        self._clock = ClockMap()
        if boot_id != self.origin.boot_id:
            self.origin = Origin(boot_id, self.last_known_mm)

    def _follow_clock(self, time_us: int, now_ns: int) -> None:
        if now_ns - self._heard_ns > GIVE_UP_NS:  # Its clock may have wrapped meanwhile.
            self._clock = ClockMap()
        self._heard_ns, self._device_us = now_ns, self._unwrapped_us(time_us)
        self._clock.observe(1000 * self._device_us, now_ns)

    def _event(self, kind: int, sequence: int, fields: tuple[int, ...]) -> list[LinkEvent]:
        if not self._in_session or fields[0] != self._session or sequence != self._next_event:
            return []
        self._next_event = (sequence + 1) & wire.NUMBER_MASK
        if kind == wire.ENTERED:
            self._last_part = fields[1]
            return [Entered(fields[1], self._mm(fields[2]), bool(fields[3]))]
        if kind == wire.LOST:
            self._epoch = fields[1]
            return [Lost(self._mm(fields[3]), fields[2])]
        if kind == wire.EXIT:
            return [ExitChanged(bool(fields[1]), self._mm(fields[2]))]
        part = self._last_part + wire.ahead(fields[1], self._last_part, wire.NUMBER_MASK)
        if kind == wire.DECIDED:
            route, cause, length, position = fields[2:]
            return [Decided(part, route, cause, length / self._ticks_per_mm, self._mm(position))]
        number, what, length, lamp, trigger, time_us, position = fields[1:]
        host_ns = self._clock.host_ns(1000 * self._unwrapped_us(time_us))
        subject = part if what == wire.OF_PART else number, what, length / self._ticks_per_mm
        return [Exposed(*subject, lamp, trigger, host_ns, self._mm(position))]

    def _unwrapped_us(self, time_us: int) -> int:
        return self._device_us + wire.ahead(time_us, self._device_us, wire.TIME_MASK)

    def _mm(self, position: int) -> float:
        return self.origin.position_mm + position / self._ticks_per_mm


def enter_service(path: str) -> bool:
    """Ask running firmware to restart into the REPL. False if none answered."""
    port, decoder = Port(path), Decoder()
    request = encode(wire.HEARTBEAT, 0, 0, 0, 0, wire.STARTING, wire.HOLDING)
    try:
        for _ in range(SERVICE_TRIES):
            for kind, boot_id, _, _ in decoder.feed(port.read(time.monotonic_ns())):
                if kind == wire.ACK:
                    return True
                if kind == wire.STATUS:
                    request = encode(wire.SERVICE, boot_id, 0, wire.SERVICE_KEY)
            port.write(request)
            time.sleep(0.05)
        return False
    finally:
        port.close()
