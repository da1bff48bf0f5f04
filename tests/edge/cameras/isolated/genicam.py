"""What only the GenICam driver does, against Aravis's fake GigE camera."""

from contextlib import closing

import numpy as np
import pytest

from edge.cameras.camera import CameraLost, CameraRefused
from edge.cameras.opening import open_camera
from edge.imaging.frames import PixelFormat
from tests.edge.cameras.isolated import gige
from tests.edge.cameras.isolated.contract import keep_reading, photograph
from tests.edge.cameras.test_pixel_formats import packed


@pytest.fixture
def rig(tmp_path):
    with closing(gige.GigeRig(tmp_path)) as made:
        yield made


def opened(rig, **changes):
    return closing(open_camera(rig.settings.model_copy(update=changes)))


def test_every_automatic_is_off_in_the_cameras_own_registers(rig):
    with opened(rig, device="", gain=3.0, features={"OffsetX": 16}) as camera:
        ratios = [gige.RATIOS + 4 * channel for channel in range(3)]
        addresses = [*gige.AUTOMATIC.values(), gige.LUT, gige.GAMMA, *ratios]
        assert [rig.fake.read_register(at)[1] for at in addresses] == [0, 0, 0, 100, 100, 100, 100]
        assert camera.pixel_format == PixelFormat(bayer="RGGB", encoding="linear", bits=12)
        expected = {"GainAuto": "Off", "GainRaw": 3, "ExposureTimeAbs": 2000, "OffsetX": 16}
        assert expected.items() <= camera.locked.items()
        assert camera.read(0.2) is None, "no trigger, no frame"


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"features": {"ExposureAuto": "Continuous"}}, "ExposureAuto is Off"),
        ({"features": {"ReverseZ": True}}, "no feature ReverseZ"),
        ({"features": {"AcquisitionStart": True}}, "AcquisitionStart"),
        ({"pixel_format": "Mono9"}, "choose from .*BayerRG12"),
        ({"trigger": "Line7"}, "one of: Line0, off"),
    ],
)
def test_a_wrong_setting_is_named(rig, changes, words):
    with pytest.raises(CameraRefused, match=words):
        opened(rig, **changes)


def test_a_refused_camera_is_let_go_although_the_error_is_kept(rig):
    with pytest.raises(CameraRefused) as kept:
        opened(rig, trigger="Line7")
    with opened(rig), pytest.raises(CameraLost, match="another program holds"):
        opened(rig)
    assert kept.value


def test_eight_bit_rgb(rig):
    pixels = np.random.default_rng(0).integers(0, 256, (32, 320, 3), dtype=np.uint8)
    with opened(rig, pixel_format="RGB8", height_px=32) as camera:
        assert np.array_equal(photograph(rig, camera, pixels).pixels, pixels)


@pytest.mark.parametrize("name", ["Mono12p", "Mono12Packed"])
def test_packed_mono_frames_cross_the_wire(rig, name):
    pixels = rig.picture(1)
    with opened(rig, pixel_format=name) as camera:
        sent = np.frombuffer(packed(pixels, name), np.uint8)
        assert np.array_equal(photograph(rig, camera, sent).pixels, 16 * pixels)
        assert camera.pixel_format == PixelFormat(mono=True, encoding="linear", bits=16)
        assert 0.24 < camera.least_gap_ms < 0.28  # 30,720 bytes at a gigabit


def test_the_counter_runs_on_through_the_wrap_of_frame_ids(rig):
    with opened(rig, height_px=8) as camera:
        counters = [photograph(rig, camera, rig.picture(0)[:8]).counter for _ in range(150)]
    assert counters[0] < 0xFFFF < counters[-1]
    assert set(np.diff(counters)) == {1}


def test_a_free_running_camera_bounds_its_exposure(rig):
    with opened(rig, trigger="off", frames_per_s=20.0, height_px=8) as camera:
        frame = camera.read(10)
    assert not camera.triggered
    assert frame.host_ns - frame.transfer_ns - frame.exposed_after_ns == 52_000_000


def test_a_camera_that_restarts_between_two_looks_is_lost(rig):
    with opened(rig) as camera:
        rig.unplug()
        rig.plug()
        with pytest.raises(CameraLost, match="restarted"):
            keep_reading(camera)


def test_no_camera(rig):
    rig.unplug()
    with pytest.raises(CameraLost, match="no GenICam camera was found"):
        opened(rig, device="")
