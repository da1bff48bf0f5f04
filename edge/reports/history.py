"""A station's events in order, with how long each stop lasted."""

import math
import time
from dataclasses import asdict, dataclass, replace
from datetime import datetime, timedelta
from typing import Any

from edge.core.events import Event, one_line
from edge.core.folder import StationFolder
from edge.records.reader import RecordReader
from edge.records.record import RESTORED, UNCLEAN_STOP
from edge.station.liveness import read_status_and_crash
from edge.station.status import BELT_STOPPED

LATEST = 50
_STANDS = {"fault", "stopped", "belt_stopped", "crashed"}
_RUNS = {"running", "warning", "bypass", "shadow"}
_STATES = {*_STANDS, *_RUNS, "starting", "backed_up", "restored"}
_CRASH = "the station crashed, was killed or lost power after this moment"


@dataclass(frozen=True)
class Entry:
    time_s: float
    kind: str
    text: str
    stood_s: float | None = None  # Of a stop: until the line ran again, or until now
    lasts: bool = False
    earlier: bool = False  # It began before the span that was asked for, and held at its start.

    def as_json(self) -> dict[str, Any]:
        return {
            "time": datetime.fromtimestamp(self.time_s).astimezone().isoformat(),
            **asdict(self),
        }

    def __str__(self) -> str:
        when = datetime.fromtimestamp(self.time_s).isoformat(" ", "seconds")
        text = f"{when}  {self.kind:14}{one_line(self.text)}"
        if self.stood_s is not None:
            stood = timedelta(seconds=round(self.stood_s))
            return f"{text}  [the line {'has stood' if self.lasts else 'stood'} for {stood}]"
        return f"{text}  [and so it was at the start of this span]" if self.earlier else text


def history(station: StationFolder, since_s: float, until_s: float) -> list[Entry]:
    with RecordReader(station.records) as reader:
        events, gaps = reader.events(), reader.gaps()
    timed = [*events]
    for gap in gaps:
        if gap.reason == UNCLEAN_STOP and gap.start_s and gap.end_s:
            timed.append((_last_sign_s(events, gap.start_s, gap.end_s), Event("crashed", _CRASH)))
        elif gap.reason == RESTORED and gap.start_s and gap.end_s:
            timed.append((gap.start_s, Event("backed_up", "what came after this is not known")))
            timed.append((gap.end_s, Event("restored", RESTORED)))
        elif gap.parts and gap.end_s and not str(gap.id).startswith("cap-"):
            timed.append((gap.end_s, Event("gap", f"{gap.parts} parts unrecorded: {gap.reason}")))
    status, crash_s = read_status_and_crash(station)
    if crash_s is not None:
        timed.append((crash_s, Event("crashed", status.reason)))
    entries = _with_stops(sorted(timed, key=lambda each: each[0]))
    if math.isinf(since_s) and math.isinf(until_s):
        return entries[-LATEST:]
    before = [each for each in entries if each.time_s < since_s and each.kind in _STATES]
    held = [replace(each, earlier=True) for each in before[-1:]]
    return held + [each for each in entries if since_s <= each.time_s < until_s]


def _last_sign_s(events: list[tuple[float, Event]], part_s: float, restart_s: float) -> float:
    told = (time_s for time_s, event in events if event.kind in _STATES and time_s < restart_s)
    return max(min(part_s, restart_s), max(told, default=0.0))


def _with_stops(timed: list[tuple[float, Event]]) -> list[Entry]:
    entries, runs_again_s, known = [], None, True
    for time_s, event in reversed(timed):
        known = event.kind in _RUNS or (known and event.kind != "backed_up")
        stood_s = (
            (runs_again_s or time.time()) - time_s if event.kind in _STANDS and known else None
        )
        lasts = stood_s is not None and runs_again_s is None
        entries.append(Entry(time_s, event.kind, event.text, stood_s, lasts))
        # A stop for bad cloth is itself shown as a warning.
        if event.kind in _RUNS and not event.text.startswith(BELT_STOPPED):
            runs_again_s = time_s
    return entries[::-1]
