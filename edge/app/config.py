"""A station's TOML file."""

import difflib
import json
from pathlib import Path
from typing import Any

import tomlkit
from pydantic import BaseModel, Field, ValidationError
from tomlkit.exceptions import TOMLKitError

from edge.core.documents import check_version
from edge.core.durable import replace_file
from edge.core.errors import InputError
from edge.outputs.log import ConsoleSettings
from edge.outputs.mqtt import MqttSettings
from edge.outputs.plc import PlcSettings
from edge.records.record import Mode
from edge.simulator.settings import SimulatorSettings
from edge.station.settings import (
    LineSettings,
)
from edge.web.page import PageSettings

MAX_BYTES = 1 << 20


class StationConfig(LineSettings):
    """All of station.toml."""

    page: PageSettings = Field(default=PageSettings(), description="The operator's page.")
    console: ConsoleSettings = Field(default=ConsoleSettings(), description="The serial log.")
    plc: PlcSettings = Field(default=PlcSettings(), description="Modbus, for a PLC.")
    mqtt: MqttSettings = Field(default=MqttSettings(), description="Publishing to MQTT.")
    simulator: SimulatorSettings = Field(
        default=SimulatorSettings(), description='Used when devices = "simulator".'
    )


def new_config(belt: dict[str, Any] | None = None, **tables: Any) -> StationConfig:
    """A new station has an exit sensor. A file that names none is of a station without."""
    return StationConfig.model_validate(
        {"belt": {"gate_to_exit_mm": 100.0, **(belt or {})}, **tables}
    )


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
    if isinstance(version := values.get("format_version"), int):
        check_version(version, StationConfig.model_fields["format_version"].default, path)
    if isinstance(values.get("belt"), dict):  # Format 1 took a long empty belt for a fault.
        values["belt"].pop("max_empty_mm", None)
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
