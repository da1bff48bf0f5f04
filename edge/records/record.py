"""What a station records of its parts, and of gaps in the record itself."""

import json
import secrets
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from edge.checks.verdict import Outcome, Verdict
from edge.core.arrays import Array

Mode = Literal["inspect", "shadow", "bypass"]
# Of a record's action: the exit sensor bore the command out, could not tell, or showed otherwise.
Confirmation = Literal["confirmed", "commanded", "contradicted"]
Draw = Callable[[], Array]  # Makes a part's picture, on the thread that wants it
MAX_GAPS = 200
RESTORED = "the station was restored from a backup, which lacks whatever ran after it was made"
UNCLEAN_STOP = "the station stopped without closing its records"
CANNOT_WRITE = "records could not be written"


@dataclass(frozen=True)
class JobName:
    """What graded a part, and whose goods it was. Empty where there was none."""

    kind: str = ""  # "fabric" or "stone"
    bundle: str | None = None
    calibration: str | None = None
    standard: str | None = None  # A fabric standard measured again on this station
    product: str = ""
    lot: str = ""
    roll: str = ""
    mode: Mode = "inspect"
    continuous: bool = False  # Each record is a length of cloth, not a separate part.
    simulated: bool = False
    checks: str = ""  # Their names, with spaces between
    specification: str | None = None  # As JSON. None in format 1: the bundle's own
    run: int = 0  # Differs each time that a roll is begun, also under the same name

    def has_check(self, name: str) -> bool:
        return name in self.checks.split()


@dataclass(frozen=True)
class Record:
    """One part, or one length of continuous cloth."""

    boot_id: int  # The controller's
    part: int
    job: JobName
    verdict: Verdict  # With the final outcome and reason
    position_mm: float | None = None  # Of the leading edge
    length_mm: float | None = None
    exposures: tuple[tuple[str, float], ...] = ()  # Lamp and belt position in mm, for each frame
    gate: int | None = None  # What the controller was told; None: nothing was sent
    acknowledgement: str | None = None  # The controller's answer in a word; None: it gave none
    latency_ms: float | None = None  # From the last frame to that answer
    action: str | None = None  # What the gates did: "through", "rejected", "gate 2", "marked"...
    confirmation: Confirmation = "commanded"
    judged: Outcome | None = None  # The checks' own outcome, where the line overruled it
    # The part's one number. The records give it; `part` is only the controller's count.
    number: int | None = field(default=None, compare=False)

    def as_json(self) -> dict[str, Any]:
        """On one level, as `run --json` prints it."""
        job = {**vars(self.job), "specification": json.loads(self.job.specification or "null")}
        own = {key: value for key, value in vars(self).items() if key not in ("job", "verdict")}
        return {"record": own.pop("number"), **own, **job, **self.verdict.as_json()}


@dataclass(frozen=True)
class Gap:
    """Parts that have no record."""

    reason: str
    parts: int | None = None  # None: how many is not known
    boot_id: int | None = None
    job: JobName = JobName()
    start_s: float | None = None  # Unix time; by default from the last record until now
    end_s: float | None = None
    first_part: int | None = None  # Given where the parts are consecutive
    from_mm: float | None = None
    to_mm: float | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(8))


@dataclass(frozen=True)
class Mark:
    """The last part that has a record or is counted in a gap."""

    boot_id: int
    part: int
    position_mm: float | None


def gap_for(record: Record, time_s: float, reason: str) -> Gap:
    """What stands for a record that is lost."""
    from_mm = record.position_mm
    to_mm = None if from_mm is None else from_mm + (record.length_mm or 0.0)
    return Gap(reason, 1, record.boot_id, record.job, time_s, time_s, record.part, from_mm, to_mm)


def merge_gaps(gaps: Iterable[Gap]) -> list[Gap]:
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
