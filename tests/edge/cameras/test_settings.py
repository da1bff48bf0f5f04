import pytest
from pydantic import ValidationError

from edge.cameras.camera import CameraLost, CameraRefused
from edge.cameras.csi import pipeline
from edge.cameras.opening import open_camera
from edge.cameras.settings import CameraSettings


@pytest.mark.parametrize(
    "values",
    [
        {"driver": "v4l2", "trigger": "Line0"},
        {"driver": "v4l2", "features": {"ReverseX": True}},
        {"driver": "gstreamer", "device": "0 ! filesink"},
    ],
)
def test_a_setting_that_the_driver_would_ignore_is_refused(values):
    with pytest.raises(ValidationError):
        CameraSettings(**values)


def test_the_csi_pipeline_pins_exposure_and_gain():
    text = pipeline(CameraSettings(driver="gstreamer", exposure_us=1500, gain=20))
    assert 'exposuretimerange="1500000 1500000" gainrange="10.0000 10.0000"' in text


def test_an_opencv_without_gstreamer_is_named():
    with pytest.raises(CameraRefused, match="--csi"):
        open_camera(CameraSettings(driver="gstreamer"))


def test_a_file_that_is_no_camera(tmp_path):
    (tmp_path / "video0").touch()
    with pytest.raises(CameraLost, match="cannot be opened"):
        open_camera(CameraSettings(driver="v4l2", device=str(tmp_path / "video0")))
