"""The simulator's frames, sent as GigE Vision packets, through to a verdict."""

from contextlib import closing
from dataclasses import replace

import numpy as np

from edge.calibration.fitting import calibrate
from edge.cameras.opening import open_camera
from edge.fabric.inspector import FabricInspector
from edge.simulator.fabric import dye_piece
from edge.simulator.items import centred
from edge.simulator.library import shades
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibration_shots, chart_corners
from tests.edge.cameras.isolated.gige import GigeRig
from training.fabric import train_fabric


def test_simulated_cloth_is_graded_through_the_genicam_driver(tmp_path):
    optics, rng, standard = (
        Optics(width_px=320, height_px=256),
        np.random.default_rng(0),
        shades()[0],
    )
    renderer = Renderer(optics, seed=0)
    with (
        closing(GigeRig(tmp_path)) as rig,
        closing(open_camera(rig.settings.model_copy(update={"height_px": 256}))) as camera,
    ):
        rig.show(rig.picture(0))  # While the socket's buffer grows, this one may be lost.
        camera.read(0.5)

        def photograph(piece):
            frames = {}
            for lamp, exposure in renderer.sample([centred(piece)], step_mm=2).items():
                rig.show(exposure.pixels)
                frames[lamp] = replace(exposure, pixels=camera.read(10).pixels)
                assert np.array_equal(frames[lamp].pixels, exposure.pixels)
            return frames

        calibration = calibrate(
            calibration_shots(renderer),
            camera.pixel_format,
            scene=optics.scene,
            corners=chart_corners(optics),
            camera_settings=camera.locked,
        ).calibration
        model = train_fabric(photograph(dye_piece(standard, rng)), calibration).model
        for de00, outcome in ((0.3, "pass"), (2.5, "reject")):
            piece = dye_piece(standard, rng, de00=de00)
            verdict = FabricInspector(model).inspect(photograph(piece))
            assert verdict.outcome == outcome, verdict.reason
