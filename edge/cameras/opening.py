"""From a station's settings to its camera."""

from edge.cameras.camera import Camera
from edge.cameras.settings import CameraSettings


def open_camera(settings: CameraSettings) -> Camera:
    """Lock the camera, read its settings back and start it. Raises CameraError."""
    # Imported here because Aravis is an optional extra.
    if settings.driver == "genicam":
        from edge.cameras.genicam import GenicamCamera

        return GenicamCamera(settings)
    from edge.cameras.video import open_csi, open_v4l2

    return open_v4l2(settings) if settings.driver == "v4l2" else open_csi(settings)
