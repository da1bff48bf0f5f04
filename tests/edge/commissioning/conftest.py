import shutil

import pytest
import tomlkit
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from edge.app.config import new_config, read_document
from edge.app.devices import open_bench
from edge.app.template import make_station
from edge.calibration.fitting import calibrate
from edge.core.folder import StationFolder
from edge.simulator import plant
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibration_shots, chart_corners
from shadeline.technician import Terminal


@pytest.fixture(scope="session")
def calibration_folder(tmp_path_factory):
    root, optics = tmp_path_factory.mktemp("calibrated"), Optics()
    make_station(root, new_config(devices="simulator"), [Ed25519PrivateKey.generate().public_key()])
    with open_bench(StationFolder(root), Terminal()) as bench:
        settings = bench.camera.locked
    shots, corners = calibration_shots(Renderer(optics)), chart_corners(optics)
    fit = calibrate(
        shots, optics.pixel_format, scene=optics.scene, corners=corners, camera_settings=settings
    )
    fit.calibration.save(root / "calibration")
    return root / "calibration"


@pytest.fixture
def station(cli, tmp_path):
    assert cli("init", tmp_path / "station").code == 0
    return tmp_path / "station"


@pytest.fixture
def calibrated(station, calibration_folder):
    shutil.copytree(calibration_folder, station / "calibration")
    return station


@pytest.fixture
def configure(station):
    def change(table=None, **values):
        document = read_document(station / "station.toml")
        (document[table] if table else document).update(values)
        (station / "station.toml").write_text(tomlkit.dumps(document), encoding="utf-8")

    return change


@pytest.fixture
def with_rig(monkeypatch):
    """Alter each simulated plant that a command opens."""
    build_rig = plant.build_rig

    def install(alter):
        def altered(*arguments):
            rig = build_rig(*arguments)
            alter(rig)
            return rig

        monkeypatch.setattr(plant, "build_rig", altered)

    return install
