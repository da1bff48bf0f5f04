"""A record as it is stored: whole as JSON, and its numbers packed for reports."""

import json
import math
import struct
from dataclasses import dataclass, is_dataclass
from typing import Any, NamedTuple

import numpy as np

from edge.checks.verdict import ZONES
from edge.records.record import Record

DECIMALS = 4

_NO_LAB = (math.nan,) * 3
_NO_CORRECTIONS = (None,) * 3

# One value to fetch for a part in place of thirty, which is what makes a large report quick.
FIGURES = np.dtype(
    [
        *((name, "<f8") for name in ("boot_id", "part", "position_mm")),
        *((name, "<f4") for name in ("length_mm", "confidence", "grade")),
        *((name, "<f4") for name in ("score", "tolerance", "de00", "cmc", "dl", "dc", "dh")),
        ("lab", "<f4", (3,)),
        ("standard_lab", "<f4", (3,)),
        ("zone_score", "<f4", (3,)),
        ("zone_lab", "<f4", (3, 3)),
    ]
)
_PACKING = struct.Struct("<3d28f")


class Picture(NamedTuple):
    jpeg: bytes  # Empty if it could not be drawn
    measurement: bytes  # The arrays that were judged, as an .npz file


@dataclass(frozen=True)
class Row:
    time_s: float
    record: Record
    summary: tuple[object, ...]  # Ends a row of `parts`
    details: str
    picture: Picture | None


def encode(time_s: float, record: Record, picture: Picture | None = None) -> Row:
    verdict = record.verdict
    words = verdict.outcome, verdict.reason, verdict.label, record.acknowledgement, record.action
    details = json.dumps(
        _plain({**vars(record), "job": None, "number": None}), separators=(",", ":")
    )
    later = verdict.code, record.confirmation, verdict.width_mm and round(verdict.width_mm, 1)
    surface = (
        (None, None) if verdict.surface is None else (round(verdict.surface, 2), len(verdict.flaws))
    )
    summary = *words, _figures(record), *later, *surface, *_NO_CORRECTIONS
    return Row(time_s, record, summary, details, picture)


def _figures(record: Record) -> bytes:
    verdict = record.verdict
    by_name = {zone.name: zone for zone in verdict.zones}
    zones = [by_name.get(name) for name in ZONES]
    values = (
        *(record.boot_id, record.part, record.position_mm),
        *(record.length_mm, verdict.confidence, verdict.grade),
        *(verdict.score, verdict.tolerance, verdict.de00, verdict.cmc),
        *(verdict.dl, verdict.dc, verdict.dh),
        *(verdict.lab or _NO_LAB),
        *(verdict.standard_lab or _NO_LAB),
        *(zone.score if zone else None for zone in zones),
        *(value for zone in zones for value in (zone.lab if zone else _NO_LAB)),
    )
    return _PACKING.pack(*(math.nan if value is None else value for value in values))


def _plain(value: Any) -> Any:
    """Rounded, and without what was not measured, which together halve a record's size."""
    if isinstance(value, float | np.floating):
        return round(float(value), DECIMALS)
    if isinstance(value, str | int):
        return value
    if isinstance(value, tuple | list):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        plain = {key: _plain(item) for key, item in value.items() if item is not None}
        return {key: item for key, item in plain.items() if key != "flaws" or item}
    return _plain(vars(value)) if is_dataclass(value) else value.item()
