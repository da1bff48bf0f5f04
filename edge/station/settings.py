"""The settings of a station's line. The app adds those of its outputs and of the simulator."""

import itertools
import math
from pathlib import Path
from typing import Literal

from pydantic import Field, model_validator

from edge.calibration.references import MAX_LEVEL_DRIFT
from edge.calibration.scene import Scene, overlap
from edge.cameras.settings import CameraSettings
from edge.core.errors import InputError
from edge.core.settings import RunnerName, Settings
from edge.records.cap import RecordSettings
from edge.records.record import Mode
from firmware_bridge.controller.messages import SORT_GATES

_DARK_MS = 5  # After an exposure, so that its frame cannot be taken for the next one's


class ControllerSettings(Settings):
    port: str = Field(
        default="/dev/shadeline-controller", description="The controller's serial port."
    )


class BeltSettings(Settings):
    """The belt and its gates. Distances run along it from the part sensor."""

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
    gate_to_exit_mm: float | None = Field(
        default=None,
        gt=0,
        le=1e4,
        description="From the reject gate to the exit sensor, which confirms what the gate did. "
        "Leave it out only if there is no such sensor.",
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

    @property
    def exit_mm(self) -> float | None:
        """From the part sensor to the exit sensor. Cloth has no use for one."""
        absent = self.gate_to_exit_mm is None or self.cloth_length_mm
        return None if absent else self.reject_mm + (self.gate_to_exit_mm or 0)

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
        if (self.exit_mm or 0) >= min(self.sort_gates_mm, default=math.inf):
            raise ValueError("gate_to_exit_mm must put the exit sensor before the sorting gates")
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
        default=2.0, ge=0, le=3600, description="The lamps strobe for this long before grading."
    )
    lead_us: int = Field(
        default=200,
        ge=0,
        le=2000,
        description="A lamp is lit this long before the camera is triggered, to reach full light.",
    )
    frame_gap_ms: int = Field(
        default=25,
        ge=5,
        le=500,
        description="The least time from one exposure to the next. The station lengthens it by "
        "itself to what the camera needs; doctor shows the result.",
    )
    drift_warning: float = Field(
        default=0.05,
        gt=0,
        le=MAX_LEVEL_DRIFT,
        description="Warn when a lamp has drifted by this share. At 0.15, grading stops.",
    )
    verify_every_h: float = Field(
        default=168.0,
        gt=0,
        le=8760,
        description="Ask for `shadeline verify` this many hours after the last, or a calibration.",
    )


class AlarmSettings(Settings):
    reject_run: int = Field(
        default=10, ge=2, description="Raise one alarm when this many parts in a row are held back."
    )


class ModelSettings(Settings):
    runner: RunnerName = Field(
        default="auto",
        description="What runs the models: auto takes the fastest present; "
        "tensorrt, cuda or cpu is that runner or an error.",
    )
    sticks: tuple[Path, ...] = Field(
        default=(Path("/media"),),
        description="Folders under which USB sticks are mounted. Newer bundles that a trusted key "
        "signed are installed from them; [] turns that off.",
    )


class LineSettings(Settings):
    format_version: int = Field(default=2, ge=1, description="The version of this file's format.")
    name: str = Field(default="shadeline", description="The station's name on pages and reports.")
    devices: Literal["simulator", "real"] = Field(
        default="simulator",
        description="simulator: a simulated belt, camera and controller. real: those set below.",
    )
    mode: Mode = Field(
        default="inspect",
        description="inspect; shadow (grade and record, but let everything through); "
        "or bypass (let everything through ungraded).",
    )
    camera: CameraSettings = Field(default=CameraSettings(), description="The camera.")
    scene: Scene = Field(
        default=Scene(), description="What the camera sees; calibrate takes it from here."
    )
    controller: ControllerSettings = Field(
        default=ControllerSettings(), description="The controller."
    )
    belt: BeltSettings = Field(default=BeltSettings(), description="The belt and its gates.")
    lamps: LampSettings = Field(default=LampSettings(), description="The lamps.")
    alarms: AlarmSettings = Field(default=AlarmSettings(), description="Alarms.")
    models: ModelSettings = Field(default=ModelSettings(), description="Models and bundles.")
    records: RecordSettings = Field(default=RecordSettings(), description="The records.")

    def frame_gap_ms(self, camera_needs_ms: float = 0.0) -> int:
        lit_ms = (self.lamps.lead_us + self.camera.exposure_us) / 1e3 + _DARK_MS
        return max(self.lamps.frame_gap_ms, math.ceil(max(camera_needs_ms, lit_ms)))

    def check_view(self, view_mm: float | None) -> None:
        """`view_mm` is the view's length along the belt, where it is known."""
        if view_mm and (self.belt.cloth_length_mm or 0) > view_mm:
            raise InputError(
                f"belt.cloth_length_mm is longer than the {view_mm:.0f} mm that the camera sees; "
                f"set it to {0.8 * view_mm:.0f} or less"
            )

    @model_validator(mode="after")
    def _can_be_seen(self) -> "LineSettings":
        scene, camera = self.scene, self.camera
        for first, second in itertools.combinations(("view", "white", "black"), 2):
            if overlap(getattr(scene, first), getattr(scene, second)):
                raise ValueError(
                    f"scene.{second} overlaps scene.{first}; the references must lie beside the "
                    "belt, where no part can cover them"
                )
        if camera.height_px and camera.width_px:
            self.check_view(scene.view_length_mm((camera.height_px, camera.width_px)))
        return self
