"""USB (UVC) and other V4L2 cameras, through OpenCV."""

import time
from collections import deque
from collections.abc import Mapping
from pathlib import Path

import cv2

from edge.cameras.camera import CameraError, CameraLost, CameraRefused, Frame, SettingValue, confirm
from edge.cameras.settings import CameraSettings
from edge.core.arrays import Array

DEFAULT_DEVICE = "/dev/video0"
ABSENT = -1.0  # What OpenCV reads from a control that the camera lacks
MANUAL_EXPOSURE = 1
EXPOSURE_STEP_US = 100
DRIVER_BUFFERS = 4
SETTLING_FRAMES = DRIVER_BUFFERS + 2
TO_RGB = {"YUYV": cv2.COLOR_YUV2RGB_YUYV, "UYVY": cv2.COLOR_YUV2RGB_UYVY}
END_ROWS = 4
LARGEST_PX = 16384  # A driver gives the nearest size that it has.
JPEG_END = b"\xff\xd9"

CONTROLS = {
    "width": cv2.CAP_PROP_FRAME_WIDTH,
    "height": cv2.CAP_PROP_FRAME_HEIGHT,
    "auto_exposure": cv2.CAP_PROP_AUTO_EXPOSURE,
    "exposure_time_absolute": cv2.CAP_PROP_EXPOSURE,
    "white_balance_automatic": cv2.CAP_PROP_AUTO_WB,
    "white_balance_temperature": cv2.CAP_PROP_WB_TEMPERATURE,
    "gain": cv2.CAP_PROP_GAIN,
    "backlight_compensation": cv2.CAP_PROP_BACKLIGHT,
    "focus_automatic_continuous": cv2.CAP_PROP_AUTOFOCUS,
    "focus_absolute": cv2.CAP_PROP_FOCUS,
    # These have no neutral value that all cameras share; they only have to stay as calibrated.
    "gamma": cv2.CAP_PROP_GAMMA,
    "brightness": cv2.CAP_PROP_BRIGHTNESS,
    "contrast": cv2.CAP_PROP_CONTRAST,
    "saturation": cv2.CAP_PROP_SATURATION,
    "hue": cv2.CAP_PROP_HUE,
    "sharpness": cv2.CAP_PROP_SHARPNESS,
}


