"""Runs a station against the real clock, each stage on a thread of its own."""

import gc
import select
import socket
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress

from edge.app.station import Station
from edge.core.workers import Repeater

POLL_S = 0.005
WAIT_S = 0.1
JOIN_S = 6.0  # A read of an unplugged GigE camera can take nearly this long.
SWITCH_INTERVAL_S = 0.0005  # Python's default of 5 ms would be paid at every hand-over.


def run_threads(station: Station, stopping: Callable[[], bool]) -> None:
    """Until `stopping`, and then until drained. An error in any stage ends it, and is raised."""
    line, (woken, waker) = station.line, socket.socketpair()
    waker.setblocking(False)

    def wake() -> None:
        with suppress(OSError):
            waker.send(b"!")

    threads = [
        Repeater("capture", lambda: line.capture.step(WAIT_S)),
        Repeater("inspection", lambda: line.inspection.step(WAIT_S)),
        Repeater("housekeeping", station.housekeep, WAIT_S),
    ]
    line.wake = wake
    sys.setswitchinterval(SWITCH_INTERVAL_S)
    gc.freeze()  # A full collection would walk every library's objects, and hold up a verdict.
    with woken, waker, ExitStack() as running:
        for thread in threads:
            thread.start()
            running.callback(thread.close, JOIN_S)
        while not (stopping() and station.drain()):
            for thread in threads:
                if thread.error is not None:
                    raise thread.error
            line.step()
            _wait(woken, station.link.port.fileno())


def _wait(woken: socket.socket, port: int | None) -> None:
    watched = [woken.fileno()] if port is None else [woken.fileno(), port]
    if woken.fileno() in select.select(watched, [], [], POLL_S)[0]:
        woken.recv(4096)
