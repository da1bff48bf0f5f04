"""Getting things under the camera: a technician does it, and the simulator does it by itself."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from edge.app.config import StationConfig, load_config
from edge.app.devices import Bench, live_parts, open_bench
from edge.calibration.model import Calibration
from edge.calibration.scene import Scene
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.imaging.frames import Exposure
from edge.simulator.fabric import dye_piece
from edge.simulator.items import Placed, centred
from edge.simulator.loads import standard_reflectance
from edge.simulator.shots import props
from edge.station.capture import check_camera
from edge.station.status import is_running

Sample = dict[str, Exposure]


class Technician(Protocol):
    def tell(self, text: str) -> None: ...

    def do(self, instruction: str) -> None:
        """Returns once it is done."""

    def confirms(self, question: str) -> bool: ...


@dataclass(frozen=True)
class Stage:
    """A prop is what the simulator lays out: chart, white, belt, swatch or standard."""

    bench: Bench
    config: StationConfig
    technician: Technician

    @property
    def scene(self) -> Scene:
        return scene_of(self.bench, self.config)

    def confirms(self, question: str, on_simulator: bool = True) -> bool:
        return on_simulator if self.bench.rig else self.technician.confirms(question)

    def warm_up(self) -> None:
        lamps = self.config.lamps
        self.technician.tell(f"The lamps flash for {lamps.warm_up_s:g} s, to warm up.")
        until_s = time.monotonic() + lamps.warm_up_s
        while time.monotonic() < until_s:
            self.bench.sample(lamps.fitted)

    def lay(self, prop: str, instruction: str) -> None:
        if self.bench.rig:
            self.technician.tell(instruction)
            self.bench.rig.stage(self._simulated(prop))
        else:
            self.technician.do(instruction)

    def passes(self, prop: str, count: int, lamps: tuple[str, ...]) -> list[Sample]:
        """One piece several times, moving as on the line. Cloth has no sensor to wait for."""
        if self.config.belt.cloth_length_mm:
            self.lay(prop, "Jog plain, even cloth under the camera, at the speed of the line.")
            return [self.bench.sample(lamps) for _ in range(count)]
        if self.bench.rig:
            self.bench.rig.feed(self._simulated(prop)[0].item)
        else:
            self.technician.do("Stand clear: the line will now be permitted to run.")
        samples = []
        for number in range(1, count + 1):
            self.technician.tell(
                f"  Pass {number} of {count}: put the swatch on the belt, the same way round."
            )
            samples.append(self.bench.next_part(lamps))
        return samples

    def _simulated(self, prop: str) -> list[Placed]:
        assert self.bench.rig is not None
        if prop == "standard":
            return [centred(dye_piece(standard_reflectance(), np.random.default_rng(0)))]
        return props(self.bench.rig.optics)[prop]


@contextmanager
def open_stage(
    folder: StationFolder, technician: Technician, calibration: Calibration | None = None
) -> Iterator[Stage]:
    """Refuses a camera that no longer fits `calibration`."""
    with open_bench(folder.config) as bench:
        check_camera(calibration, bench.camera)
        stage = Stage(bench, load_config(folder.config), technician)
        if bench.rig is None:
            stage.warm_up()
        yield stage


def shoot_standard(
    folder: StationFolder, product: str, calibration: Calibration, technician: Technician
) -> Sample:
    """At rest, so that no passing part can be taken for it. The station may be running."""
    instruction = f"Stop the belt. Lay the standard of {product} in the middle of the view."
    if not is_running(folder):
        with open_stage(folder, technician, calibration) as stage:
            stage.lay("standard", instruction)
            return stage.bench.sample(calibration.lamps)
    if load_config(folder.config).devices == "simulator":
        raise InputError("nobody can lay a piece on a running simulator; stop it, or give a sample")
    technician.do(instruction)
    return next(live_parts(folder.config, 1, calibration.lamps, still=True))


def scene_of(bench: Bench, config: StationConfig) -> Scene:
    return bench.rig.optics.scene if bench.rig else config.scene
