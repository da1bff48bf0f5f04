"""The capture stage: takes frames from the camera as fast as they come."""

import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from edge.calibration.model import Calibration
from edge.cameras.camera import (
    Camera,
    CameraError,
    CameraRefused,
    Frame,
    LockedSettings,
    difference,
)
from edge.cameras.guard import GuardedCamera
from edge.imaging.frames import PixelFormat

QUEUED_FRAMES = 4


@dataclass(frozen=True, eq=False)
class CameraFacts:
    """What the camera read back, for threads that must not touch it."""

    locked: LockedSettings
    pixel_format: PixelFormat
    least_gap_ms: float


class Capture:
    """The only reader of the camera, with a short queue of its frames."""

    def __init__(self, camera: GuardedCamera, wake: Callable[[], None]) -> None:
        self._camera, self._wake = camera, wake
        self.frames: deque[Frame] = deque(maxlen=QUEUED_FRAMES)
        self.facts: CameraFacts | None = None
        self.problem: str | None = None
        self.stepped_s = 0.0
        self._stalled: str | None = None

    def reconnect(self, why: str) -> None:
        """From any thread."""
        self._stalled = why

    def step(self, timeout_s: float) -> None:
        self.stepped_s = time.monotonic()
        why, self._stalled = self._stalled, None
        if why is not None and self.problem is None:
            self._camera.reconnect(why)
        try:
            frame = self._camera.read(timeout_s)
            if frame is not None:
                self.frames.append(frame)
                self._wake()
            if self.facts is None:
                camera = self._camera
                self.facts = CameraFacts(camera.locked, camera.pixel_format, camera.least_gap_ms)
            self.problem = None
        except CameraError as error:
            self.problem, self.facts = str(error), None


def check_camera(calibration: Calibration | None, camera: Camera | CameraFacts) -> None:
    """Raise CameraRefused if the calibration was made with other settings.

    One made from image files knows no settings: then only the pixel format can be compared.
    """
    if calibration is None:
        return
    made, live = calibration.pixel_format, camera.pixel_format
    changed = None
    if calibration.camera_settings:
        changed = difference(calibration.camera_settings, camera.locked)
    for name in ("bayer", "mono", "encoding"):
        if not changed and getattr(made, name) != getattr(live, name):
            changed = f"its {name} was {getattr(made, name)} and is now {getattr(live, name)}"
    if changed:
        raise CameraRefused(
            f"the calibration was made with other camera settings: {changed}; "
            "put the setting back, or run shadeline calibrate --station"
        )
