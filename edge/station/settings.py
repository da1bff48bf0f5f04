"""The line's sections of a station's configuration."""

from pathlib import Path
from typing import Literal

from pydantic import Field, model_validator

from edge.core.settings import Settings
from firmware_bridge.controller.messages import SORT_GATES


class ControllerSettings(Settings):
    port: str = Field(
        default="/dev/shadeline-controller", description="The controller's serial port."
    )


class BeltSettings(Settings):
    """Distances run along the belt from the part sensor."""

    ticks_per_mm: float = Field(
        default=10.0,
        ge=0.5,
        le=200,
        description="Twice the encoder's pulses for each millimetre of belt.",
    )
    camera_mm: float = Field(
        default=250.0, gt=0, le=1e5, description="From the part sensor to the picture's middle."
    )
    reject_mm: float = Field(
        default=800.0, gt=0, le=1e5, description="From the part sensor to the reject gate."
    )
    sort_gates_mm: tuple[float, ...] = Field(
        default=(1000.0, 1200.0, 1400.0),
        max_length=SORT_GATES,
        description="From the part sensor to sorting gates 1, 2 and 3; [] if there are none.",
    )
    max_part_mm: float = Field(default=150.0, gt=0, description="Longer parts are rejected.")
    min_gap_mm: float = Field(
        default=30.0, gt=0, description="Parts closer together than this are all rejected."
    )
    gate_delay_ms: int = Field(
        default=10, ge=0, le=1000, description="How long a gate takes to move; it is fired early."
    )
    gate_max_on_ms: int = Field(
        default=5000,
        ge=10,
        le=60_000,
        description="The longest that a sorting gate stays energised; also the length of a "
        "cloth alarm or stop.",
    )
    max_empty_mm: float = Field(
        default=3000.0,
        gt=0,
        le=1e7,
        description="After this much belt with no part, the part sensor counts as failed.",
    )
    cloth_length_mm: float | None = Field(
        default=None,
        ge=10,
        description="For continuous cloth: grade each length of this much, with no part sensor.",
    )
    cloth_output: Literal["mark", "alarm", "stop"] = Field(
        default="mark",
        description="What a bad length of cloth does: mark (the reject output acts over it), "
        "alarm (the output acts for a time) or stop (the line permit drops for a time).",
    )

    @model_validator(mode="after")
    def _in_order(self) -> "BeltSettings":
        longest_mm = self.cloth_length_mm or self.max_part_mm
        if self.camera_mm < longest_mm / 2:
            raise ValueError(f"camera_mm must be at least half a part, {longest_mm / 2:g}")
        least_mm = self.camera_mm + longest_mm / 2 + 2 * self.min_gap_mm
        if self.reject_mm < least_mm:
            raise ValueError(f"reject_mm must be past the camera by half a part: over {least_mm:g}")
        if not all(self.reject_mm < gate_mm <= 1e5 for gate_mm in self.sort_gates_mm):
            raise ValueError("sort_gates_mm must lie after reject_mm; use [] if there are none")
        if self.cloth_length_mm and self.reject_mm > 100 * self.cloth_length_mm:
            raise ValueError("cloth_length_mm must be at least a hundredth of reject_mm")
        return self


class LampSettings(Settings):
    fitted: tuple[Literal["D65", "D50", "A"], ...] = Field(
        default=("D65", "D50", "A"),
        min_length=1,
        description="The lamps that are wired; a stone station needs only D65.",
    )
    warm_up_s: float = Field(
        default=2.0, ge=0, le=3600, description="The lamps flash for this long before grading."
    )
    frame_gap_ms: int = Field(
        default=25,
        ge=5,
        le=500,
        description="From one exposure to the next: at least the time that the camera takes "
        "to send a frame (90 for 5 MP at 12 bits over GigE). A camera that runs freely gets more.",
    )
    drift_warning: float = Field(
        default=0.05, gt=0, description="Warn when a lamp has drifted by this share."
    )


class AlarmSettings(Settings):
    reject_run: int = Field(
        default=10, ge=2, description="Raise one alarm when this many parts in a row are held back."
    )


class SimulatorSettings(Settings):
    clock: Literal["simulated", "real"] = Field(
        default="simulated",
        description="simulated: the belt waits when the computer is busy. real: it does not.",
    )
    pace: float = Field(
        default=1.0, ge=0, description="Simulated seconds per real second at most; 0: no limit."
    )
    parts: int | None = Field(
        default=None, ge=1, description="Stop after this many parts; by default, run on."
    )
    replay: Path | None = Field(
        default=None,
        description="A folder of images, or a video, to put on the belt, a part for each picture. "
        "By default the belt carries simulated pieces of dyed cloth.",
    )
    speed_mm_s: float = Field(default=400.0, gt=0, le=50_000, description="The belt's speed.")
    seed: int = Field(default=0, ge=0, description="The same seed gives the same parts.")
