from dataclasses import replace

from edge.calibration.model import Calibration
from edge.files.images import write_sample
from edge.imaging.frames import PixelFormat
from edge.simulator.items import centred
from edge.simulator.loads import standard_reflectance
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from tests.edge.checks.surface.test_on_the_line import hole
from tests.edge.station.plant import Plant, Taught

MONO = PixelFormat(mono=True, encoding="linear", bits=12)


def test_a_mono_camera_is_calibrated_and_holds_back_a_hole(cli, station, configure, tmp_path):
    configure("camera", pixel_format="Mono12p")
    [made] = cli("calibrate", "--station", station, "--json").lines
    assert (made["lamps"], made["held_out_de00"]) == (["D65"], None)
    findings = cli("doctor", "--station", station, "--json").lines
    assert any("mono, 12 bits" in each["detail"] for each in findings)

    optics, calibration = Optics(640, 512, MONO), Calibration.open(station / "calibration")
    taught = Taught(optics, calibration, standard_reflectance(), tmp_path / "plain.bundle")
    renderer, good, model = Renderer(optics), tmp_path / "good", tmp_path / "plain"
    for seed in range(8):
        piece = centred(taught.piece(seed=seed).item)
        write_sample(good / str(seed), renderer.expose([piece], "D65"))
    where = "--calibration", station / "calibration", "-o", model
    assert "camera is mono" in cli("train", "fabric", good / "0.png", *where).refusal
    assert cli("train", "surface", good, *where).code == 0
    assert cli("export", model, "-o", taught.bundle).code == 0
    loads = [taught.piece(seed=20 + number) for number in range(4)]
    loads[2] = replace(loads[2], should_pass=False, marks=(hole(taught, 2.0, 10, 5),))
    with Plant(tmp_path / "line", taught, loads) as plant:
        plant.finish()
    assert plant.fates == ["through", "through", "rejected", "through"]
    assert plant.records[2].verdict.code == "flaw"
