"""A new station's folder, with a configuration that explains itself."""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomlkit
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey
from pydantic import BaseModel, TypeAdapter

from edge.app.config import StationConfig
from edge.bundle.trust import trust
from edge.core.durable import replace_file
from edge.core.errors import InputError
from edge.core.folder import StationFolder

HEADER = """\
# A Shadeline station. Change a value, save, and check it with: shadeline doctor --station FOLDER
# A setting that is left out has its default. To use one with <...>, remove its # and fill it in.
"""


def check_unused(station: StationFolder) -> None:
    if station.config.exists():
        raise InputError(f"{station.config} exists already; edit it, or name another folder")
    if station.root.exists() and not station.root.is_dir():
        raise InputError(f"{station.root} is a file; name a folder for the station")


def make_station(root: Path, config: StationConfig, keys: list[Ed25519PublicKey]) -> list[str]:
    """Returns the trusted keys' fingerprints. The configuration comes last: it marks a station."""
    station = StationFolder(root)
    check_unused(station)
    fingerprints = [trust(station, key) for key in keys]
    replace_file(station.config, commented_toml(config).encode())
    return fingerprints


def commented_toml(config: StationConfig) -> str:
    return HEADER + "\n".join(_lines(config)) + "\n"


def _lines(section: BaseModel) -> Iterator[str]:
    values, fields = section.model_dump(mode="json"), type(section).model_fields
    tables = [name for name in fields if isinstance(getattr(section, name), BaseModel)]
    for name in [name for name in fields if name not in tables] + tables:
        yield "\n" if name in tables else ""
        yield from (f"# {line}" for line in textwrap.wrap(fields[name].description or "", 98))
        if name in tables:
            yield f"[{name}]"
            yield from _lines(getattr(section, name))
        elif values[name] is None:
            schema = TypeAdapter(fields[name].rebuild_annotation()).json_schema()
            yield f"# {name} = {_placeholder(schema)}"
        else:
            yield f"{name} = {_toml_value(values[name])}"


def _toml_value(value: Any) -> str:
    if isinstance(value, dict):
        table = tomlkit.inline_table()
        table.update(value)
        return table.as_string()
    return str(tomlkit.item(value).as_string())


def _placeholder(schema: dict[str, Any]) -> str:
    schema = schema.get("anyOf", [schema])[0]
    if "prefixItems" in schema:
        return f"[{', '.join(map(_placeholder, schema['prefixItems']))}]"
    if "enum" in schema:
        return f'"<{" or ".join(schema["enum"])}>"'
    return '"<text>"' if schema["type"] == "string" else "<number>"
