"""What the station needs from any camera."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.imaging.frames import PixelFormat

SettingValue = str | float
LockedSettings = Mapping[str, SettingValue]
"""What decides a pixel's value, as the camera reads it back. A calibration keeps a copy."""

# A sensor rounds a request to its own steps: whole rows of exposure, a tenth or so of a dB.
ROUNDING_SHARE = 0.02
# Between two connections the same request must give the same value.
REPEAT_SHARE = 1e-4
_UNKNOWN_TO_FORMAT_1 = {"sharpness", "focus_absolute"}  # A calibration may have no value for them.


class CameraError(InputError):
    """The camera cannot be graded from. The message is one line: the cause and the remedy."""


class CameraLost(CameraError):
    """A camera that is absent, unplugged or no longer answering."""


class CameraRefused(CameraError):
    """A camera that answers, but on which a setting did not take."""


@dataclass(frozen=True)
class Frame:
    pixels: Array  # Complete, and the caller's to keep
    # The camera's count of exposures. It never wraps, and a lost or damaged frame leaves a gap.
    # None where the driver has no such count.
    counter: int | None
    # time.monotonic_ns() when the frame reached the host, however late it is read.
    host_ns: int
    # Free-running cameras: no row was exposed before this time, on the same clock.
    exposed_after_ns: int | None = None
    camera_ns: int | None = None  # The exposure by the camera's own clock, where it has one
    transfer_ns: int = 0  # From the arrival of its first bytes to `host_ns`
    # The next two are set by GuardedCamera.
    connection: int = 0  # Counters of different connections cannot be compared
    repeated: bool = False  # The pixels of an earlier frame: the camera is frozen


class Camera(Protocol):
    """A source of frames, open and streaming once made. One thread reads it."""

    @property
    def pixel_format(self) -> PixelFormat: ...

    @property
    def locked(self) -> LockedSettings: ...

    @property
    def triggered(self) -> bool:
        """True: one frame for each pulse of the controller. False: it runs at its own rate."""

    @property
    def least_gap_ms(self) -> float:
        """From one lamp's exposure to the next, as its payload, its link or its rate demand."""

    def read(self, timeout_s: float) -> Frame | None:
        """The oldest unread frame, or None if none came in time. Raises CameraError."""

    def close(self) -> None: ...


def confirm(
    name: str, wanted: SettingValue, found: SettingValue, step: float = 0.0, exact: bool = False
) -> None:
    """Raise CameraRefused unless the camera reads back what was set, within its rounding."""
    if not _same(wanted, found, 0.0 if exact else ROUNDING_SHARE, step):
        raise CameraRefused(
            f"the camera's {name} is {_words(found)} after being set to {_words(wanted)}; "
            "choose a value that it supports under [camera]"
        )


def difference(expected: LockedSettings, found: LockedSettings) -> str | None:
    """The first setting that is not as expected, in words; None if all agree."""
    for name in sorted({*expected, *found.keys() - _UNKNOWN_TO_FORMAT_1}):
        before, now = expected.get(name, "absent"), found.get(name, "absent")
        if not _same(before, now, REPEAT_SHARE, 0.0):
            return f"the camera's {name} was {_words(before)} and is now {_words(now)}"
    return None


def _same(first: SettingValue, second: SettingValue, share: float, step: float) -> bool:
    if isinstance(first, str) or isinstance(second, str):
        return first == second
    return math.isclose(first, second, rel_tol=share, abs_tol=step)


def _words(value: SettingValue) -> str:
    return value if isinstance(value, str) else f"{value:g}"
