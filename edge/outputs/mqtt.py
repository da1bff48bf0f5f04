"""The station's side of MQTT. `publisher` is the process that talks to the broker."""

import logging
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict

from pydantic import Field

from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.settings import Settings
from edge.outputs.feed import Feed, Update
from edge.records.reader import RecordReader
from edge.station.status import Status


class MqttSettings(Settings):
    host: str | None = Field(default=None, description="The broker to publish to.")
    port: int = Field(default=8883, ge=1, le=65535, description="Its port; 1883 without TLS.")
    tls: bool = Field(default=True, description="Encrypt, and check the broker's certificate.")
    ca_file: str | None = Field(
        default=None, description="Who signed that; by default, those that the system trusts."
    )
    certificate_file: str | None = Field(
        default=None, description="The station's own certificate and key, in one PEM file."
    )
    username: str | None = Field(default=None, description="The name to log in with.")
    password_file: str | None = Field(default=None, description="A file that holds its password.")
    topic: str = Field(
        default="shadeline",
        pattern=r"^[^#+$\x00][^#+\x00]*$",
        description="Topics begin with this, and then the station's name.",
    )


def open_mqtt(
    settings: MqttSettings, name: str, station: StationFolder, status: Callable[[], Status]
) -> Feed:
    """A station that is new to MQTT does not send its past."""
    setup: Update = {
        "settings": settings.model_dump(),
        "name": name,
        "station": str(station.root.resolve()),
    }
    setup["begin"] = 0, 0
    with suppress(InputError), RecordReader(station.records) as reader:
        setup["begin"] = reader.last_ids()
    warn = logging.getLogger(__name__).warning
    return Feed("edge.outputs.publisher", setup, lambda: asdict(status()), warn)
