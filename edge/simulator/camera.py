"""The simulated camera, triggered or running freely. It can stall, freeze and be unplugged."""

import random
import threading
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

from edge.cameras.camera import CameraLost, Frame, LockedSettings
from edge.cameras.settings import CameraSettings
from edge.core.arrays import Array
from edge.imaging.frames import PixelFormat

BUFFERS = 8
EXPOSURE_NS = 2_000_000
CLOCK_OFFSET_NS = 123_456_789_000  # Its own clock has nothing to do with the host's.


def locked_settings(settings: CameraSettings) -> LockedSettings:
    return {"driver": "simulator", "exposure_us": settings.exposure_us, "gain": settings.gain}


LOCKED = locked_settings(CameraSettings())


@dataclass(frozen=True)
class _Exposed:
    develop: Callable[[], Array]
    counter: int
    exposed_ns: int
    arrives_ns: int


class SimulatedCamera:
    """A camera that renders each frame when it is read, as the scene was at its trigger."""

    def __init__(
        self,
        pixel_format: PixelFormat,
        now_ns: Callable[[], int],
        rng: random.Random,
        transfer_ms: float = 0.0,
        frames_per_s: float | None = None,
    ) -> None:
        """Given `frames_per_s`, it runs freely."""
        self.triggered = frames_per_s is None
        self._period_ns, self.transfer_ns = (
            round(1e9 / (frames_per_s or 1)),
            round(1e6 * transfer_ms),
        )
        self.least_gap_ms = (
            CameraSettings().free_running_gap_ms(max(1e3 / frames_per_s, transfer_ms))
            if frames_per_s
            else 1.03 * transfer_ms
        )
        self._busy_until_ns = 0
        self.pixel_format, self.locked = pixel_format, LOCKED
        self.plugged = True
        self.frozen = False
        self.missed_triggers = 0.0  # As shares. A missed trigger leaves no gap in the counter.
        self.lost_frames = 0.0
        self.delay_s = 0.0  # Frames lie this long in a buffer.
        self._now_ns, self._rng = now_ns, rng
        self._exposed: deque[_Exposed] = deque(maxlen=BUFFERS)
        self._arrival = threading.Condition()
        self._counter = 0
        self._open = False
        self._last: Array | None = None

    def open(self) -> "SimulatedCamera":
        self._check_plugged()
        self._exposed.clear()
        self._counter, self._open = 0, True
        return self

    def exposes(self, now_ns: int, pulsed: bool) -> bool:
        """Whether a frame begins now. A trigger that comes while one is being sent is lost."""
        if now_ns < self._busy_until_ns or (self.triggered and not pulsed):
            return False
        if self.triggered:
            self._busy_until_ns = now_ns + self.transfer_ns
        else:
            self._busy_until_ns = now_ns + self._period_ns - now_ns % self._period_ns
        return self._open and self._rng.random() >= self.missed_triggers

    def expose(self, now_ns: int, develop: Callable[[], Array]) -> None:
        self._counter += 1
        if self._rng.random() >= self.lost_frames:
            arrives_ns = now_ns + EXPOSURE_NS + self.transfer_ns + round(1e9 * self.delay_s)
            with self._arrival:
                self._exposed.append(_Exposed(develop, self._counter, now_ns, arrives_ns))
                self._arrival.notify()

    def read(self, timeout_s: float) -> Frame | None:
        self._check_plugged()
        if timeout_s:
            with self._arrival:
                self._arrival.wait_for(lambda: self._exposed, timeout_s)
                if self._exposed:
                    early_s = (self._exposed[0].arrives_ns - self._now_ns()) / 1e9
                    self._arrival.wait(min(early_s, timeout_s))
        if not self._exposed or self._exposed[0].arrives_ns > self._now_ns():
            return None
        exposed = self._exposed.popleft()
        if not self.frozen or self._last is None:
            self._last = exposed.develop()
        frame = Frame(self._last, None, exposed.arrives_ns, transfer_ns=self.transfer_ns)
        if not self.triggered:  # Its driver knows only that it was exposed within the last period.
            return replace(frame, exposed_after_ns=exposed.exposed_ns - self._period_ns)
        camera_ns = exposed.exposed_ns + CLOCK_OFFSET_NS
        return replace(frame, counter=exposed.counter, camera_ns=camera_ns)

    def close(self) -> None:
        self._open = False

    def _check_plugged(self) -> None:
        if not self.plugged:
            raise CameraLost("the simulated camera is unplugged; plug it in")
