"""The camera's section of a station's configuration."""

from typing import Literal

from pydantic import Field, model_validator

from edge.core.settings import Settings
from edge.imaging.frames import Encoding

# Argus gives no time of exposure. This allows for the read-out, its queues and the converter.
CSI_LATENCY_FRAMES = 8


class CameraSettings(Settings):
    driver: Literal["genicam", "v4l2", "gstreamer"] = Field(
        default="genicam", description="genicam (GigE or USB3 Vision), v4l2 or gstreamer (CSI)."
    )
    device: str = Field(
        default="",
        description="genicam: an id or IP address, or empty for the only camera. "
        "v4l2: a path under /dev/v4l/by-id. gstreamer: the CSI sensor's number.",
    )
    pixel_format: str | None = Field(
        default=None,
        description="genicam: a name such as BayerRG12p or Mono8; by default the deepest, packed. "
        "v4l2: a four-letter code; by default YUYV.",
    )
    width_px: int | None = Field(default=None, gt=0, description="By default the camera's own.")
    height_px: int | None = Field(default=None, gt=0, description="By default the camera's own.")
    exposure_us: float = Field(
        default=2000.0, gt=0, le=5e5, description="Exposure time. The lamp is lit for all of it."
    )
    gain: float = Field(
        default=0.0,
        ge=0,
        description="In dB; in the camera's own steps for v4l2, and for GenICam's GainRaw.",
    )
    black_level: float | None = Field(
        default=None, description="genicam: in the camera's own units; by default left as it is."
    )
    white_balance_k: int = Field(
        default=6500, ge=2000, le=10000, description="v4l2: the fixed white balance, in kelvin."
    )
    focus: int | None = Field(
        default=None, ge=0, description="v4l2: for a camera that can focus, where it stays."
    )
    encoding: Encoding | None = Field(
        default=None, description="linear or srgb; by default linear for genicam, else srgb."
    )
    trigger: str | None = Field(
        default=None,
        description="genicam: the input that the controller pulses; by default the first, such as "
        'Line0. "off" lets the camera run freely, as v4l2 and gstreamer cameras do.',
    )
    frames_per_s: float = Field(
        default=30.0, gt=0, description="The rate of a camera that runs freely."
    )
    features: dict[str, bool | int | float | str] = Field(
        default={},
        description="genicam: further features to set and read back, such as { ReverseX = true }.",
    )

    @property
    def triggered(self) -> bool:
        return self.driver == "genicam" and self.trigger != "off"

    def free_running_gap_ms(self, period_ms: float) -> float:
        """From one lamp to the next, so that a whole frame surely falls between."""
        frames = CSI_LATENCY_FRAMES + 2 if self.driver == "gstreamer" else 4
        return self.exposure_us / 1e3 + frames * period_ms

    @model_validator(mode="after")
    def _fits_the_driver(self) -> "CameraSettings":
        if self.driver != "genicam":
            if self.features or self.black_level is not None or self.trigger not in (None, "off"):
                raise ValueError("features, black_level and trigger need the genicam driver")
            if self.driver == "gstreamer" and self.device and not self.device.isdecimal():
                raise ValueError("for gstreamer, device is the CSI sensor's number, such as '0'")
        return self
