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
EXERCISE_US = 700_000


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
        self._exercised = self._exercise_us = 0
        self._wanted = 0
        self.permit = False

    def exercise(self, setup: wire.Setup, gate: int) -> None:
        self._exercised, self._exercise_us = gate, min(EXERCISE_US, setup.gate_max_on_us)

    def steady_for(self, tracker: "Tracker", ticks: int) -> bool:
        """Whether no gate is due to move within this much belt."""
        setup = tracker.setup
        if setup is None or ticks <= 0:
            return True
        if tracker.decides_within(setup, ticks):
            return False
        return _gates_wanted(tracker, setup, tracker.reach + ticks) == self._wanted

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
        # An open reject gate must not meet a moving belt.
        self._exercise_us = 0 if self.permit or moving else max(self._exercise_us - elapsed_us, 0)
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
        wanted = self._wanted = _gates_wanted(tracker, setup, tracker.reach)
        passes = tracker.letting_through or not (tracker.clearing or wanted & 1)
        exercised = self._exercised if self._exercise_us else -1
        # Released is this gate's safe state, so it has no time limit.
        self._board.set_gate(0, (passes and not self._alarm_us) != (exercised == 0))
        for number in range(1, 1 + wire.SORT_GATES):
            gate, sorts = self._sorting[number - 1], bool(wanted >> number & 1)
            energised = gate.energised(sorts, moving, elapsed_us, setup.gate_max_on_us)
            self._board.set_gate(number, energised or exercised == number)

    def release_all(self) -> None:
        for number in range(1 + wire.SORT_GATES):
            self._board.set_gate(number, False)
        self._board.set_permit(False)
        self._board.set_led(0)


def _gates_wanted(tracker: "Tracker", setup: wire.Setup, reach: int) -> int:
    """A bit for each gate that acts on the belt there, the reject gate's lowest."""
    ejects = not setup.cloth_length or setup.cloth_output == wire.MARK
    wanted = int(ejects and tracker.plan.diverts(setup, reach, tracker.waiting))
    for number in range(1, 1 + wire.SORT_GATES):
        wanted |= tracker.plan.sorts(setup, reach, number) << number
    return wanted
