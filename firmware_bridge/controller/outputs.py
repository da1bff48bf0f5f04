"""The gates, the line permit and the LED."""

from firmware_bridge.controller import messages as wire

TYPE_CHECKING = False
if TYPE_CHECKING:
    from firmware_bridge.board import Board
    from firmware_bridge.controller.tracker import Tracker

GREEN, AMBER, RED = 1, 2, 4
SLOT_US = 125_000
NO_HOST = -1

# Sixteen slots each. Rhythms differ as well as colours, for the Pico's own one-colour LED.
PATTERNS = {
    wire.STARTING: [AMBER] * 8 + [0] * 8,
    wire.RUNNING: [GREEN] * 15 + [0],
    wire.WARNING: [AMBER] * 10 + [0, 0, AMBER, AMBER, 0, 0],
    wire.FAULT: [RED, 0] * 8,
    wire.BYPASS: [AMBER, AMBER, 0, 0, RED, RED, 0, 0] * 2,
    NO_HOST: [RED] + [0] * 15,
}

# After a fault the permit returns unless the host withholds it: only a moving belt shows it mended.
FAULT_HOLD_US = 3_000_000


class SortingGate:
    """A gate that is energised only at its part, and never for longer than its coil allows."""

    def __init__(self) -> None:
        self._on_us = 0
        self._belt_stopped = False

    def energised(self, wanted: bool, moving: bool, elapsed_us: int, max_on_us: int) -> bool:
        if not wanted:
            self._on_us, self._belt_stopped = 0, False
        elif self._on_us < max_on_us:
            self._on_us += elapsed_us
        elif not moving:
            self._belt_stopped = True
        elif self._belt_stopped:  # The part is still there, and on its way again.
            self._on_us, self._belt_stopped = 0, False
        return wanted and self._on_us < max_on_us


class Outputs:
    def __init__(self, board: "Board") -> None:
        self._board = board
        self._sorting = [SortingGate() for _ in range(wire.SORT_GATES)]
        self._pattern_us = 0
        self._alarm_us = 0  # Count down
        self._hold_us = 0
        self._encoder_was_silent = False
        self.permit = False

    def bad_cloth(self, setup: wire.Setup) -> None:
        if setup.cloth_output == wire.ALARM:
            self._alarm_us = setup.gate_max_on_us
        elif setup.cloth_output == wire.STOP:
            self._hold_us = setup.gate_max_on_us

    def hold(self) -> None:
        self._hold_us = max(self._hold_us, FAULT_HOLD_US)

    def update(
        self, tracker: "Tracker", mode: int, led: int, moving: bool, elapsed_us: int
    ) -> None:
        self._alarm_us = max(self._alarm_us - elapsed_us, 0)
        self._hold_us = max(self._hold_us - elapsed_us, 0)
        if tracker.encoder_silent and not self._encoder_was_silent:
            self.hold()
        self._encoder_was_silent = tracker.encoder_silent
        self.permit = mode == wire.LETTING_THROUGH or (mode == wire.ACTING and not self._hold_us)
        self._board.set_permit(self.permit)
        self._gates(tracker, moving, elapsed_us)
        if led != NO_HOST and (tracker.encoder_silent or tracker.sensor_blocked):
            led = wire.FAULT
        elif led == wire.RUNNING and (tracker.clearing or not self.permit):
            led = wire.WARNING
        self._pattern_us = (self._pattern_us + elapsed_us) % (16 * SLOT_US)
        self._board.set_led(PATTERNS.get(led, PATTERNS[wire.FAULT])[self._pattern_us // SLOT_US])

    def _gates(self, tracker: "Tracker", moving: bool, elapsed_us: int) -> None:
        setup = tracker.setup
        if setup is None:
            return
        ejects = not setup.cloth_length or setup.cloth_output == wire.MARK
        plan, reach = tracker.plan, tracker.reach
        diverts = tracker.clearing or (ejects and plan.diverts(setup, reach, tracker.waiting))
        # Released is this gate's safe state, so it has no time limit.
        self._board.set_gate(0, not self._alarm_us and (tracker.letting_through or not diverts))
        for index, gate in enumerate(self._sorting):
            wanted = plan.sorts(setup, reach, index + 1)
            energised = gate.energised(wanted, moving, elapsed_us, setup.gate_max_on_us)
            self._board.set_gate(index + 1, energised)

    def release_all(self) -> None:
        for number in range(1 + wire.SORT_GATES):
            self._board.set_gate(number, False)
        self._board.set_permit(False)
        self._board.set_lamp(0)
        self._board.set_led(0)
