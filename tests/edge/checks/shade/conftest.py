import numpy as np
import pytest

from edge.calibration.fitting import calibrate
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibration_shots


@pytest.fixture(scope="session")
def optics():
    """At this scale the weave beats with the mosaic, so cells carry moiré."""
    return Optics(480, 384)


@pytest.fixture(scope="session")
def calibration(optics):
    shots = calibration_shots(Renderer(optics, 1))
    return calibrate(shots, optics.pixel_format, scene=optics.scene).calibration


@pytest.fixture
def renderer(optics):
    return Renderer(optics, 2)


@pytest.fixture
def rng():
    return np.random.default_rng(3)
