"""Runs a station from its configuration until it is told to stop."""

import sys
import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from edge.app.config import StationConfig, load_config
from edge.app.devices import open_devices
from edge.app.station import Station
from edge.app.threads import run_threads
from edge.core.folder import StationFolder
from edge.core.workers import Repeater
from edge.outputs.log import open_log
from edge.products.sticks import StickReader
from edge.station.reporting import Listener
from edge.station.status import Counts

if TYPE_CHECKING:
    from edge.simulator.rig import Rig

EXTEND_START_S = 30.0
JOBS_POLL_S = 0.1
STICKS_POLL_S = 1.0
JOIN_S = 2.0  # An engine build is left behind; it is safe to kill.


def run_station(
    path: Path, stop: threading.Event, listeners: Sequence[Listener]
) -> tuple[Counts, Counter[str]]:
    """`path` is its configuration or its folder. Returns its counts, and a simulated belt's."""
    path = StationFolder(path).config if path.is_dir() else path
    config, fates = load_config(path), Counter[str]()
    real_clock = config.simulator.clock == "real"
    with (
        open_devices(config, StationFolder(path.parent), False, real_clock) as (hardware, rig),
        open_log(config.console),
    ):
        if rig is not None:
            config.check_view(rig.optics.view_length_mm if rig.renderer else None)
            rig.belt.on_passed = lambda passage: fates.update([passage.fate])
        station = Station(path, config, hardware)
        station.reporter.listeners += listeners
        serve(station, config, rig, stop)
    return station.reporter.counts, fates


def serve(
    station: Station, config: StationConfig, rig: "Rig | None", stop: threading.Event
) -> None:
    """Until `stop` is set, or a simulated belt has carried its last part. Then it is closed."""

    def stopping() -> bool:
        if due := stop.is_set() or (rig is not None and rig.belt.finished):
            station.notifier.stopping()
        return due

    models = config.models
    sticks = StickReader(station.folder, models.sticks, models.runner, station.reporter.event)
    watchers = (
        Repeater("jobs", station.jobs.poll, JOBS_POLL_S),
        Repeater("sticks", sticks.poll, STICKS_POLL_S),
    )
    try:
        if _load_first_job(station, stop):
            for watcher in watchers:
                watcher.start()
        station.notifier.ready()
        if rig is None or rig.clock is not rig:
            run_threads(station, stopping)
        else:
            from edge.app.simulation import run_simulated

            run_simulated(rig, station, config.simulator, stopping)
    finally:
        for watcher in watchers:
            watcher.close(JOIN_S)
        station.close(sys.exc_info()[1])


def _load_first_job(station: Station, stop: threading.Event) -> bool:
    """Compiling an engine can take minutes, in which systemd must go on waiting."""
    loading = threading.Thread(target=station.jobs.begin, name="loading", daemon=True)
    loading.start()
    while loading.is_alive() and not stop.is_set():
        station.notifier.extend_start(EXTEND_START_S)
        loading.join(0.5)
    return not loading.is_alive()
