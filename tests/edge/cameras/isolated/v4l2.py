"""What only the V4L2 driver does."""

import ctypes
from contextlib import closing

import pytest

from edge.cameras.camera import CameraRefused
from edge.cameras.opening import open_camera
from tests.edge.cameras.isolated.contract import keep_reading
from tests.edge.cameras.isolated.video_rigs import UvcRig


def test_controls_are_locked_and_a_later_change_is_noticed(tmp_path):
    rig = UvcRig(tmp_path)
    with closing(open_camera(rig.settings)) as camera:
        assert list(rig.controls) == [1, 20, 0, 6500, 0, 100, 3, 70]
        rig.controls[5] = 220
        with pytest.raises(CameraRefused, match="gamma was 100 and is now 220"):
            keep_reading(camera)


def test_focus_and_sharpness_are_locked_and_the_largest_size_is_asked_for(tmp_path):
    rig = UvcRig(tmp_path)
    rig._set("uvc_focuses", 1)
    with pytest.raises(CameraRefused, match=r"set focus under .*it is 70 now"):
        open_camera(rig.settings)
    changes = {"focus": 35, "width_px": None, "height_px": None}
    with closing(open_camera(rig.settings.model_copy(update=changes))) as camera:
        assert (camera.locked["focus_absolute"], camera.locked["width"]) == (35, 320)
        assert ctypes.c_int.in_dll(rig._library, "uvc_asked_width").value > 4000
        assert camera.least_gap_ms == 82  # It runs at 50 a second, not as it was asked.
        rig.controls[6] = 9
        with pytest.raises(CameraRefused, match="sharpness was 3 and is now 9"):
            keep_reading(camera)


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"width_px": 322}, "width is 320"), ({"pixel_format": "UYVY"}, "does not offer UYVY")],
)
def test_a_format_that_the_camera_lacks_is_refused(tmp_path, changes, words):
    with pytest.raises(CameraRefused, match=words):
        open_camera(UvcRig(tmp_path).settings.model_copy(update=changes))
