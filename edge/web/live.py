"""What the page has last heard from the line."""

import base64
import math
import time
from collections import deque

from pydantic import TypeAdapter

from edge.outputs.feed import Update
from edge.reports.chart import Chart, Series
from edge.station.liveness import HUNG_S, RELAYED_S, as_seen
from edge.station.status import Status

DRIFT_EVERY_S = 5.0
DRIFT_KEPT_S = 8 * 3600
DRIFT_POINTS = 240
DRIFT_SMOOTHING = 0.1  # The weight of each update, so that flicker does not hide the drift
_STATUS = TypeAdapter(Status)


class Live:
    """The latest status and frame, and the lamps' drift."""

    def __init__(self, first: Update) -> None:
        self.frame: tuple[int, bytes] | None = None
        self.last: dict[str, float | None] = {}
        self.ended = False  # The station's process has.
        self._drift: deque[tuple[float, dict[str, float]]] = deque(
            maxlen=int(DRIFT_KEPT_S / DRIFT_EVERY_S)
        )
        self._smooth_drift: dict[str, float] = {}
        self.update(first)

    def update(self, update: Update) -> None:
        self._status = status = _STATUS.validate_python(update["status"])
        self._heard_s, self.last = time.monotonic(), update.get("last", {})
        if frame := update.get("frame"):
            self.frame = frame["number"], base64.b64decode(frame["jpeg"])
        self._smooth_drift = {
            lamp: share + (1 - DRIFT_SMOOTHING) * (self._smooth_drift.get(lamp, share) - share)
            for lamp, share in status.drift.items()
            if math.isfinite(share)
        }
        if status.drift and (
            not self._drift or self._heard_s - self._drift[-1][0] >= DRIFT_EVERY_S
        ):
            self._drift.append((self._heard_s, self._smooth_drift))

    @property
    def status(self) -> Status:
        return as_seen(self._status, RELAYED_S)

    @property
    def silent(self) -> bool:
        """A frozen station still has its last state, which must not be shown."""
        return time.monotonic() - self._heard_s > HUNG_S + RELAYED_S

    def headline(self) -> tuple[str, str, str, str]:
        """A style, a title, the cause and what to do."""
        status = self.status
        if status.state == "stopped" and not status.reason:
            return "stopped", "Stopped", "The station was shut down", ""
        if self.ended or status.state == "stopped":
            cause = status.reason if status.state == "stopped" else "it ended without warning"
            return "crashed", "Crashed", cause, "If it is not back in a minute, call the technician"
        if self.silent:
            when = " while starting" if self._status.state == "starting" else ""
            return "hung", "Hung", f"It has stopped responding{when}", "Restart the station"
        cause, _, remedy = status.reason.partition("; ")
        if status.state == "fault" and not remedy:
            remedy = "if it lasts, call the technician"
        if status.state == "starting" and not cause:
            cause = f"loading the product, for {time.monotonic() - status.made_s:.0f} s"
        return status.state, status.state.capitalize(), cause, remedy

    def drift_chart(self) -> Chart:
        now_s, kept = time.monotonic(), list(self._drift)
        history = [*kept[:: len(kept) // DRIFT_POINTS + 1], (now_s, self._smooth_drift)]
        lamps = dict.fromkeys(lamp for _, drift in history for lamp in drift)
        series = [
            Series(
                lamp,
                f"line{index % 3}",
                [((at_s - now_s) / 60, 100 * drift.get(lamp, math.nan)) for at_s, drift in history],
            )
            for index, lamp in enumerate(lamps)
        ]
        span = min(-1, (history[0][0] - now_s) / 60), 0
        return Chart("% since calibration, by minutes ago", series, span, (-1, 1), ago)


def ago(value: float) -> str:
    return f"{-value:g}" if value else "now"
