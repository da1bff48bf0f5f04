"""What the station needs from any camera."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.imaging.frames import PixelFormat

SettingValue = str | float
LockedSettings = Mapping[str, SettingValue]
"""What decides a pixel's value, as the camera reads it back. A calibration keeps a copy."""


class CameraError(InputError):
    """The camera cannot be graded from. The message is one line: the cause and the remedy."""


class CameraLost(CameraError):
    """It is absent, unplugged or no longer answering."""


class CameraRefused(CameraError):
    """It answers, but a setting did not take."""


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
    # The next two are set by GuardedCamera.
    connection: int = 0  # Counters of different connections cannot be compared
    repeated: bool = False  # The pixels of an earlier frame: the camera is frozen


class Camera(Protocol):
    """Open and streaming once made. One thread reads it."""

    @property
    def pixel_format(self) -> PixelFormat: ...

    @property
    def locked(self) -> LockedSettings: ...

    @property
    def triggered(self) -> bool:
        """True: one frame for each pulse of the controller. False: it runs at its own rate."""

    def read(self, timeout_s: float) -> Frame | None:
        """The oldest unread frame, or None if none came in time. Raises CameraError."""

    def close(self) -> None: ...
