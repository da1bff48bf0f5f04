"""The messages of the serial protocol. Host and firmware share this file."""

VERSION = 3

# Host to controller. Each may be sent again without harm.
CONFIGURE = 1
HEARTBEAT = 2
EXPOSE = 3
PROBE = 4
VERDICT = 5
SERVICE = 6
CLEAR = 7
FOUND = 8
DISTRUST = 9
WATCH = 10
EXERCISE = 11
# Controller to host. Those from ENTERED on are events: resent until a heartbeat names them.
STATUS = 16
ACK = 17
ENTERED = 18
EXPOSED = 19
DECIDED = 20
LOST = 21
EXIT = 22

# HEARTBEAT, STATUS and SERVICE are the same in every version, so that any host can name and replace
# any firmware. An epoch is the count of times that the controller has lost its place, as LOST gave.
LAYOUTS = {
    CONFIGURE: "<18I",  # session, then the arguments of Setup
    HEARTBEAT: "<IHBB",  # session, next event wanted, LED state, mode
    EXPOSE: "<HB",  # part, lamps
    PROBE: "<HB",  # probe, lamps
    VERDICT: "<HBHH",  # part, route, how far it reaches ahead of its sensed edges, and behind
    SERVICE: "<I",  # SERVICE_KEY
    CLEAR: "<HqI",  # epoch, start, length: the camera saw this stretch empty
    FOUND: "<HqI",  # epoch, start, length: the camera saw a part here that the sensor missed
    DISTRUST: "<H",  # epoch: the camera contradicts the encoder
    WATCH: "<IBI",  # session, the lamp to watch the belt by (0: none), the most belt between frames
    EXERCISE: "<B",  # The gate to move for a moment, while the belt stands and has no permit
    STATUS: "<BIIIqiBB",  # version, session, time_us, parts seen, position, speed, flags, events
    ACK: "<B",  # answer; the header's sequence is the command's
    ENTERED: "<IIqB",  # session, parts seen before it, leading edge, whether the sensor saw it
    # session, part or probe, subject, the part's length, lamp, trigger, time_us, position
    EXPOSED: "<IHBIBIIq",
    DECIDED: "<IHBBIq",  # session, part, route taken, cause, length, position
    LOST: "<IHBq",  # session, the new epoch, why, position
    EXIT: "<IBq",  # session, whether the exit sensor is now blocked, position
}

NUMBER_MASK = 0xFFFF  # Parts, probes and sequences wrap here.
TIME_MASK = 0x3FFFFFFF  # Microseconds wrap here, as the RP2040's do.
SERVICE_KEY = 0x5E41CE

# The Pico's counter takes four cycles of 2 MHz for each edge; this leaves a margin.
MAX_TICKS_PER_S = 200_000
MAX_STROBE_US = (1 << 22) - 1

# Routes: straight on, to sorting gates 1 to SORT_GATES, or off the line.
THROUGH = 0
SORT_GATES = 3
REJECT = 255

# `lamps` holds up to three lamp numbers, two bits each, first in the low bits; 0 is one dark frame.
LAMPS = 3

PART_SENSOR, EXIT_SENSOR = range(2)

# Subjects of an exposure
OF_PART, OF_PROBE, OF_BELT = range(3)

# Answers
ACCEPTED = 0
TOO_LATE = 1  # Or a part that this boot or session never announced
BUSY = 2
NO_SUCH_GATE = 3

# Causes of the route taken
BY_VERDICT = 0
NO_VERDICT = 1
TOO_LONG = 2
TOO_CLOSE = 3
UNTRACKED = 4  # After a boot, a reversal or an encoder fault
HOST_LOST = 5
NOT_ACTING = 6  # Shadow or bypass
UNSENSED = 7
UNCLEARED = 8  # The camera did not see empty belt before and behind it.

# Why the controller lost its place: a start or an encoder fault; the belt ran back; something is at
# the exit sensor that should not be
ASTRAY, REVERSED, INTRUDER = range(3)

# LED states
STARTING, RUNNING, WARNING, FAULT, BYPASS = range(5)

# Modes: no line permit; permit, and gates act; permit, and everything passes; as if the host died
HOLDING, ACTING, LETTING_THROUGH, LEAVING = range(4)

# What a bad length of cloth does
MARK, ALARM, STOP = range(3)

# Flags
PERMIT = 1
CLEARING = 2  # Rejecting until the belt has run from the sensor to the last gate
ENCODER_SILENT = 4
SENSOR_BLOCKED = 8
HOST_ALIVE = 16
AT_SENSOR = 32
AT_EXIT = 64


class Setup:
    """The line's geometry and timing. Distances are encoder ticks from the part sensor."""

    def __init__(
        self, camera: int, reject: int, sort1: int, sort2: int, sort3: int, max_part: int,
        min_gap: int, exit_sensor: int, cloth_length: int, cloth_output: int, jitter: int,
        stall_speed: int, gate_delay_ms: int, gate_max_on_ms: int, strobe_us: int,
        lead_us: int, frame_gap_ms: int,
    ) -> None:  # fmt: skip
        self.fields = (
            camera, reject, sort1, sort2, sort3, max_part, min_gap, exit_sensor, cloth_length,
            cloth_output, jitter, stall_speed, gate_delay_ms, gate_max_on_ms, strobe_us,
            lead_us, frame_gap_ms,
        )  # fmt: skip
        self.geometry = self.fields[:-3]  # All but the exposures' timing
        self.camera, self.reject = camera, reject
        self.gates = (reject, 0, 0, 0) if cloth_length else (reject, sort1, sort2, sort3)
        self.max_part, self.min_gap = max_part, min_gap
        self.exit_sensor = 0 if cloth_length else exit_sensor  # 0: there is none.
        self.cloth_length, self.cloth_output = cloth_length, cloth_output
        self.jitter = jitter  # The belt may rock back this far without having reversed.
        self.stall_speed = stall_speed  # Below this, stopping dead is no sign of a fault.
        self.gate_delay_ms, self.gate_max_on_us = gate_delay_ms, 1000 * gate_max_on_ms
        self.strobe_us, self.lead_us, self.frame_gap_ms = strobe_us, lead_us, frame_gap_ms
        # A passing part's room. Gates and encoders err towards late, so it has more ahead.
        self.ahead, self.behind = min_gap // 2, min_gap // 3
        # A reject takes this much belt on each side, where no passing part needs it.
        self.guard = self.ahead if cloth_length else 2 * min_gap


def pack_lamps(numbers: "list[int]") -> int:
    return sum(number << 2 * index for index, number in enumerate(numbers))


def unpack_lamps(lamps: int) -> "list[int]":
    return [lamps >> shift & 3 for shift in (0, 2, 4) if lamps >> shift & 3] or [0]


def ahead(later: int, earlier: int, mask: int) -> int:
    """The signed distance between two wrapping numbers."""
    step = (later - earlier) & mask
    return step - mask - 1 if step > mask >> 1 else step
