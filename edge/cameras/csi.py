"""A Jetson's CSI camera, through OpenCV, GStreamer and NVIDIA's Argus."""

import re
import subprocess
import time

import cv2

from edge.cameras.camera import CameraError, CameraLost, CameraRefused, Frame, SettingValue, confirm
from edge.cameras.settings import CSI_LATENCY_FRAMES, CameraSettings

DEFAULT_SIZE_PX = (1920, 1080)
DAYLIGHT = 5  # A fixed white balance
EXPOSURE_STEP_US = 25.0
TIMEOUT_MS = 3000


def pipeline(settings: CameraSettings) -> str:
    """A range with equal ends pins the automatic control. Noise reduction would mix the lamps."""
    exposure_ns, gain = round(1e3 * settings.exposure_us), 10 ** (settings.gain / 20)
    width, height = (
        settings.width_px or DEFAULT_SIZE_PX[0],
        settings.height_px or DEFAULT_SIZE_PX[1],
    )
    return (
        f"nvarguscamerasrc sensor-id={settings.device or 0} wbmode={DAYLIGHT} "
        f'exposuretimerange="{exposure_ns} {exposure_ns}" gainrange="{gain:.4f} {gain:.4f}" '
        'ispdigitalgainrange="1 1" aeantibanding=0 tnr-mode=0 ee-mode=0 '
        f"! video/x-raw(memory:NVMM),width={width},height={height},"
        f"framerate={round(settings.frames_per_s)}/1 "
        "! nvvidconv ! video/x-raw,format=BGRx ! appsink max-buffers=1 drop=true sync=false"
    )


class CsiSource:
    """A CSI camera. Argus reads nothing back, so settings are read from the sensor's driver."""

    def __init__(self, settings: CameraSettings) -> None:
        if not cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER):
            raise CameraRefused(
                "this OpenCV was built without GStreamer; run the installer again with --csi"
            )
        self._pipeline = pipeline(settings)
        self._sensor = f"/dev/video{settings.device or 0}"
        self.period_ms = 1e3 / settings.frames_per_s
        self._latency_ns = round(1e6 * CSI_LATENCY_FRAMES * self.period_ms)
        self._capture = cv2.VideoCapture(self._pipeline, cv2.CAP_GSTREAMER)
        self._capture.set(cv2.CAP_PROP_READ_TIMEOUT_MSEC, TIMEOUT_MS)
        try:
            for _ in range(CSI_LATENCY_FRAMES):
                self.next_frame()
            exposure_us = self.read_back()["exposure"]
            confirm("exposure", settings.exposure_us, exposure_us, EXPOSURE_STEP_US)
        except CameraError:
            self.release()
            raise

    def read_back(self) -> dict[str, SettingValue]:
        command = ["v4l2-ctl", "--device", self._sensor, "--get-ctrl", "exposure,gain"]
        try:
            answer = subprocess.run(command, capture_output=True, text=True, timeout=2).stdout
        except (OSError, subprocess.TimeoutExpired):
            answer = ""
        found = dict(re.findall(r"^(exposure|gain): (\d+)", answer, re.MULTILINE))
        if len(found) != 2:
            raise CameraRefused(
                f"exposure and gain cannot be read back from {self._sensor}; install v4l-utils"
            )
        return {"pipeline": self._pipeline, **{name: float(found[name]) for name in found}}

    def next_frame(self) -> Frame:
        received, pixels = self._capture.read()
        host_ns = time.monotonic_ns()
        if not received:
            raise CameraLost(
                "the CSI camera sends no frames; check its ribbon, size and rate, "
                "and run: sudo systemctl restart nvargus-daemon"
            )
        return Frame(
            cv2.cvtColor(pixels, cv2.COLOR_BGRA2RGB), None, host_ns, host_ns - self._latency_ns
        )

    def release(self) -> None:
        self._capture.release()
