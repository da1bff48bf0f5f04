"""Runs a station against the real clock, each stage on a thread of its own."""

import gc
import select
import socket
import sys
import threading
from collections.abc import Callable
from contextlib import suppress

from edge.app.station import Station
from edge.outputs.systemd import Notifier

POLL_S = 0.005
WAIT_S = 0.1
JOIN_S = 6.0  # A read of an unplugged GigE camera can take nearly this long.
SWITCH_INTERVAL_S = 0.0005  # Python's default of 5 ms would be paid at every hand-over.


def run_threads(station: Station, stopping: Callable[[], bool], notifier: Notifier) -> None:
    """Until `stopping`, and then until drained. An error in any stage ends it, and is raised."""
    done, errors = threading.Event(), list[BaseException]()
    woken, waker = socket.socketpair()
    waker.setblocking(False)

    def wake() -> None:
        with suppress(OSError):
            waker.send(b"!")

    def repeat(step: Callable[[], object]) -> None:
        try:
            while not done.is_set():
                step()
        except BaseException as error:
            errors.append(error)

    def housekeep() -> None:
        if not done.wait(WAIT_S):
            watchdog.housekeep()

    watchdog = Watchdog(station, notifier)
    stages: dict[str, Callable[[], object]] = {
        "capture": lambda: station.capture.step(WAIT_S),
        "inspection": lambda: station.inspection.step(WAIT_S),
        "housekeeping": housekeep,
    }
    threads = [
        threading.Thread(target=repeat, args=(step,), name=name, daemon=True)
        for name, step in stages.items()
    ]
    station.wake = wake
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    gc.freeze()  # A full collection would walk every library's objects, and hold up a verdict.
    with woken, waker:
        for thread in threads:
            thread.start()
        try:
            while not errors and not (stopping() and station.drain()):
                station.step()
                _wait(woken, station.link.port.fileno())
        finally:
            done.set()
            for thread in threads:
                thread.join(JOIN_S)
    if errors:
        raise errors[0]


def _wait(woken: socket.socket, port: int | None) -> None:
    watched = [woken.fileno()] if port is None else [woken.fileno(), port]
    if woken.fileno() in select.select(watched, [], [], POLL_S)[0]:
        woken.recv(4096)


class Watchdog:
    """Housekeeps, and feeds systemd only when every stage has moved since the last feed."""

    def __init__(self, station: Station, notifier: Notifier) -> None:
        self._station, self._notifier = station, notifier
        self._fed_at = (0.0, 0.0, 0.0)

    def housekeep(self) -> None:
        station = self._station
        station.housekeep()
        status = station.status()
        self._notifier.status(f"{status.state}: {status.reason}".removesuffix(": "))
        progress = (station.capture.steps, station.inspection.steps, status.uptime_s)
        if all(now > before for now, before in zip(progress, self._fed_at, strict=True)):
            self._fed_at = progress
            self._notifier.progress()
