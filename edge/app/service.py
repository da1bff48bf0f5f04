"""Runs a station from its configuration until it is told to stop."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from edge.app.config import StationConfig
from edge.app.station import Station
from edge.app.threads import Watchdog, run_threads
from edge.outputs.log import EventLog
from edge.outputs.systemd import Notifier
from edge.station.hardware import Hardware

if TYPE_CHECKING:
    from edge.simulator.rig import Rig

EXTEND_START_S = 30.0


@contextmanager
def stop_signals() -> Iterator[threading.Event]:
    """SIGTERM and Ctrl-C set the event, in place of ending the process."""
    stop = threading.Event()
    numbers = (signal.SIGTERM, signal.SIGINT)
    earlier = [signal.signal(number, lambda *_: stop.set()) for number in numbers]
    try:
        yield stop
    finally:
        for number, handler in zip(numbers, earlier, strict=True):
            signal.signal(number, handler)


def serve(
    config_path: Path,
    config: StationConfig,
    hardware: Hardware,
    rig: "Rig | None",
    log: EventLog,
    stop: threading.Event,
    started: Callable[[Station], None] = lambda station: None,
) -> Station:
    """Until `stop` is set, or a simulated belt has carried its last part. Returns it closed."""
    notifier = Notifier()

    def stopping() -> bool:
        if not stop.is_set() and (rig is None or not rig.belt.finished):
            return False
        if not station.line.draining:
            notifier.stopping()
        return True

    with closing(Station(config_path, config, hardware, log)) as station:
        _load_first_job(station, notifier, stop)
        started(station)
        notifier.ready()
        if rig is None or rig.clock is not rig:
            run_threads(station, stopping, notifier)
        else:
            from edge.app.simulation import run_simulated

            housekeep = Watchdog(station, notifier).housekeep
            run_simulated(rig, station, config.simulator, stopping, housekeep)
    return station


def _load_first_job(station: Station, notifier: Notifier, stop: threading.Event) -> None:
    """Compiling an engine can take minutes, in which systemd must go on waiting."""
    loading = threading.Thread(target=station.jobs.start, name="loading", daemon=True)
    loading.start()
    while loading.is_alive() and not stop.is_set():
        notifier.extend_start(EXTEND_START_S)
        loading.join(0.5)
