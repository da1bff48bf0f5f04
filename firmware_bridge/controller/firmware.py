"""The controller: read the belt and the host, then set the outputs. It touches no pin itself."""

from firmware_bridge.controller import messages as wire
from firmware_bridge.controller.framing import Decoder, encode
from firmware_bridge.controller.gates import Part
from firmware_bridge.controller.odometer import RECOUNT_AT, Odometer
from firmware_bridge.controller.outbox import Outbox
from firmware_bridge.controller.outputs import NO_HOST, Outputs
from firmware_bridge.controller.strobe import Strobe
from firmware_bridge.controller.tracker import Tracker

TYPE_CHECKING = False
if TYPE_CHECKING:
    from firmware_bridge.board import Board

HEARTBEAT_TIMEOUT_US = 1_000_000
EVENT_BACKLOG = 64  # Past this, new parts go unannounced, and so are rejected.
RESENT_AT_ONCE = 8
WORD_MASK = 0xFFFFFFFF
# Long before the heap is full, so that MicroPython never chooses the moment.
COLLECT_EVERY_US = 500_000
COLLECTING_MS, SENDING_MS = 20, 5  # The longest that each holds up the next step


class Controller:
    """The firmware's whole state. Call `step` as often as possible."""

    def __init__(self, board: "Board", boot_id: int) -> None:
        self._board, self.boot_id = board, boot_id
        self._decoder, self._outbox = Decoder(), Outbox(board)
        self._now_us = board.ticks_us()
        self._elapsed_us = self._uncollected_us = 0
        self._odometer = Odometer(board.encoder())
        self.tracker = Tracker(self._odometer, self)
        self._strobe = Strobe(board, self._exposed)
        self._outputs = Outputs(board)
        self._outputs.release_all()
        self._session = 0
        self._alive_us = 0  # Counts down from the last heartbeat
        self._mode, self._led = wire.HOLDING, NO_HOST
        self._events: list[bytes] = []  # Sent, and not yet confirmed
        self._first_event = 0
        self._overdue = 0  # How many of them the last heartbeat could have confirmed
        self._last_probe = -1
        self._unsent_loss: tuple[int, int, int] | None = None
        self._watch = (0, 0)  # The lamp and the step, in force while the host keeps up

    def step(self) -> None:
        board, odometer, tracker = self._board, self._odometer, self.tracker
        now_us = board.ticks_us()
        elapsed_us, self._now_us = (now_us - self._now_us) & wire.TIME_MASK, now_us
        self._elapsed_us = elapsed_us
        if self._alive_us:
            self._alive_us = max(self._alive_us - elapsed_us, 0)
            if not self._alive_us:
                self._host_lost()
        odometer.update(board.encoder(), elapsed_us)
        at_sensor, at_exit = board.is_blocked(wire.PART_SENSOR), board.is_blocked(wire.EXIT_SENSOR)
        tracker.update(at_sensor, at_exit, elapsed_us)
        if tracker.setup is not None:
            self._strobe.update(tracker.setup, tracker, odometer.speed, self._outputs.permit)
        self._outputs.update(tracker, self._mode, self._led, odometer.speed > 0, elapsed_us)
        data = board.read()
        if data:
            for message in self._decoder.feed(data):
                self._receive(*message)
        self._use_lull()
        board.feed_watchdog()

    def _use_lull(self) -> None:
        """What takes milliseconds is done only while no gate is about to move."""
        tracker, speed, setup = self.tracker, self._odometer.speed, self.tracker.setup
        self._uncollected_us = min(self._uncollected_us + self._elapsed_us, COLLECT_EVERY_US)
        if self._outbox.frames and self._outputs.steady_for(tracker, speed * SENDING_MS // 1000):
            self._outbox.send()
        if self._uncollected_us == COLLECT_EVERY_US and not self._outbox.frames:
            ticks = speed * COLLECTING_MS // 1000
            idle = setup is None or self._strobe.idle_for(setup, tracker, speed, ticks)
            if idle and self._outputs.steady_for(tracker, ticks):
                if abs(self._odometer.position) >= RECOUNT_AT:
                    self._recount(self._odometer.position)
                self._board.collect_garbage()
                self._uncollected_us = 0

    def _recount(self, shift: int) -> None:
        for keeper in (self._odometer, self.tracker, self._strobe):
            keeper.recount(shift)

    def _since_boot(self, position: int) -> int:
        """As the host knows positions."""
        return self._odometer.origin + position

    def since_edge(self, sensor: int) -> int:
        """How far the belt has moved since the edge that this step found."""
        age_us = self._board.edge_age_us(sensor)
        if age_us >= self._elapsed_us:  # Its timer has yet to see it, or a restart found it so.
            return 0
        return max(self._odometer.moved, 0) * age_us // self._elapsed_us

    def _receive(self, kind: int, boot_id: int, sequence: int, fields: "tuple[int, ...]") -> None:
        if kind == wire.HEARTBEAT:
            if boot_id == self.boot_id and fields[0] == self._session and self._session:
                self._heartbeat(*fields[1:])
            self._send_status(sequence)
            return
        if boot_id != self.boot_id:  # Meant for an earlier boot, whose parts are not these
            return
        if kind == wire.CONFIGURE:
            answer = self._configure(fields[0], wire.Setup(*fields[1:]))
        elif kind == wire.EXPOSE:
            answer = self._expose(*fields)
        elif kind == wire.PROBE:
            answer = self._probe(*fields)
        elif kind == wire.VERDICT:
            answer = self._verdict(*fields)
        elif kind in (wire.CLEAR, wire.FOUND, wire.DISTRUST):
            answer = self._from_camera(kind, *fields)
        elif kind == wire.WATCH and fields[0] == self._session:
            self._watch, answer = (fields[1], fields[2]), wire.ACCEPTED
        elif kind == wire.EXERCISE:
            answer = self._exercise(fields[0])
        elif kind == wire.SERVICE and fields[0] == wire.SERVICE_KEY:
            self._outputs.release_all()
            self._board.write(encode(wire.ACK, self.boot_id, sequence, wire.ACCEPTED))
            self._board.enter_service()
            return
        else:
            return
        self._outbox.put(encode(wire.ACK, self.boot_id, sequence, answer))

    def _heartbeat(self, next_event: int, led: int, mode: int) -> None:
        self._alive_us, self._led, self._mode = HEARTBEAT_TIMEOUT_US, led, mode
        self.tracker.letting_through = mode == wire.LETTING_THROUGH
        self._strobe.watch_lamp, self._strobe.watch_step = self._watch
        if mode == wire.LEAVING:
            self._host_lost()
        confirmed = (next_event - self._first_event) & wire.NUMBER_MASK
        if confirmed > len(self._events):
            return
        self._events, self._first_event = self._events[confirmed:], next_event
        for event in self._events[: max(0, min(self._overdue - confirmed, RESENT_AT_ONCE))]:
            self._outbox.put(event)
        self._overdue = len(self._events)
        self._tell_loss()

    def _host_lost(self) -> None:
        """Verdicts die with their host: it could not record that their parts had passed."""
        self._alive_us, self._mode, self._led = 0, wire.HOLDING, NO_HOST
        self.tracker.letting_through = False
        self._strobe.cancel()
        for part in self.tracker.waiting:
            part.condemn(wire.HOST_LOST)
            part.lamps = []

    def _configure(self, session: int, setup: wire.Setup) -> int:
        if session != self._session:
            self._host_lost()
            for part in self.tracker.waiting:
                part.announced = False
            self._session, self._last_probe, self._watch = session, -1, (0, 0)
            self._events, self._first_event, self._overdue = [], 0, 0
            epoch = self.tracker.epoch
            self.tracker.configure(setup)
            if self.tracker.epoch == epoch:  # A new host, too, must learn where its parts begin.
                self.lost(wire.ASTRAY)
        else:  # The host has learnt how long its camera takes.
            self.tracker.configure(setup)
        return wire.ACCEPTED

    def _expose(self, number: int, lamps: int) -> int:
        part = self.tracker.find(number)
        if part is None:
            return wire.TOO_LATE
        if part.lamps is None:
            part.lamps = wire.unpack_lamps(lamps)
        return wire.ACCEPTED

    def _probe(self, number: int, lamps: int) -> int:
        if number != self._last_probe:
            speed = self._odometer.speed
            if not self._has_room() or not self._strobe.probe(number, lamps, self.tracker, speed):
                return wire.BUSY
            self._last_probe = number
        return wire.ACCEPTED

    def _exercise(self, gate: int) -> int:
        if self.tracker.setup is None or self._outputs.permit or self._odometer.speed:
            return wire.BUSY
        self._outputs.exercise(self.tracker.setup, gate)
        return wire.ACCEPTED

    def _from_camera(self, kind: int, epoch: int, start: int = 0, length: int = 0) -> int:
        tracker, setup = self.tracker, self.tracker.setup
        if setup is None or epoch != tracker.epoch:
            return wire.TOO_LATE
        start -= self._odometer.origin
        if kind == wire.CLEAR:
            tracker.plan.clear(start, start + length)
        elif kind == wire.FOUND:
            tracker.add_unsensed(setup, start, start + length)
        else:
            tracker.lose_track(setup)
        return wire.ACCEPTED

    def _verdict(self, number: int, route: int, ahead: int, behind: int) -> int:
        """A verdict only marks a part, and the first one stands, so a retry cannot fire twice."""
        part, setup = self.tracker.find(number), self.tracker.setup
        if part is None or setup is None or part.cause == wire.HOST_LOST:
            return wire.TOO_LATE
        if route != wire.REJECT and (route > wire.SORT_GATES or not setup.gates[route]):
            return wire.NO_SUCH_GATE
        if part.route is None:
            part.route, part.ahead, part.behind = route, ahead, behind
            if route != wire.REJECT:
                self.tracker.plan.clear(part.lead - ahead, part.trail + behind)
        return wire.ACCEPTED

    def _has_room(self) -> bool:
        return self._alive_us > 0 and len(self._events) < EVENT_BACKLOG

    def entered(self, part: Part) -> None:
        part.announced = self._has_room()
        if part.announced:
            sensed = part.cause != wire.UNSENSED
            self._emit(wire.ENTERED, part.count & WORD_MASK, self._since_boot(part.lead), sensed)

    def lost(self, why: int) -> None:
        if why == wire.INTRUDER:
            self._outputs.hold()
        # The host must hear of the latest; of a flood, that alone.
        self._unsent_loss = (self.tracker.epoch, why, self._since_boot(self.tracker.furthest))
        self._tell_loss()

    def _tell_loss(self) -> None:
        if self._unsent_loss is not None and len(self._events) < EVENT_BACKLOG:
            self._emit(wire.LOST, *self._unsent_loss)
            self._unsent_loss = None

    def exit_changed(self, blocked: bool) -> None:
        if len(self._events) < EVENT_BACKLOG:
            position = self.tracker.furthest - self.since_edge(wire.EXIT_SENSOR)
            self._emit(wire.EXIT, blocked, self._since_boot(position))

    def _exposed(self, subject: "tuple[int, int, int]", lamp: int) -> None:
        position = self._since_boot(self._odometer.position_at(self._board.encoder()))
        trigger, time_us = self._strobe.triggers & WORD_MASK, self._strobe.strobed_us
        number, what, length = subject
        if what != wire.OF_BELT or len(self._events) < EVENT_BACKLOG // 2:
            self._emit(wire.EXPOSED, number, what, length, lamp, trigger, time_us, position)

    def decided(self, part: Part) -> None:
        setup = self.tracker.setup
        if setup is not None and setup.cloth_length and part.route == wire.REJECT:
            self._outputs.bad_cloth(setup)
        if part.announced:
            number, length = part.count & wire.NUMBER_MASK, part.trail - part.lead
            position = self._since_boot(self.tracker.furthest)
            self._emit(wire.DECIDED, number, part.route or 0, part.cause, length, position)

    def _emit(self, kind: int, *fields: int) -> None:
        sequence = (self._first_event + len(self._events)) & wire.NUMBER_MASK
        event = encode(kind, self.boot_id, sequence, self._session, *fields)
        self._events.append(event)
        if self._alive_us:
            self._outbox.put(event)

    def _send_status(self, sequence: int) -> None:
        tracker = self.tracker
        flags = (
            wire.PERMIT * self._outputs.permit
            | wire.CLEARING * tracker.clearing
            | wire.ENCODER_SILENT * tracker.encoder_silent
            | wire.SENSOR_BLOCKED * tracker.sensor_blocked
            | wire.HOST_ALIVE * (self._alive_us > 0)
            | wire.AT_SENSOR * self._board.is_blocked(wire.PART_SENSOR)
            | wire.AT_EXIT * self._board.is_blocked(wire.EXIT_SENSOR)
        )
        fields = (
            wire.VERSION, self._session, self._board.ticks_us(), tracker.count & WORD_MASK,
            self._since_boot(self._odometer.position), self._odometer.speed, flags,
            min(len(self._events), 255),
        )  # fmt: skip
        self._outbox.put(encode(wire.STATUS, self.boot_id, sequence, *fields))
