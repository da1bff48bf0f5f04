"""Telling systemd how the station is doing (sd_notify)."""

import os
import socket
import time
from collections.abc import Callable, Mapping
from contextlib import suppress

from edge.core.events import one_line

FEEDS_PER_TIMEOUT = 8


class Notifier:
    """The service's line to systemd, if there is one. No call blocks or raises."""

    def __init__(
        self,
        environment: Mapping[str, str] = os.environ,
        monotonic: Callable[[], float] = time.monotonic,
    ) -> None:
        address = environment.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._feed_every_s = int(environment.get("WATCHDOG_USEC", 0)) / 1e6 / FEEDS_PER_TIMEOUT
        self._monotonic = monotonic
        self._feed_at_s = monotonic()
        self._status: str | None = None
        self._progress_s = 0.0
        self._stopping = False

    def ready(self) -> None:
        """Start-up is over; from here the watchdog runs."""
        self._send("READY=1")

    def progress(self, progress_s: float) -> None:
        """Feed the watchdog, if the time by which every stage had moved is later than before."""
        now_s, moved = self._monotonic(), progress_s > self._progress_s
        self._progress_s = progress_s
        if moved and self._feed_every_s and now_s >= self._feed_at_s and self._send("WATCHDOG=1"):
            self._feed_at_s = now_s + self._feed_every_s

    def status(self, text: str) -> None:
        """The line that `systemctl status` shows. Only a change is sent."""
        if text != self._status and self._send(f"STATUS={one_line(text)}"):
            self._status = text

    def extend_start(self, seconds: float) -> None:
        """Ask for this long from now to become ready, as when an engine must be compiled."""
        self._send(f"EXTEND_TIMEOUT_USEC={round(seconds * 1e6)}")

    def stopping(self) -> None:
        if not self._stopping:
            self._stopping = self._send("STOPPING=1")

    def _send(self, message: str) -> bool:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
                sender.sendto(message.encode(), socket.MSG_DONTWAIT, self._address)
                return True
        return False
