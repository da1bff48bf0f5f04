"""One readable line for each event, to the journal and a serial console."""

import os
import queue
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Literal, TextIO

import serial
from pydantic import Field

from edge.core.settings import Settings

Level = Literal["info", "warning", "error"]

SYSLOG_PRIORITY = {"info": 6, "warning": 4, "error": 3}
BACKLOG_LINES = 256
LINE_LIMIT = 1000
DRAIN_S = 1.0


class ConsoleSettings(Settings):
    port: str | None = Field(
        default=None, description="A serial port that gets a line for each event."
    )
    baud: int = Field(default=115200, gt=0, description="The console's speed; 8 bits, no parity.")


def one_line(text: str) -> str:
    """Line breaks and terminal controls are shown as escapes, so no name can forge a line."""
    text = text[:LINE_LIMIT]
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


class EventLog:
    """No call blocks or raises, and any thread may make it.

    Each output has its own thread and backlog. One that falls behind says how many lines it lost.
    """

    def __init__(
        self,
        console: ConsoleSettings | None = None,
        journal: TextIO | Literal["stderr"] | None = "stderr",
        now: Callable[[], float] = time.time,
    ) -> None:
        self._now = now
        self._outlets: list[_Outlet] = []
        if journal is not None:
            self._outlets.append(_Outlet(_Journal(sys.stderr if journal == "stderr" else journal)))
        if console is not None and console.port is not None:
            self._outlets.append(_Outlet(_Console(console, self.warning)))

    def info(self, text: str) -> None:
        self.event("info", text)

    def warning(self, text: str) -> None:
        self.event("warning", text)

    def error(self, text: str) -> None:
        self.event("error", text)

    def event(self, level: Level, text: str) -> None:
        for outlet in self._outlets:
            outlet.offer((self._now(), level, text))

    def close(self) -> None:
        """Write what is waiting, for a second at most."""
        deadline_s = time.monotonic() + DRAIN_S
        for outlet in self._outlets:
            outlet.close(deadline_s)


_Event = tuple[float, Level, str]


def _dated(event: _Event) -> str:
    unix_s, level, text = event
    when = datetime.fromtimestamp(unix_s).isoformat(" ", "milliseconds")
    return f"{when} {level.upper():7} {one_line(text)}"


class _Journal:
    """Under systemd, standard error is the journal, which dates lines and reads a priority."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._under_systemd = False
        with suppress(OSError):  # A stream in memory has no descriptor.
            file = os.fstat(stream.fileno())
            self._under_systemd = os.environ.get("JOURNAL_STREAM") == f"{file.st_dev}:{file.st_ino}"

    def write(self, event: _Event) -> None:
        _, level, text = event
        line = (
            f"<{SYSLOG_PRIORITY[level]}>{one_line(text)}" if self._under_systemd else _dated(event)
        )
        self._stream.write(line + "\n")
        self._stream.flush()

    def close(self) -> None: ...


class _Console:
    """Opened on demand, so that the adapter may be plugged in or replaced at any time."""

    def __init__(self, settings: ConsoleSettings, warn: Callable[[str], None]) -> None:
        self._settings, self._warn = settings, warn
        self._port: serial.Serial | None = None
        self._failing = False

    def write(self, event: _Event) -> None:
        try:
            self._port = self._port or serial.Serial(self._settings.port, self._settings.baud)
            self._port.write(f"{_dated(event)}\r\n".encode())
        except (OSError, ValueError) as error:
            self.close()
            if not self._failing:
                self._warn(f"the serial console cannot be written ({error}); check its port")
            self._failing = True
            raise
        self._failing = False

    def close(self) -> None:
        port, self._port = self._port, None
        if port is not None:
            port.close()


class _Outlet:
    def __init__(self, sink: _Journal | _Console) -> None:
        self._sink = sink
        # Events are numbered so that the writer can count what never reached it.
        self._backlog: queue.Queue[tuple[int, _Event] | None] = queue.Queue()
        self._offered = 0
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._write, name="log", daemon=True)
        self._thread.start()

    def offer(self, event: _Event) -> None:
        # The trouble that explains a flood must not be lost in it.
        room = BACKLOG_LINES if event[1] == "info" else 2 * BACKLOG_LINES
        with self._lock:
            self._offered += 1
            if self._backlog.qsize() < room:
                self._backlog.put((self._offered, event))

    def close(self, deadline_s: float) -> None:
        self._backlog.put(None)
        self._thread.join(max(0.0, deadline_s - time.monotonic()))

    def _write(self) -> None:
        written = 0
        for number, event in iter(self._backlog.get, None):
            with suppress(Exception):  # Whatever a port or stream raises, the log must live on.
                if lost := number - written - 1:
                    self._sink.write((event[0], "warning", f"{lost} log lines were lost here"))
                self._sink.write(event)
                written = number
        self._sink.close()
