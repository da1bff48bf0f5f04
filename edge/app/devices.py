"""A station's camera, controller and technician, real or simulated as its configuration says."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING

from edge.app.config import StationConfig, load_config
from edge.calibration.model import required_calibration, station_calibration
from edge.cameras.guard import GuardedCamera
from edge.cameras.opening import open_camera
from edge.commissioning.bench import PART_TIMEOUT_S, Bench, Sample, Technician
from edge.core.folder import StationFolder
from edge.imaging.frames import LAMPS
from edge.station import requests
from edge.station.hardware import Hardware, SystemClock, open_link
from edge.station.liveness import holding, is_running, read_status
from edge.station.permit import consent_for_frames

if TYPE_CHECKING:
    from edge.simulator.rig import Rig


@contextmanager
def open_devices(
    config: StationConfig,
    folder: StationFolder,
    calibrating: bool,
    real_clock: bool = False,
    beside: bool = False,
) -> Iterator[tuple[Hardware, "Rig | None"]]:
    """An absent device is no error here. To be calibrated, the simulator gives raw frames.

    `beside`: a second simulated rig, beside a simulated line that is running.
    """
    with nullcontext() if beside else holding(folder.devices_lock):
        if config.devices == "real":
            camera, clock = GuardedCamera(partial(open_camera, config.camera)), SystemClock()
            link = open_link(config.controller.port, config, clock)
            with closing(Hardware(camera, link, clock)) as hardware:
                yield hardware, None
            return
        # Imported here so that a real station never loads the simulator.
        from edge.simulator.plant import build_rig

        with closing(build_rig(config, config.simulator, folder, calibrating)) as rig:
            if real_clock:
                rig.use_real_clock()
            with closing(rig.hardware()) as hardware:
                yield hardware, rig


@contextmanager
def open_bench(
    folder: StationFolder, technician: Technician, calibrating: bool = True, beside: bool = False
) -> Iterator[Bench]:
    """On a simulated station, a simulated technician does the work and `technician` looks on."""
    config = load_config(folder.config)
    with open_devices(config, folder, calibrating, beside=beside) as (hardware, rig):
        if rig is not None:
            from edge.simulator.technician import SimulatedTechnician

            technician = SimulatedTechnician(rig, technician.tell)
            if calibrating:
                config = config.model_copy(update={"scene": rig.optics.scene})
        yield Bench(hardware, config, technician)


def live_parts(folder: StationFolder, count: int, technician: Technician) -> Iterator[Sample]:
    """Raw frames of coming parts. A running station may skip some parts between them."""
    if not is_running(folder):
        calibration = station_calibration(folder)
        with open_bench(folder, technician, calibrating=False) as bench:
            for _ in range(count):
                yield bench.next_part(calibration.lamps if calibration else LAMPS[:1])
        return
    give_up_s = time.monotonic() + PART_TIMEOUT_S
    while (status := read_status(folder)).state == "starting" and time.monotonic() < give_up_s:
        time.sleep(requests.POLL_S)
    consent = consent_for_frames(status, technician.permits_belt)
    for _ in range(count):
        yield requests.ask(folder, (), "start" if consent else "part", PART_TIMEOUT_S)


def shoot_standard(folder: StationFolder, piece: str, technician: Technician) -> Sample:
    """At rest, so that no passing part can be taken for it. The station may be running."""
    calibration = required_calibration(folder)
    instruction = f"Stop the belt. Lay {piece} in the middle of the view."
    simulated = load_config(folder.config).devices == "simulator"
    if simulated or not is_running(folder):
        with open_bench(folder, technician, beside=simulated) as bench:
            bench.get_ready(calibration)
            bench.technician.lay("standard", instruction)
            return bench.sample(calibration.lamps)
    technician.lay("standard", instruction)
    return requests.ask(folder, calibration.lamps, "still", PART_TIMEOUT_S)