class V4l2Source:
    def __init__(self, settings: CameraSettings) -> None:
        self._device = settings.device or DEFAULT_DEVICE
        self._format = settings.pixel_format or "YUYV"
        if self._format not in (*TO_RGB, "MJPG"):
            raise CameraRefused(
                f"the pixel format {self._format} cannot be used; choose YUYV, UYVY or MJPG"
            )
        if not Path(self._device).exists():
            raise CameraLost(f"the camera {self._device} is absent; check its cable and its name")
        self._ends: deque[bytes | None] = deque(maxlen=DRIVER_BUFFERS + 1)
        self._capture = cv2.VideoCapture(self._device, cv2.CAP_V4L2)
        try:
            self._set_format(settings)
            self._lock(settings)
        except CameraError:
            self.release()
            raise

    def read_back(self) -> dict[str, SettingValue]:
        found = {name: self._capture.get(control) for name, control in CONTROLS.items()}
        if found["auto_exposure"] == ABSENT:
            raise self._lost()
        return {"pixel_format": self._format, **found}

    def next_frame(self) -> Frame | None:
        received, data = self._capture.read()
        host_ns = time.monotonic_ns()
        if not received:
            raise self._lost()
        pixels = self._decode(data)
        if pixels is None:
            return None
        stamp_ns = round(1e6 * self._capture.get(cv2.CAP_PROP_POS_MSEC))
        if not 0 <= host_ns - stamp_ns < 1e9:  # Not every driver stamps by the monotonic clock.
            stamp_ns = host_ns - DRIVER_BUFFERS * self._period_ns
        # Drivers stamp either end of the read-out.
        return Frame(pixels, None, host_ns, stamp_ns - self._period_ns - self._exposure_ns)

    def release(self) -> None:
        self._capture.release()

    def _set_format(self, settings: CameraSettings) -> None:
        capture = self._capture
        if not capture.isOpened():
            raise CameraLost(
                f"the camera {self._device} cannot be opened; "
                "close any other program that uses it, and be in the group video"
            )
        code = cv2.VideoWriter.fourcc(*self._format)
        capture.set(cv2.CAP_PROP_FOURCC, code)
        if capture.get(cv2.CAP_PROP_FOURCC) != code:
            raise CameraRefused(
                f"the camera does not offer {self._format}; set another pixel_format"
            )
        size = {"width": settings.width_px, "height": settings.height_px}
        # OpenCV has opened it at 640x480, whatever its own size is.
        self._set({name: px or LARGEST_PX for name, px in size.items()})
        self._confirm({name: px for name, px in size.items() if px})
        self._width, self._height = (round(capture.get(CONTROLS[name])) for name in size)
        capture.set(cv2.CAP_PROP_FPS, settings.frames_per_s)
        # Undecoded, because a decoder would paper over a frame that was cut short.
        capture.set(cv2.CAP_PROP_CONVERT_RGB, 0)
        rate = capture.get(cv2.CAP_PROP_FPS)
        self.period_ms = 1e3 / (rate if rate > 0 else settings.frames_per_s)
        self._period_ns = round(1e6 * self.period_ms)
        self._exposure_ns = round(1e3 * settings.exposure_us)

    def _lock(self, settings: CameraSettings) -> None:
        wanted: dict[str, float] = {
            "auto_exposure": MANUAL_EXPOSURE,
            "exposure_time_absolute": round(settings.exposure_us / EXPOSURE_STEP_US),
            "white_balance_automatic": 0,
            "white_balance_temperature": settings.white_balance_k,
        }
        optional = {
            "gain": settings.gain,
            "backlight_compensation": 0,
            "focus_automatic_continuous": 0,
        }
        for name, value in optional.items():
            if value or self._capture.get(CONTROLS[name]) != ABSENT:
                wanted[name] = value
        if settings.focus is not None:
            wanted["focus_absolute"] = settings.focus
        elif (focus := self._capture.get(cv2.CAP_PROP_FOCUS)) != ABSENT:
            raise CameraRefused(
                "the camera's focus would stay wherever its automatic left it; "
                f"set focus under [camera] (it is {focus:g} now), and look at doctor's picture"
            )
        self._skip(1)  # Some cameras reset their controls when the stream starts.
        self._set(wanted)
        self._skip(SETTLING_FRAMES)
        self._confirm(wanted)

    def _confirm(self, wanted: Mapping[str, float]) -> None:
        for name, value in wanted.items():
            found = self._capture.get(CONTROLS[name])
            if found == ABSENT:
                raise CameraRefused(f"the camera has no control {name}; use one that can be locked")
            confirm(name, value, found, exact=name != "white_balance_temperature")

    def _set(self, values: Mapping[str, float]) -> None:
        for name, value in values.items():
            self._capture.set(CONTROLS[name], value)

    def _skip(self, frames: int) -> None:
        for _ in range(frames):
            self.next_frame()

    def _decode(self, data: Array) -> Array | None:
        if self._format == "MJPG":
            whole = data.tobytes().rstrip(b"\0").endswith(JPEG_END)
            picture = cv2.imdecode(data, cv2.IMREAD_COLOR) if whole else None
            return None if picture is None else cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)
        if data.size != 2 * self._width * self._height or self._ends_stale(data):
            return None
        return cv2.cvtColor(data.reshape(self._height, self._width, 2), TO_RGB[self._format])

    def _ends_stale(self, data: Array) -> bool:
        """Some OpenCVs hide a raw frame's length. A short one ends in an older picture."""
        end = data.reshape(self._height, -1)[-END_ROWS:]
        blank = (end[:, 4:] == end[:, :-4]).all()  # Black or clipped, so without noise
        mark = None if blank else end.tobytes()
        self._ends.append(mark)
        return mark is not None and len(self._ends) > DRIVER_BUFFERS and mark == self._ends[0]

    def _lost(self) -> CameraLost:
        return CameraLost(f"the camera {self._device} stopped answering; check its cable")
