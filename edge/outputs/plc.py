"""The PLC's section of a station's configuration."""

from collections.abc import Callable

from pydantic import Field

from edge.core.settings import Settings
from firmware_bridge.modbus import Parity, PlcMirror


class PlcSettings(Settings):
    port: str | None = Field(
        default=None, description="A serial port on which to answer a PLC by Modbus RTU."
    )
    baud: int = Field(default=19200, gt=0, description="The bus's speed.")
    parity: Parity = Field(default="even", description="even, odd or none; 8 bits, one stop bit.")
    unit: int = Field(default=1, ge=1, le=247, description="The station's address on the bus.")


def open_mirror(settings: PlcSettings, warn: Callable[[str], None]) -> PlcMirror | None:
    if settings.port is None:
        return None
    return PlcMirror(settings.port, warn, settings.baud, settings.parity, settings.unit)
