"""The capture stage: takes frames from the camera as fast as they come."""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

from edge.cameras.camera import CameraError, Frame, LockedSettings
from edge.cameras.guard import GuardedCamera
from edge.imaging.frames import PixelFormat

QUEUED_FRAMES = 4


@dataclass(frozen=True, eq=False)
class CameraFacts:
    """What the camera read back, for threads that must not touch it."""

    locked: LockedSettings
    pixel_format: PixelFormat


class Capture:
    def __init__(self, camera: GuardedCamera, wake: Callable[[], None]) -> None:
        self._camera, self._wake = camera, wake
        self.frames: deque[Frame] = deque(maxlen=QUEUED_FRAMES)
        self.facts: CameraFacts | None = None
        self.problem: str | None = None
        self.steps = 0
        self._stalled: str | None = None

    def reconnect(self, why: str) -> None:
        """From any thread."""
        self._stalled = why

    def step(self, timeout_s: float) -> None:
        self.steps += 1
        why, self._stalled = self._stalled, None
        if why is not None and self.problem is None:
            self._camera.reconnect(why)
        try:
            frame = self._camera.read(timeout_s)
            if frame is not None:
                self.frames.append(frame)
                self._wake()
            if self.facts is None:
                self.facts = CameraFacts(self._camera.locked, self._camera.pixel_format)
            self.problem = None
        except CameraError as error:
            self.problem, self.facts = str(error), None
