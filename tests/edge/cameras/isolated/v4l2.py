"""What only the V4L2 driver does."""

from contextlib import closing

import pytest

from edge.cameras.camera import CameraRefused
from edge.cameras.opening import open_camera
from tests.edge.cameras.isolated.contract import keep_reading
from tests.edge.cameras.isolated.video_rigs import UvcRig


def test_controls_are_locked_and_a_later_change_is_noticed(tmp_path):
    rig = UvcRig(tmp_path)
    with closing(open_camera(rig.settings)) as camera:
        assert list(rig.controls) == [1, 20, 0, 6500, 0, 100]
        rig.controls[5] = 220
        with pytest.raises(CameraRefused, match="gamma was 100 and is now 220"):
            keep_reading(camera)


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"width_px": 322}, "width is 320"), ({"pixel_format": "UYVY"}, "does not offer UYVY")],
)
def test_a_format_that_the_camera_lacks_is_refused(tmp_path, changes, words):
    with pytest.raises(CameraRefused, match=words):
        open_camera(UvcRig(tmp_path).settings.model_copy(update=changes))
