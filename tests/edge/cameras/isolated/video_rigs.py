"""Free-running cameras: OpenCV's real V4L2 back end on an emulated device, and a stand-in Argus."""

import ctypes
import os
import time

import cv2
import numpy as np

from edge.cameras.settings import CameraSettings


def colour_picture(seed):
    """Broad stripes, which survive chroma subsampling and JPEG."""
    stripes = np.random.default_rng(seed).integers(30, 226, (4, 1, 3), dtype=np.uint8)
    return np.repeat(np.repeat(stripes, 64, axis=0), 320, axis=1)


class UvcRig:
    tolerance = 2
    picture = staticmethod(colour_picture)
    pixel_format = "YUYV"

    def __init__(self, folder):
        self._device = folder / "video0"
        self._library = ctypes.CDLL(os.environ["LD_PRELOAD"])
        self.controls = (ctypes.c_int * 8).in_dll(self._library, "uvc_controls")
        self.settings = CameraSettings(
            driver="v4l2", device=str(self._device), pixel_format=self.pixel_format
        )
        self._damaged = False
        self._set("uvc_exposure_stuck", 0)
        self._set("uvc_frozen", 0)
        self.show(colour_picture(999))
        self.plug()

    def plug(self):
        self.controls[:] = [3, 156, 1, 4000, 32, 100, 3, 70]  # Automatic exposure and balance
        self._set("uvc_focuses", 0)
        self._set("uvc_unplugged", 0)
        self._device.symlink_to("/dev/zero")

    def unplug(self):
        self._set("uvc_unplugged", 1)
        self._device.unlink()

    def close(self): ...

    def show(self, pixels):
        data = self._encode(pixels)
        self._library.uvc_show(data, len(data) * 3 // 4 if self._damaged else len(data))

    def freeze(self):
        self._set("uvc_frozen", 1)

    def damage(self, damaged):
        self._damaged = damaged

    def stick_exposure(self):
        self._set("uvc_exposure_stuck", 1)

    def _encode(self, pixels):
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2YUV_YUYV).tobytes()

    def _set(self, name, value):
        ctypes.c_int.in_dll(self._library, name).value = value


class MjpegRig(UvcRig):
    pixel_format = "MJPG"

    def _encode(self, pixels):
        return cv2.imencode(".jpg", pixels[..., ::-1])[1].tobytes()


class CsiRig:
    """Only a Jetson has Argus, so this checks the driver's own logic and no more."""

    tolerance = 0
    picture = staticmethod(colour_picture)

    def __init__(self, folder, monkeypatch):
        self.settings = CameraSettings(driver="gstreamer")
        self._tool, self._plugged = folder / "v4l2-ctl", True
        self._report(2000)
        self.show(colour_picture(999))
        monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
        monkeypatch.setattr(cv2.videoio_registry, "hasBackend", lambda _: True)
        monkeypatch.setattr(cv2, "VideoCapture", lambda *_: self)

    def read(self):
        time.sleep(0.02)
        return (True, self._pixels) if self._plugged else (False, None)

    def set(self, name, value): ...

    def release(self): ...

    def freeze(self):
        """Its pictures have no noise, so it always is."""

    def close(self): ...

    def plug(self):
        self._plugged = True

    def unplug(self):
        self._plugged = False

    def show(self, pixels):
        self._pixels = cv2.cvtColor(pixels, cv2.COLOR_RGB2BGRA)

    def stick_exposure(self):
        self._report(33000)

    def _report(self, exposure_us):
        self._tool.write_text(f"#!/bin/sh\necho 'exposure: {exposure_us}'; echo 'gain: 16'\n")
        self._tool.chmod(0o755)
