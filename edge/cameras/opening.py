"""From a station's settings to its camera."""

from edge.cameras.camera import Camera
from edge.cameras.csi import CsiSource
from edge.cameras.settings import CameraSettings
from edge.cameras.v4l2 import V4l2Source
from edge.cameras.video import VideoCamera


def open_camera(settings: CameraSettings) -> Camera:
    """Lock the camera, read its settings back and start it. Raises CameraError."""
    if settings.driver == "genicam":
        # Imported here because Aravis is an optional extra.
        from edge.cameras.genicam import GenicamCamera

        return GenicamCamera(settings)
    source = V4l2Source if settings.driver == "v4l2" else CsiSource
    return VideoCamera(source(settings), settings)
