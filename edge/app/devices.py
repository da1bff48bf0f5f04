"""A station's camera and controller, real or simulated as its configuration says."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from edge.app.config import StationConfig, load_config
from edge.calibration.model import Calibration
from edge.cameras.guard import GuardedCamera
from edge.cameras.opening import open_camera
from edge.commissioning import bench
from edge.core.folder import StationFolder
from edge.imaging.frames import LAMPS, Exposure
from edge.station import requests
from edge.station.hardware import Hardware, SystemClock, open_link
from edge.station.status import holding, is_running

if TYPE_CHECKING:
    from edge.simulator.rig import Rig

PART_TIMEOUT_S = 60.0


@dataclass(frozen=True)
class Devices(Hardware):
    rig: "Rig | None"


class Bench(bench.Bench):
    def __init__(self, devices: Devices, config: StationConfig) -> None:
        super().__init__(devices, config)
        self.rig = devices.rig


@contextmanager
def open_devices(
    config: StationConfig, root: Path, calibrating: bool = True, real_clock: bool = False
) -> Iterator[Devices]:
    """An absent device is no error here. To be calibrated, the simulator gives raw frames."""
    folder = StationFolder(root)
    with holding(folder):
        if config.devices == "real":
            camera, clock = GuardedCamera(partial(open_camera, config.camera)), SystemClock()
            link = open_link(config.controller.port, config, clock)
            with closing(Devices(camera, link, clock, None)) as devices:
                yield devices
            return
        # Imported here so that a real station never loads the simulator.
        from edge.simulator.plant import build_rig

        with closing(build_rig(config, folder, calibrating)) as rig:
            if real_clock:
                rig.use_real_clock()
            with closing(rig.hardware()) as ends:
                yield Devices(ends.camera, ends.link, ends.clock, rig)


@contextmanager
def open_bench(config_path: Path, calibrating: bool = True) -> Iterator[Bench]:
    config = load_config(config_path)
    with open_devices(config, config_path.parent, calibrating) as devices:
        opened = Bench(devices, config)
        opened.connect()
        yield opened


def live_parts(
    config_path: Path, count: int, lamps: Iterable[str] | None = None, still: bool = False
) -> Iterator[dict[str, Exposure]]:
    """Raw frames of coming parts, or with `still` of what lies under the camera.

    They come from the running station if there is one, which may skip some parts between them.
    """
    folder, named = StationFolder(config_path.parent), tuple(lamps or ())
    if is_running(folder):
        for _ in range(count):
            yield requests.ask(folder, named, still, PART_TIMEOUT_S)
        return
    if not named:
        calibrated = (folder.calibration / "manifest.json").is_file()
        named = Calibration.open(folder.calibration).lamps if calibrated else LAMPS[:1]
    with open_bench(config_path, calibrating=False) as opened:
        for _ in range(count):
            yield opened.sample(named) if still else opened.next_part(named, PART_TIMEOUT_S)
