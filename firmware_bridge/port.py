"""A serial port that may be absent, vanish and come back."""

import os
import termios
from contextlib import suppress

import serial

BAUD = 460_800  # USB ignores it.
RETRY_NS = 250_000_000
READ_BYTES = 4096


class Port:
    """A serial port. No call waits or raises, and `problem` says why it is closed."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.problem = "it is not open yet"
        self._serial: serial.Serial | None = None
        self._retry_at_ns = 0

    def fileno(self) -> int | None:
        return None if self._serial is None else self._serial.fileno()

    def read(self, now_ns: int) -> bytes:
        if self._serial is None and now_ns >= self._retry_at_ns:
            self._retry_at_ns = now_ns + RETRY_NS
            self._open()
        try:
            return b"" if self._serial is None else self._serial.read(READ_BYTES)
        except OSError as error:
            self._lose(error)
            return b""

    def write(self, data: bytes) -> None:
        """What does not fit is dropped, like any other loss on the line."""
        try:
            # pyserial's own write spins on a full buffer.
            with suppress(BlockingIOError):
                if self._serial is not None:
                    os.write(self._serial.fileno(), data)
        except OSError as error:
            self._lose(error)

    def close(self) -> None:
        port, self._serial = self._serial, None
        if port is not None:
            with suppress(OSError):
                port.close()

    def _open(self) -> None:
        try:
            self._serial = serial.Serial(self.path, BAUD, timeout=0, exclusive=True)
            self.problem = ""
        except (OSError, termios.error) as error:
            self._lose(error)

    def _lose(self, error: Exception) -> None:
        self.close()
        number = getattr(error, "errno", None)
        self.problem = os.strerror(number) if number else "it was unplugged"
