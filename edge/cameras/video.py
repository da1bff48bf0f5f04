"""A camera that runs freely behind OpenCV's VideoCapture, whose reads cannot be given a timeout."""

import threading
import time
from collections import deque
from typing import Protocol

from edge.cameras.camera import (
    CameraError,
    CameraLost,
    CameraRefused,
    Frame,
    LockedSettings,
    difference,
)
from edge.cameras.settings import CameraSettings
from edge.imaging.frames import PixelFormat

WAITING_FRAMES = 4
SILENCE_S = 3.0
RECHECK_S = 1.0
CLOSE_S = 1.0


class VideoSource(Protocol):
    """A driver's stream of frames, open, locked and running once made."""

    period_ms: float  # As it really runs, which may be slower than was asked

    def read_back(self) -> LockedSettings: ...

    def next_frame(self) -> Frame | None:
        """Blocks. None for an incomplete frame. Raises CameraLost."""

    def release(self) -> None: ...


class VideoCamera:
    """A camera whose own thread keeps the driver's queue empty, so that arrival times are true.

    Any program can change such a camera's controls, so they are read back every second.
    """

    triggered = False

    def __init__(self, source: VideoSource, settings: CameraSettings) -> None:
        self.pixel_format = PixelFormat(encoding=settings.encoding or "srgb", bits=8)
        self.locked = source.read_back()
        self.least_gap_ms = settings.free_running_gap_ms(source.period_ms)
        self._source = source
        self._frames: deque[Frame] = deque(maxlen=WAITING_FRAMES)
        self._error: CameraError | None = None
        self._heard_s = time.monotonic()
        self._changed = threading.Condition()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._capture, name="camera", daemon=True)
        self._thread.start()

    def read(self, timeout_s: float) -> Frame | None:
        with self._changed:
            self._changed.wait_for(lambda: self._frames or self._error, timeout_s)
            if self._error:
                raise self._error
            if self._frames:
                return self._frames.popleft()
        if time.monotonic() - self._heard_s > SILENCE_S:
            raise CameraLost("the camera sends no complete frame; check its cable and USB port")
        return None

    def close(self) -> None:
        self._closing.set()
        self._thread.join(CLOSE_S)

    def _capture(self) -> None:
        recheck_at_s = time.monotonic() + RECHECK_S
        try:
            while not self._closing.is_set():
                if frame := self._source.next_frame():
                    with self._changed:
                        self._frames.append(frame)
                        self._heard_s = time.monotonic()
                        self._changed.notify()
                if time.monotonic() >= recheck_at_s:
                    self._recheck()
                    recheck_at_s = time.monotonic() + RECHECK_S
        except CameraError as error:
            with self._changed:
                self._error = error
                self._changed.notify()
        finally:
            self._source.release()

    def _recheck(self) -> None:
        if changed := difference(self.locked, self._source.read_back()):
            raise CameraRefused(f"{changed}; close the other program that uses it")
