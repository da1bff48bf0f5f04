"""A station's TOML file."""

import difflib
import json
import math
from pathlib import Path
from typing import Any, Literal

import tomlkit
from pydantic import BaseModel, Field, ValidationError, model_validator
from tomlkit.exceptions import TOMLKitError

from edge.calibration.scene import Scene
from edge.cameras.settings import CameraSettings
from edge.core.durable import replace_file
from edge.core.errors import InputError
from edge.core.settings import Settings
from edge.outputs.log import ConsoleSettings
from edge.outputs.plc import PlcSettings
from edge.products.settings import ModelSettings
from edge.records.record import Mode
from edge.records.settings import RecordSettings
from edge.station.settings import (
    AlarmSettings,
    BeltSettings,
    ControllerSettings,
    LampSettings,
    SimulatorSettings,
)
from edge.web.settings import PageSettings

FORMAT_VERSION = 1
MAX_BYTES = 1 << 20


class StationConfig(Settings):
    format_version: int = Field(
        default=FORMAT_VERSION, ge=1, description="The version of this file's format."
    )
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
    page: PageSettings = Field(default=PageSettings(), description="The status page.")
    console: ConsoleSettings = Field(default=ConsoleSettings(), description="The serial log.")
    plc: PlcSettings = Field(default=PlcSettings(), description="The mirror for a PLC.")
    simulator: SimulatorSettings = Field(
        default=SimulatorSettings(), description='Used when devices = "simulator".'
    )

    @property
    def frame_gap_ms(self) -> int:
        """A camera that runs freely needs longer: a whole frame must fall within each flash."""
        least_ms = self.camera.least_frame_gap_ms if self.devices == "real" else 0
        return max(self.lamps.frame_gap_ms, math.ceil(least_ms))

    @model_validator(mode="after")
    def _exposure_fits(self) -> "StationConfig":
        if self.camera.exposure_us + 2000 > 1000 * self.frame_gap_ms:
            raise ValueError(
                "camera.exposure_us does not fit in lamps.frame_gap_ms; "
                "shorten the exposure or lengthen the gap"
            )
        return self


def read_document(path: Path) -> tomlkit.TOMLDocument:
    """The file with its comments, for changing one value."""
    if not path.is_file():
        raise InputError(f"{path} is not a file; give a station.toml, which `shadeline init` makes")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is too large to be a configuration; give a station.toml")
    try:
        return tomlkit.parse(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    except TOMLKitError as error:
        raise InputError(f"{path} is not valid TOML ({error}); correct that line") from error


def load_config(path: Path) -> StationConfig:
    values = read_document(path).unwrap()
    version = values.get("format_version", FORMAT_VERSION)
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version} and this Shadeline reads up to {FORMAT_VERSION}; "
            "upgrade Shadeline"
        )
    try:
        # Strictly, so that `true` is never read as 1; JSON's rules let a list be a tuple.
        config = StationConfig.model_validate_json(json.dumps(values, default=str), strict=True)
    except ValidationError as error:
        raise InputError(f"{path}: {_remedy(error.errors()[0])}") from error
    if "devices" not in values:  # Or an emptied file would turn a real station into a simulation.
        raise InputError(f'{path} names no devices; begin it with devices = "real" or "simulator"')
    return config


def write_mode(path: Path, mode: Mode) -> None:
    """A running station notices within a second."""
    load_config(path)
    document = read_document(path)
    document["mode"] = mode
    replace_file(path, tomlkit.dumps(document).encode())


def _descriptions(section: type[BaseModel] = StationConfig, prefix: str = "") -> dict[str, str]:
    """Of every table and setting, by dotted name."""
    found = {}
    for name, field in section.model_fields.items():
        found[prefix + name] = field.description or ""
        if isinstance(field.default, BaseModel):
            found.update(_descriptions(type(field.default), f"{prefix}{name}."))
    return found


def _remedy(fault: Any) -> str:
    known = _descriptions()
    name = ".".join(part for part in fault["loc"][:2] if isinstance(part, str))
    if fault["type"] == "extra_forbidden":
        misplaced = [key for key in known if key.split(".")[-1] == name.split(".")[-1]]
        meant = misplaced or difflib.get_close_matches(name.lower(), known, 1)
        return f"{name} is not a setting; " + (f"write {meant[0]}" if meant else "remove it")
    cause = fault["msg"].removeprefix("Value error, ")
    if isinstance(fault["input"], dict) or name not in known:
        return f"[{name}] {cause}" if name else str(cause)
    return f"{name} = {fault['input']!r}: {cause}; correct it ({known[name]})"
