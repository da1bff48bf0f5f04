"""One readable line for each thing that `edge` logs, to the journal and a serial console."""

import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import TextIO

import serial
from pydantic import Field

from edge.core.events import one_line
from edge.core.settings import Settings
from edge.core.workers import QueueWorker

SYSLOG_PRIORITY = {logging.INFO: 6, logging.WARNING: 4}  # Anything graver is 3.
BACKLOG_LINES = 256
DRAIN_S = 1.0

Write = Callable[[logging.LogRecord], None]


class ConsoleSettings(Settings):
    port: str | None = Field(
        default=None, description="A serial port that gets a line for each event."
    )
    baud: int = Field(default=115200, gt=0, description="The console's speed; 8 bits, no parity.")


@contextmanager
def open_log(console: ConsoleSettings, journal: TextIO | None = None) -> Iterator[None]:
    """Logging then never waits: each output has its own thread and backlog."""
    logger, port = logging.getLogger("edge"), _Console(console)
    writers = [_journal(journal or sys.stderr), *([port.write] if console.port else [])]
    handlers = [_QueuedHandler(write) for write in writers]
    logger.setLevel(logging.INFO)
    for handler in handlers:
        logger.addHandler(handler)
    try:
        yield
    finally:
        for handler in handlers:
            logger.removeHandler(handler)
            handler.worker.close(DRAIN_S)
        port.close()


class _QueuedHandler(logging.Handler):
    """An output that says how many lines it lost when it fell behind."""

    def __init__(self, write: Write) -> None:
        super().__init__()
        self._write = write
        self.worker = QueueWorker("log", self._tell, BACKLOG_LINES)

    def emit(self, record: logging.LogRecord) -> None:
        # The trouble that explains a flood must not be lost in it.
        self.worker.offer(record, urgent=record.levelno > logging.INFO)

    def _tell(self, record: logging.LogRecord, lost: int) -> None:
        if lost:
            text = f"{lost} log lines were lost here"
            self._write(logging.LogRecord(__name__, logging.WARNING, "", 0, text, None, None))
        self._write(record)


def _dated(record: logging.LogRecord) -> str:
    when = datetime.fromtimestamp(record.created).isoformat(" ", "milliseconds")
    return f"{when} {record.levelname:7} {one_line(record.getMessage())}"


def _with_priority(record: logging.LogRecord) -> str:
    return f"<{SYSLOG_PRIORITY.get(record.levelno, 3)}>{one_line(record.getMessage())}"


def _journal(stream: TextIO) -> Write:
    """Under systemd, standard error is the journal, which dates lines and reads a priority."""
    line = _dated
    with suppress(OSError):  # A stream in memory has no descriptor.
        file = os.fstat(stream.fileno())
        if os.environ.get("JOURNAL_STREAM") == f"{file.st_dev}:{file.st_ino}":
            line = _with_priority
    return lambda record: print(line(record), file=stream, flush=True)


class _Console:
    """A serial port that is opened on demand, so that it may be plugged in at any time."""

    def __init__(self, settings: ConsoleSettings) -> None:
        self._settings = settings
        self._port: serial.Serial | None = None
        self._failing = False

    def write(self, record: logging.LogRecord) -> None:
        try:
            self._port = self._port or serial.Serial(self._settings.port, self._settings.baud)
            self._port.write(f"{_dated(record)}\r\n".encode())
        except (OSError, ValueError) as error:
            self.close()
            if not self._failing:
                logging.getLogger(__name__).warning(
                    "the serial console cannot be written (%s); check its port", error
                )
            self._failing = True
            raise
        self._failing = False

    def close(self) -> None:
        port, self._port = self._port, None
        if port is not None:
            port.close()
