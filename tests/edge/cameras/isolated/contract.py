"""What every camera driver must do. test_drivers.py runs this in a network of its own."""

import time
from contextlib import closing, suppress

import numpy as np
import pytest

from edge.cameras.camera import CameraError, CameraLost, CameraRefused
from edge.cameras.guard import GuardedCamera
from edge.cameras.opening import open_camera
from tests.edge.cameras.isolated.video_rigs import CsiRig, MjpegRig, UvcRig

PATIENCE_S = 30


@pytest.fixture(params=["genicam", "v4l2_yuyv", "v4l2_mjpeg", "gstreamer"])
def rig(request, tmp_path, monkeypatch):
    if request.param == "genicam":
        from tests.edge.cameras.isolated.gige import GigeRig

        made = GigeRig(tmp_path)
    elif request.param == "gstreamer":
        made = CsiRig(tmp_path, monkeypatch)
    else:
        made = (UvcRig if request.param == "v4l2_yuyv" else MjpegRig)(tmp_path)
    with closing(made):
        yield made


def shows(frame, pixels, rig):
    return np.abs(frame.pixels.astype(int) - pixels).mean() <= rig.tolerance


def photograph(rig, camera, pixels):
    """The first frame exposed after the scene changed, chosen by its stamps alone."""
    rig.show(pixels)
    shown_ns, deadline_s = time.monotonic_ns(), time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline_s:
        frame = camera.read(0.1)
        if frame and (camera.triggered or frame.exposed_after_ns > shown_ns):
            return frame
    pytest.fail("no frame came")


def keep_reading(camera):
    deadline_s = time.monotonic() + PATIENCE_S
    while time.monotonic() < deadline_s:
        camera.read(0.1)


def test_frames_show_the_scene_of_their_time_and_stay_the_callers(rig):
    pictures = [rig.picture(seed) for seed in range(8)]
    with closing(open_camera(rig.settings)) as camera:
        began_ns = time.monotonic_ns()
        frames = [photograph(rig, camera, pixels) for pixels in pictures]
    assert all(shows(frame, pixels, rig) for frame, pixels in zip(frames, pictures, strict=True))
    stamps = [began_ns, *(frame.host_ns for frame in frames), time.monotonic_ns()]
    assert stamps == sorted(stamps)
    assert camera.pixel_format.full_scale(frames[0].pixels) >= frames[0].pixels.max()
    assert (camera.pixel_format.bayer is None) == (frames[0].pixels.ndim == 3)


def test_a_frame_read_late_keeps_its_time_of_arrival(rig):
    with closing(open_camera(rig.settings)) as camera:
        rig.show(rig.picture(0))
        time.sleep(1.0)
        asked_ns = time.monotonic_ns()
        assert camera.read(5).host_ns < asked_ns


def test_the_locked_settings_are_flat_and_the_same_after_a_power_cycle(rig):
    with closing(open_camera(rig.settings)) as camera:
        first = dict(camera.locked)
    rig.unplug()
    rig.plug()
    with closing(open_camera(rig.settings)) as camera:
        assert camera.locked == first
    assert {type(value) for value in first.values()} == {str, float}
    assert any("exposure" in name.lower() for name in first)


def test_an_exposure_that_does_not_take_is_refused(rig):
    rig.stick_exposure()
    with pytest.raises(CameraRefused, match=r"(?i)exposure\w* is \d+ after being set to 20"):
        open_camera(rig.settings)


def test_a_calibration_of_other_settings_is_refused(rig):
    with closing(open_camera(rig.settings)) as camera:
        name = next(name for name in camera.locked if "gain" in name.lower())
        calibrated = {**camera.locked, name: 7.0}
    guard = GuardedCamera(lambda: open_camera(rig.settings), calibrated)
    with pytest.raises(CameraRefused, match=f"{name} was 7 and is now"):
        guard.read(0.1)


# Argus hands over whole frames or none.
@pytest.mark.parametrize("rig", ["genicam", "v4l2_yuyv", "v4l2_mjpeg"], indirect=True)
def test_incomplete_frames_are_dropped(rig):
    with closing(open_camera(rig.settings)) as camera:
        before = photograph(rig, camera, rig.picture(0))
        rig.damage(True)
        rig.show(rig.picture(1))
        time.sleep(0.3)
        while frame := camera.read(0.3):
            assert shows(frame, rig.picture(0), rig)
        rig.damage(False)
        after = photograph(rig, camera, rig.picture(2))
    assert shows(after, rig.picture(2), rig)
    if camera.triggered:
        assert after.counter == before.counter + 2


def test_a_frozen_picture_is_marked(rig):
    with closing(GuardedCamera(lambda: open_camera(rig.settings))) as camera:
        assert camera.locked
        rig.freeze()
        assert not camera.read(10).repeated
        assert any(camera.read(10).repeated for _ in range(5))


def test_an_unplugged_camera_is_noticed_and_comes_back(rig):
    with closing(GuardedCamera(lambda: open_camera(rig.settings))) as camera:
        assert camera.locked
        rig.unplug()
        with pytest.raises(CameraLost, match="; check"):
            keep_reading(camera)
        rig.plug()
        frame, deadline_s = None, time.monotonic() + PATIENCE_S
        while frame is None and time.monotonic() < deadline_s:
            with suppress(CameraError):
                frame = camera.read(0.1)
                rig.show(rig.picture(3))
        assert frame.connection == 2
