"""Gaps that wait to be stored, merged so that a long fault takes bounded space."""

from collections.abc import Iterable
from dataclasses import replace

from edge.records.record import Gap, JobName, Record

MAX_GAPS = 200
CANNOT_WRITE = "records could not be written"


def gap_for(record: Record, time_s: float, reason: str) -> Gap:
    """What stands for a record that is lost."""
    from_mm = record.position_mm
    to_mm = None if from_mm is None else from_mm + (record.length_mm or 0.0)
    return Gap(reason, 1, record.boot_id, record.job, time_s, time_s, record.part, from_mm, to_mm)


def merge(gaps: Iterable[Gap]) -> list[Gap]:
    """Join runs of consecutive parts. Past MAX_GAPS, only the count for each boot is kept."""
    merged: list[Gap] = []
    for gap in gaps:
        if merged and _continues(merged[-1], gap):
            merged[-1] = _joined(merged[-1], gap)
        else:
            merged.append(gap)
    counted: dict[int | None, Gap] = {}
    for gap in merged[MAX_GAPS:]:
        bare = Gap(
            CANNOT_WRITE, gap.parts, gap.boot_id, JobName(), gap.start_s, gap.end_s, id=gap.id
        )
        counted[gap.boot_id] = (
            _joined(counted[gap.boot_id], bare) if gap.boot_id in counted else bare
        )
    return [*merged[:MAX_GAPS], *counted.values()]


def _continues(earlier: Gap, gap: Gap) -> bool:
    if earlier.first_part is None or earlier.parts is None or gap.parts is None:
        return False
    follows = earlier.reason, earlier.boot_id, earlier.job, earlier.first_part + earlier.parts
    return follows == (gap.reason, gap.boot_id, gap.job, gap.first_part)


def _joined(earlier: Gap, gap: Gap) -> Gap:
    parts = (earlier.parts or 0) + (gap.parts or 0) or None
    return replace(earlier, parts=parts, end_s=gap.end_s, to_mm=gap.to_mm)
