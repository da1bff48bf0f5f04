"""Steps a station and its rig together, so that a slow computer makes no verdict late."""

import time
from collections.abc import Callable

from edge.app.station import Station
from edge.core.errors import InputError
from edge.simulator.rig import Rig
from edge.simulator.settings import SimulatorSettings

HOUSEKEEP_S = 0.1  # Of real time
GIVE_UP_NS = 5_000_000_000
FLUSH_EVERY_PARTS = 250  # The disk works in real time.


class LineStopped(InputError):
    """A batch that has ended at a fault."""


class Simulation:
    """A station and its rig in simulated time, on one thread."""

    def __init__(self, rig: Rig, station: Station | None) -> None:
        self.rig = rig
        self.station = station  # None: the host is dead.
        self.inspecting = True  # False: inspection is stuck.

        self.pace = 0.0  # Simulated seconds to a real one, at most; 0: no limit
        self._kept_s, self._kept_ns = time.monotonic(), rig.now_ns()
        self._flushed_at = 0

    def step(self) -> None:
        self.rig.step(self.rig.step_s)
        station = self.station
        if station is None:
            return
        line = station.line
        line.capture.step(0)
        line.step()
        if self.inspecting and line.inspection.has_work:
            line.inspection.step(0)
            line.step()
        self._keep_house(station)

    def run(self, until: Callable[[], object]) -> None:
        while not until():
            self.step()

    def run_for(self, seconds: float) -> None:
        until_ns = self.rig.now_ns() + round(1e9 * seconds)
        self.run(lambda: self.rig.now_ns() >= until_ns)

    def _keep_house(self, station: Station) -> None:
        real_s = time.monotonic() - self._kept_s
        due_s = (self.rig.now_ns() - self._kept_ns) / 1e9 / self.pace if self.pace else 0.0
        if max(real_s, due_s) < HOUSEKEEP_S:
            return
        time.sleep(max(0.0, due_s - real_s))
        self._kept_s, self._kept_ns = time.monotonic(), self.rig.now_ns()
        if self.inspecting:
            station.line.inspection.step(0)  # An idle stage, too, shows the watchdog that it lives.
        station.housekeep()
        if abs(station.reporter.counts.parts - self._flushed_at) >= FLUSH_EVERY_PARTS:
            self._flushed_at = station.reporter.counts.parts
            station.records.flush()


def run_simulated(
    rig: Rig, station: Station, settings: SimulatorSettings, stopping: Callable[[], bool]
) -> None:
    """Until drained. A batch, which nobody is there to put right, ends at a lasting fault."""
    simulation = Simulation(rig, station)

    batch = settings.parts is not None or (settings.replay is not None and not settings.pace)
    well_ns, fault = rig.now_ns(), None
    while not ((stopping() or fault) and station.drain()):
        status = station.line.status
        at_fault = status.state == "fault" and not status.permit
        # What ends a fault, such as a flash, happens in real time.
        simulation.pace = 1.0 if at_fault and not (batch and settings.faults) else settings.pace
        if not at_fault:
            well_ns = rig.now_ns()
        elif batch and rig.now_ns() - well_ns > GIVE_UP_NS:
            fault = status.reason
        simulation.step()
    if fault:
        raise LineStopped(f"the simulated line has stopped: {fault}")
