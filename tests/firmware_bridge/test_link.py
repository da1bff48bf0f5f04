import threading
from contextlib import closing

import pytest

from edge.imaging.frames import PixelFormat
from edge.simulator.rig import Rig
from edge.simulator.settings import SimulatorSettings
from edge.station.settings import LineSettings
from firmware_bridge.controller import messages as wire
from firmware_bridge.link import enter_service


@pytest.fixture
def rig():
    with closing(Rig(LineSettings(), SimulatorSettings(), PixelFormat(), [])) as rig:
        yield rig


def talk(rig, link, seconds):
    for _ in range(round(seconds / 0.005)):
        rig.sleep(0.005)
        link.poll()


def test_a_port_that_vanishes_is_named_and_opened_again(rig):
    with closing(rig.hardware().link) as link:
        talk(rig, link, 0.2)
        assert link.problem is None
        rig.cable.unplug()
        talk(rig, link, 0.6)
        assert f"{rig.cable.path} cannot be opened (No such file" in link.problem
        rig.cable.plug()
        talk(rig, link, 0.4)
        assert link.problem is None


def test_a_silent_controller_and_a_full_buffer_never_block(rig):
    rig.controller = None
    with closing(rig.hardware().link) as link:
        link.poll()
        for part in range(10_000):
            link.verdict(part, wire.REJECT)
        assert "does not answer" in link.problem


def test_other_firmware_is_refused(rig, monkeypatch):
    with closing(rig.hardware().link) as link:
        step = rig.controller.step

        def newer():
            with monkeypatch.context() as patch:
                patch.setattr(wire, "VERSION", wire.VERSION + 1)
                step()

        rig.controller.step = newer
        talk(rig, link, 0.2)
        assert (
            f"has firmware {wire.VERSION + 1}" in link.problem
            and "shadeline firmware" in link.problem
        )
        assert rig.controller.tracker.setup is None


def test_service_releases_every_output(rig):
    answered = []
    asking = threading.Thread(target=lambda: answered.append(enter_service(str(rig.cable.path))))
    asking.start()
    while asking.is_alive():
        rig.sleep(0.005)
        asking.join(0.005)
    assert answered == [True] and rig.board.in_service
    assert not any([*rig.board.gates, rig.board.permit])
