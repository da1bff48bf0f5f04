"""`shadeline run` on real devices: a GigE camera, and the firmware at the end of a serial port."""

import subprocess
import sys
import time
from contextlib import closing
from itertools import cycle, islice

import numpy as np

from edge.app.config import load_config
from edge.bundle.trust import trust
from edge.calibration.fitting import calibrate
from edge.cameras.opening import open_camera
from edge.core.folder import StationFolder
from edge.products.install import install
from edge.simulator.belt import Load
from edge.simulator.fabric import dye_piece
from edge.simulator.items import centred
from edge.simulator.loads import standard_reflectance
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.rig import Rig
from edge.simulator.shots import calibration_shots, chart_corners
from export.keys import signing_key
from export.packing import export_bundle
from tests.edge.cameras.isolated.gige import GigeRig
from training.fabric.train import train_fabric

OPTICS = Optics(width_px=320, height_px=256)
CONFIG = """devices = "real"
camera = { device = "127.0.0.1", width_px = 320, height_px = 256 }
controller = { port = "%s" }
belt = { camera_mm = 100, reject_mm = 300, sort_gates_mm = [] }
lamps = { warm_up_s = 0, frame_gap_ms = 60 }
simulator = { speed_mm_s = 300 }
page = { enabled = false }
"""


class TriggerWire:
    """Takes the simulated camera's place on the rig, and passes each pulse on."""

    def __init__(self, gige):
        self._gige = gige

    def exposes(self, now_ns, pulsed):
        return pulsed

    def expose(self, now_ns, develop):
        self._gige.pulse(develop())


def commission(folder, gige):
    with closing(open_camera(load_config(folder.config).camera)) as camera:
        renderer = Renderer(OPTICS, seed=1)
        calibration = calibrate(
            calibration_shots(renderer),
            camera.pixel_format,
            scene=OPTICS.scene,
            corners=chart_corners(OPTICS),
            camera_settings=camera.locked,
        ).calibration
    calibration.save(folder.calibration)
    standard = dye_piece(standard_reflectance(), np.random.default_rng(1))
    frames = renderer.sample([centred(standard)])
    train_fabric(frames, calibration).save(folder.root / "model")
    export_bundle(folder.root / "model", folder.root / "bundle")
    trust(folder, signing_key().public_key())
    install(folder, folder.root / "bundle")


def test_the_gate_follows_verdicts_on_frames_from_the_genicam_driver(tmp_path):
    folder, rng, passed = StationFolder(tmp_path), np.random.default_rng(0), []
    loads = [
        Load(dye_piece(standard_reflectance(), rng, de00=de00), should_pass=de00 < 1)
        for de00 in islice(cycle((0.2, 3.0, 0.2)), 15)
    ]
    folder.config.write_text(CONFIG % "")
    config = load_config(folder.config)
    with (
        closing(GigeRig(tmp_path)) as gige,
        closing(Rig(config, config.simulator, OPTICS, loads)) as rig,
    ):
        folder.config.write_text(CONFIG % rig.cable.path)
        commission(folder, gige)
        rig.camera = TriggerWire(gige)
        rig.belt.on_passed = passed.append
        rig.use_real_clock()
        run = [sys.executable, "-m", "shadeline", "run", folder.config]
        with subprocess.Popen(run) as station:
            deadline_s = time.monotonic() + 120
            while (
                not rig.belt.finished and station.poll() is None and time.monotonic() < deadline_s
            ):
                time.sleep(0.1)
            station.terminate()
    assert (station.returncode, rig.belt.finished) == (0, True)
    fates = [(passage.load.should_pass, passage.fate) for passage in passed]
    assert {fate for good, fate in fates if not good} == {"rejected"}
    assert fates.count((True, "through")) >= 5
