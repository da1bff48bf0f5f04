"""The station's status, for a PLC."""

import logging
from collections.abc import Callable

from pydantic import Field

from edge.core.settings import Settings
from edge.station.status import Status
from firmware_bridge.modbus import Parity, PlcMirror, PlcSnapshot

BEATS_PER_S = 4


class PlcSettings(Settings):
    port: str | None = Field(
        default=None, description="A serial port on which to answer a PLC by Modbus RTU."
    )
    baud: int = Field(default=19200, gt=0, description="The bus's speed.")
    parity: Parity = Field(default="even", description="even, odd or none; 8 bits, one stop bit.")
    unit: int = Field(default=1, ge=1, le=247, description="The station's address on the bus.")


def open_mirror(settings: PlcSettings, status: Callable[[], Status]) -> PlcMirror | None:
    if settings.port is None:
        return None
    warn = logging.getLogger(__name__).warning
    bus = settings.baud, settings.parity, settings.unit
    return PlcMirror(settings.port, lambda: snapshot_of(status()), warn, *bus)


def snapshot_of(status: Status) -> PlcSnapshot:
    counts, heartbeat = status.counts, int((status.stepped_s or 0) * BEATS_PER_S)
    totals = counts.parts, counts.passed, counts.rejected, counts.review, counts.uninspected
    return PlcSnapshot(status.state, heartbeat, *totals, status.last_part or 0, status.last_outcome)
