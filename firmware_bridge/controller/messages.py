"""The messages of the serial protocol. Host and firmware share this file."""

VERSION = 1

# Host to controller. Each may be sent again without harm.
CONFIGURE = 1
HEARTBEAT = 2
EXPOSE = 3
PROBE = 4
VERDICT = 5
SERVICE = 6
# Controller to host. Those from ENTERED on are events: resent until a heartbeat names them.
STATUS = 16
ACK = 17
ENTERED = 18
EXPOSED = 19
DECIDED = 20

# The fields of CONFIGURE. Distances are in encoder ticks from the part sensor.
SETUP_FIELDS = (
    "session", "camera", "reject", "sort1", "sort2", "sort3", "max_part", "min_gap", "max_empty",
    "cloth_length", "cloth_output", "jitter", "stall_speed", "gate_delay_ms", "gate_max_on_ms",
    "strobe_us", "frame_gap_ms",
)  # fmt: skip

LAYOUTS = {
    CONFIGURE: "<" + "I" * len(SETUP_FIELDS),
    HEARTBEAT: "<IHBB",  # session, next event wanted, LED state, mode
    EXPOSE: "<HB",  # part, lamps
    PROBE: "<HB",  # probe, lamps
    VERDICT: "<HB",  # part, route
    SERVICE: "<I",  # SERVICE_KEY
    STATUS: "<BIIIqiBB",  # version, session, time_us, parts seen, position, speed, flags, events
    ACK: "<B",  # answer; the header's sequence is the command's
    ENTERED: "<IHq",  # session, part, leading edge
    EXPOSED: "<IHBBIIq",  # session, part or probe, is a probe, lamp, trigger, time_us, position
    DECIDED: "<IHBBI",  # session, part, route taken, cause, length
}

NUMBER_MASK = 0xFFFF  # Parts, probes and sequences wrap here.
TIME_MASK = 0x3FFFFFFF  # Microseconds wrap here, as the RP2040's do.
SERVICE_KEY = 0x5E41CE

# Routes: straight on, to sorting gates 1 to SORT_GATES, or off the line.
THROUGH = 0
SORT_GATES = 3
REJECT = 255

# `lamps` holds up to three lamp numbers, two bits each, first in the low bits; 0 is one dark frame.
LAMPS = 3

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

# LED states
STARTING, RUNNING, WARNING, FAULT, BYPASS = range(5)

# Modes
ACTING, LETTING_THROUGH = range(2)

# What a bad length of cloth does
MARK, ALARM, STOP = range(3)

# Flags
PERMIT = 1
CLEARING = 2  # Rejecting until the belt has run from the sensor to the last gate
ENCODER_SILENT = 4
SENSOR_SILENT = 8
HOST_ALIVE = 16


def pack_lamps(numbers: "list[int]") -> int:
    return sum(number << 2 * index for index, number in enumerate(numbers))


def unpack_lamps(lamps: int) -> "list[int]":
    return [lamps >> shift & 3 for shift in (0, 2, 4) if lamps >> shift & 3] or [0]


def ahead(later: int, earlier: int, mask: int) -> int:
    """The signed distance between two wrapping numbers."""
    step = (later - earlier) & mask
    return step - mask - 1 if step > mask >> 1 else step
