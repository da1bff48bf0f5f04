"""Steps a station and its rig together, so that a slow computer makes no verdict late."""

import time
from collections.abc import Callable

from edge.simulator.rig import Rig
from edge.station.station import Station

HOUSEKEEP_S = 0.1  # Of real time
FLUSH_EVERY_PARTS = 250  # The disk works in real time.


class Simulation:
    def __init__(self, rig: Rig, station: Station | None, pace: float = 0.0) -> None:
        self.rig = rig
        self.station = station  # None: the host is dead.
        self.inspecting = True  # False: inspection is stuck.
        self.housekeep: Callable[[], None] | None = None  # In place of the station's own
        self._pace = pace
        self._kept_s, self._kept_ns = time.monotonic(), rig.now_ns()
        self._flushed_at = 0

    def step(self) -> None:
        self.rig.step(self.rig.step_s)
        station = self.station
        if station is None:
            return
        station.capture.step(0)
        station.step()
        if self.inspecting and station.inspection.queued:
            station.inspection.step(0)
            station.step()
        self._keep_house(station)

    def run(self, until: Callable[[], object]) -> None:
        while not until():
            self.step()

    def run_for(self, seconds: float) -> None:
        until_ns = self.rig.now_ns() + round(1e9 * seconds)
        self.run(lambda: self.rig.now_ns() >= until_ns)

    def _keep_house(self, station: Station) -> None:
        real_s = time.monotonic() - self._kept_s
        due_s = (self.rig.now_ns() - self._kept_ns) / 1e9 / self._pace if self._pace else 0.0
        if max(real_s, due_s) < HOUSEKEEP_S:
            return
        time.sleep(max(0.0, due_s - real_s))
        self._kept_s, self._kept_ns = time.monotonic(), self.rig.now_ns()
        if self.inspecting:
            station.inspection.step(0)  # An idle stage, too, shows the watchdog that it lives.
        (self.housekeep or station.housekeep)()
        if abs(station.reporter.counts.parts - self._flushed_at) >= FLUSH_EVERY_PARTS:
            self._flushed_at = station.reporter.counts.parts
            station.records.flush()
