"""Keeps any camera open, and notices when it freezes."""

import time
import zlib
from collections import deque
from collections.abc import Callable
from dataclasses import replace

from edge.cameras.camera import (
    Camera,
    CameraError,
    CameraLost,
    CameraRefused,
    Frame,
    LockedSettings,
    difference,
)
from edge.core.arrays import Array
from edge.imaging.frames import PixelFormat

RETRY_S = 0.5
REPEATS_BEFORE_REOPENING = 3
REMEMBERED_FRAMES = 32  # A stuck driver may hand round its whole ring of buffers.
SAMPLED_ROWS = 16


def fingerprint(pixels: Array) -> int | None:
    """Sensor noise makes every real frame differ. None for a blank one, which has no noise."""
    rows = pixels[:: max(1, len(pixels) // SAMPLED_ROWS)]
    return None if rows.min() == rows.max() else zlib.crc32(rows.tobytes())


class GuardedCamera:
    """A Camera that may be made while its device is absent.

    `read` raises CameraError for as long as the device is away, and tries it again twice a second.
    A camera whose settings differ from `expected` (by default, its first connection's) is refused.
    """

    def __init__(
        self,
        open_device: Callable[[], Camera],
        expected: LockedSettings | None = None,
        monotonic: Callable[[], float] = time.monotonic,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._open_device, self._expected = open_device, expected
        self._monotonic, self._sleep = monotonic, sleep
        self._device: Camera | None = None
        self._error: CameraError = CameraLost("the camera is not open yet")
        self._retry_at_s = monotonic()
        self._connection = 0
        self._seen: deque[int] = deque(maxlen=REMEMBERED_FRAMES)
        self._repeats = 0

    @property
    def pixel_format(self) -> PixelFormat:
        return self._connected().pixel_format

    @property
    def locked(self) -> LockedSettings:
        return self._connected().locked

    @property
    def triggered(self) -> bool:
        return self._connected().triggered

    @property
    def least_gap_ms(self) -> float:
        return self._connected().least_gap_ms

    def read(self, timeout_s: float) -> Frame | None:
        if self._device is None:
            self._sleep(min(timeout_s, max(0.0, self._retry_at_s - self._monotonic())))
        device = self._connected()
        try:
            frame = device.read(timeout_s)
        except CameraError as error:
            self._drop(error)
            raise
        return None if frame is None else self._checked(frame)

    def reconnect(self, why: str) -> None:
        """For the caller that alone can know of a stall: it sent triggers, and no frame came."""
        self._drop(CameraLost(why))

    def close(self) -> None:
        device, self._device = self._device, None
        if device is not None:
            device.close()

    def _checked(self, frame: Frame) -> Frame:
        mark = fingerprint(frame.pixels)
        repeated = mark in self._seen
        if mark is not None and not repeated:
            self._seen.append(mark)
        self._repeats = self._repeats + 1 if repeated else 0
        if self._repeats >= REPEATS_BEFORE_REOPENING:
            self.reconnect("the camera repeats one picture; if it goes on, cycle its power")
        return replace(frame, connection=self._connection, repeated=repeated)

    def _connected(self) -> Camera:
        if self._device is not None:
            return self._device
        if self._monotonic() < self._retry_at_s:
            # A fresh error each time: raising the same one would grow its traceback for ever.
            raise type(self._error)(*self._error.args)
        try:
            device = self._device = self._open_device()
            self._compare(device.locked)
        except CameraError as error:
            self._drop(error)
            raise
        self._connection += 1
        return device

    def _compare(self, locked: LockedSettings) -> None:
        self._expected = self._expected or dict(locked)
        if changed := difference(self._expected, locked):
            raise CameraRefused(f"{changed}; put the setting back, or calibrate again")

    def _drop(self, error: CameraError) -> None:
        self.close()
        self._error, self._repeats = error, 0
        self._retry_at_s = self._monotonic() + RETRY_S
