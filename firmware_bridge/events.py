"""What the host learns from the controller, in millimetres and on the host's clock."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ControllerState:
    boot_id: int
    parts_seen: int
    position_mm: float
    speed_mm_s: float
    permit: bool
    clearing: bool
    encoder_silent: bool
    sensor_blocked: bool
    host_alive: bool
    at_sensor: bool  # Something is in front of the part sensor now,
    at_exit: bool  # or of the exit sensor.


@dataclass(frozen=True)
class Origin:
    """The belt position at which a boot began."""

    boot_id: int
    position_mm: float


@dataclass(frozen=True)
class Connected:
    """A new session. Nothing more will be heard of the parts and probes of the last one."""

    boot_id: int


@dataclass(frozen=True)
class Counted:
    """A count: every part before this one has been announced, or never will be."""

    next_part: int
    position_mm: float


@dataclass(frozen=True)
class Entered:
    part: int  # Counted from the boot; it never wraps.
    position_mm: float
    sensed: bool = True  # False: only the camera saw it.


@dataclass(frozen=True)
class Exposed:
    number: int  # Of the part, or of the probe
    subject: int  # OF_PART, OF_PROBE or OF_BELT
    length_mm: float  # Of the part
    lamp: int  # 1 to 3; 0 is the dark
    trigger: int
    host_ns: int
    position_mm: float


@dataclass(frozen=True)
class Answered:
    """The controller's acknowledgement of a verdict."""

    part: int
    answer: int


@dataclass(frozen=True)
class Decided:
    part: int
    route: int
    cause: int
    length_mm: float
    position_mm: float  # Of the belt, then


@dataclass(frozen=True)
class Lost:
    """The controller knows nothing of what lay past the sensor at this position."""

    position_mm: float
    why: int


@dataclass(frozen=True)
class ExitChanged:
    blocked: bool
    position_mm: float


LinkEvent = Connected | Counted | Entered | Exposed | Answered | Decided | Lost | ExitChanged
