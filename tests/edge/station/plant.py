"""A commissioned simulated station, for tests and benchmarks."""

import itertools
import sqlite3
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from edge.app.config import new_config
from edge.app.simulation import Simulation
from edge.app.station import Station
from edge.app.template import make_station
from edge.calibration.model import Calibration
from edge.core.folder import StationFolder
from edge.products.install import install
from edge.records.database import Database
from edge.records.reader import RecordReader
from edge.simulator.belt import Load, Shown
from edge.simulator.fabric import dye_piece
from edge.simulator.items import centred
from edge.simulator.loads import fabric_loads, standard_reflectance
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.rig import Rig
from edge.simulator.scoring import score_run
from edge.simulator.shots import calibrate_simulator
from edge.station.liveness import holding
from export.keys import signing_key
from export.packing import export_bundle
from shadeline.demos.fabric import teach


@dataclass(frozen=True)
class Taught:
    optics: Optics
    calibration: Calibration
    standard: np.ndarray
    bundle: Path

    def lot(self, parts, seed=0, **options):
        loads = fabric_loads(self.standard, np.random.default_rng(seed), **options)
        return itertools.islice(loads, parts)

    def piece(self, de00=0.0, gap_mm=60.0, seed=0, **options):
        piece = dye_piece(self.standard, np.random.default_rng(seed), de00=de00, **options)
        return Load(piece, de00 < 1, gap_mm=gap_mm)

    def prerendered(self, count, step_mm=0.0, seed=0):
        """Loads whose frames cost nothing more to show. Every sixteenth is far off shade."""
        renderer, loads = Renderer(self.optics, seed), []
        for index in range(count):
            load = self.piece(5.0 if index % 16 == 1 else 0.2, seed=index)
            exposures = renderer.sample([centred(load.item)], step_mm=step_mm)
            frames = {lamp: exposure.pixels for lamp, exposure in exposures.items()}
            loads.append(replace(load, item=Shown(frames.copy)))
        return loads

    def mixed(self, parts):
        """Every third is far off shade."""
        return [self.piece(5.0 if index % 3 == 1 else 0.0) for index in range(parts)]


def teach_shade(folder, optics=None, standard=None, readings=0, lamps=3, seed=0, cloth=False):
    optics = optics or Optics()
    optics = replace(optics, lamps=dict(list(optics.lamps.items())[:lamps]))
    standard = standard_reflectance() if standard is None else standard
    renderer = Renderer(optics, seed + 1000)
    calibration = calibrate_simulator(renderer).calibration
    fit = teach(
        renderer, calibration, standard, np.random.default_rng(seed + 1000), readings, cloth
    )
    fit.save(folder / "shade")
    export_bundle(folder / "shade", folder / "shade.bundle")
    return Taught(optics, calibration, standard, folder / "shade.bundle")


def commission(root, taught, **tables):
    """A station folder with the calibration and the bundle. Returns its configuration."""
    tables = {"page": {"enabled": False}, "lamps": {"warm_up_s": 0}, **tables}
    config = new_config(**tables)
    make_station(root, config, [signing_key().public_key()])
    taught.calibration.save(StationFolder(root).calibration)
    install(StationFolder(root), taught.bundle)
    return config


class Plant(Simulation):
    """A station on a rig, in simulated time. Once it is closed, the results are attributes."""

    def __init__(self, root, taught, loads, view=None, **tables):
        self.folder, self.config = StationFolder(root), commission(root, taught, **tables)
        self._closing = ExitStack()
        self._closing.enter_context(holding(self.folder.devices_lock))
        rig = self._closing.enter_context(
            closing(Rig(self.config, self.config.simulator, view or taught.optics, loads))
        )
        super().__init__(rig, None)
        self.passages, self.listeners, self.disk_full = [], [], False
        rig.belt.on_passed = self.passages.append
        self.start_host()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        with self._closing:
            if self.station is not None:
                self.stop_host()
        with RecordReader(self.folder.records) as reader:
            self.records = [stored.record for stored in reader.records()]
            self.gaps, self.events = reader.gaps(), [event for _, event in reader.events()]
        self.scored = [*self.passages, *self.rig.belt.past_the_gate()]
        self.score = score_run(self.scored, self.rig.sensed, self.records, self.gaps)
        self.fates = [passage.fate for passage in self.passages]

    def start_host(self):
        plant = self

        class Disk(Database):
            def append(self, batch):
                if plant.disk_full:
                    raise sqlite3.OperationalError("database or disk is full")
                super().append(batch)

        self.hardware = self.rig.hardware()
        self.station = Station(self.folder.config, self.config, self.hardware, Disk)
        self.station.reporter.listeners += self.listeners
        self.station.jobs.begin()

    def stop_host(self):
        self.run(self.station.drain)
        self.station.close()
        self.hardware.close()
        self.station = None

    def kill_host(self):
        """As SIGKILL would: no farewell to the controller, and unsynced records are lost."""
        station, self.station = self.station, None
        station.link.port.close()
        self.hardware.camera.close()
        with station.records._lock:
            station.records._queue = type(station.records._queue)()
        station.records.close(clean=False)
        station._closing.close()  # The kernel would free its lock.

    @property
    def status(self):
        return self.station.status()

    def wait(self, until, limit_s=60):
        """Returns the simulated seconds that it took."""
        start_ns = self.rig.now_ns()
        self.run(lambda: until() or self.rig.now_ns() - start_ns > limit_s * 1e9)
        assert until(), self.station and self.status
        return (self.rig.now_ns() - start_ns) / 1e9

    def run_to(self, position_mm):
        self.wait(lambda: self.rig.belt.position_mm >= position_mm)

    def finish(self, limit_s=120):
        self.wait(lambda: self.rig.belt.finished, limit_s)
