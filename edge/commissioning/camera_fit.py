"""Whether a calibration still describes the camera that is plugged in."""

from edge.calibration.model import Calibration
from edge.cameras.camera import Camera, CameraRefused
from edge.cameras.locking import difference
from edge.station.capture import CameraFacts


def check_camera(calibration: Calibration | None, camera: Camera | CameraFacts) -> None:
    """Raise CameraRefused if the calibration was made with other settings.

    One made from image files knows no settings: then only the pixel format can be compared.
    """
    if calibration is None:
        return
    made, live = calibration.pixel_format, camera.pixel_format
    changed = None
    if calibration.camera_settings:
        changed = difference(calibration.camera_settings, camera.locked)
    for name in ("bayer", "encoding"):
        if not changed and getattr(made, name) != getattr(live, name):
            changed = f"its {name} was {getattr(made, name)} and is now {getattr(live, name)}"
    if changed:
        raise CameraRefused(
            f"the calibration was made with other camera settings: {changed}; "
            "put the setting back, or run shadeline calibrate --station"
        )
