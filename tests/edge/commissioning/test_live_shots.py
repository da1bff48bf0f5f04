import pytest

from edge.app.config import load_config
from edge.app.devices import open_devices
from edge.calibration.model import Calibration
from edge.calibration.patches import linear_picture
from edge.calibration.shot_files import ShotNotes
from edge.commissioning.bench import Bench
from edge.commissioning.levels import edge_width_px
from edge.commissioning.live_shots import ShotTaker
from edge.core import store
from edge.core.folder import StationFolder
from edge.simulator.optics import Conditions, Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import props


def test_a_station_calibrates_from_its_own_camera(cli, station):
    result = cli("calibrate", "--station", station, "--json")
    assert result.lines[0]["held_out_de00"] < 2
    assert "focus: edges" in result.err and "clipped 0.0%" in result.err
    manifest = Calibration.open(station / "calibration").manifest
    assert manifest.camera_settings and manifest.scene.white
    assert manifest.repeatability.source == "swatch"
    assert len(set(store.read_manifest(station / "shots", ShotNotes).position_mm.values())) >= 24


@pytest.mark.parametrize(
    ("conditions", "words"),
    [
        (Conditions(defocus_px=4), "out of focus"),
        (Conditions(drift=0.8), "clips under lamp D65"),
        (Conditions(drift=-0.6), "open the lens, or try camera.exposure_us"),
        (Conditions(dead=frozenset({"A"})), "lamp A is dim or dead"),
    ],
)
def test_a_bad_shot_leaves_the_old_calibration(cli, calibrated, with_rig, conditions, words):
    before = Calibration.open(calibrated / "calibration").id
    with_rig(lambda rig: setattr(rig, "conditions", conditions))
    assert words in cli("calibrate", "--station", calibrated).refusal
    assert Calibration.open(calibrated / "calibration").id == before


class Clumsy:
    """A technician who gets each step wrong before getting it right."""

    def __init__(self, rig):
        self.rig, self.faults = rig, []
        self.moves = iter(["swatch", "chart", "chart", "white", "white", "belt"])

    def tell(self, text):
        pass

    def lay(self, prop, instruction):
        self.rig.stage(props(self.rig.optics)[next(self.moves)])

    def tries_again(self, fault):
        self.faults.append(fault)
        return True

    def confirms(self, question):
        return "swatch" not in question


def test_each_step_is_tried_until_it_is_right(calibrated, configure):
    configure("scene", **Optics().scene.model_dump(mode="json"))
    folder = StationFolder(calibrated)
    config = load_config(folder.config)
    with open_devices(config, folder, calibrating=True) as (hardware, rig):
        technician = Clumsy(rig)
        ShotTaker(Bench(hardware, config, technician), folder.view).take(folder.shots)
    for fault, words in zip(
        technician.faults, ["no whole chart", "not cover", "still in view"], strict=True
    ):
        assert words in fault
    kinds = {path.name.split("-")[0] for path in (calibrated / "shots" / "A").iterdir()}
    assert kinds == {"chart", "white", "belt", "dark"}


def test_edge_width_follows_the_blur():
    optics = Optics(640, 512)
    renderer, chart = Renderer(optics), props(optics)["chart"]
    widths = []
    for defocus_px in (0, 3, 6):
        frame = renderer.expose(chart, "D65", conditions=Conditions(defocus_px=defocus_px))
        widths.append(
            edge_width_px(linear_picture(frame.pixels, optics.pixel_format), optics.scene.view)
        )
    assert widths[0] < 5 < widths[1] < widths[2]
    assert widths[2] == pytest.approx(6 * 2.5, rel=0.2)  # A Gaussian edge rises over 2.5 sigma.
