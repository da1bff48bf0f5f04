"""What the status page remembers of the station, as HTML and as Prometheus metrics."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from edge.reports.chart import Chart, Series
from edge.reports.rendering import render
from edge.station.liveness import RELAYED_S, is_hung

RECENT_PARTS = 12
TREND_PARTS = 200
DRIFT_EVERY_S = 5.0
DRIFT_KEPT_S = 8 * 3600
DRIFT_POINTS = 240
DRIFT_SMOOTHING = 0.1  # The weight of each update, so that flicker does not hide the drift
STATES = ("starting", "running", "warning", "fault", "bypass", "shadow", "stopped", "silent")
COUNTS = {"pass": "passed", "reject": "rejected", "review": "review", "uninspected": "uninspected"}


class View:
    """The latest status, and the recent parts and drift."""

    def __init__(
        self, first: dict[str, Any], monotonic: Callable[[], float] = time.monotonic
    ) -> None:
        self._monotonic = monotonic
        self._status: dict[str, Any] = first["status"]

        self._parts: deque[dict[str, Any]] = deque(maxlen=TREND_PARTS)
        self._frame: dict[str, Any] | None = None
        self._drift: deque[tuple[float, dict[str, float]]] = deque(
            maxlen=int(DRIFT_KEPT_S / DRIFT_EVERY_S)
        )
        self._smooth_drift: dict[str, float] = {}
        self.update(first)

    def update(self, update: dict[str, Any]) -> None:
        now_s, status = self._monotonic(), update["status"]

        self._status = status
        self._parts.extend(update["parts"])
        self._frame = update["frame"] or self._frame
        self._smooth_drift = {
            lamp: share + (1 - DRIFT_SMOOTHING) * (self._smooth_drift.get(lamp, share) - share)
            for lamp, share in status["drift"].items()
            if math.isfinite(share)
        }
        if status["drift"] and (not self._drift or now_s - self._drift[-1][0] >= DRIFT_EVERY_S):
            self._drift.append((now_s, self._smooth_drift))

    @property
    def state(self) -> str:
        """A frozen station still has its last state, which must not be shown."""
        hung = is_hung(self._status["stepped_s"], RELAYED_S)
        return "silent" if hung else str(self._status["state"])

    @property
    def _counts(self) -> dict[str, int]:
        return {outcome: self._status["counts"][name] for outcome, name in COUNTS.items()}

    def html(self) -> str:
        recent = list(reversed(self._parts))
        return render(
            "edge.web",
            "status.html",
            now_s=time.time(),
            status=self._status,
            state=self.state,
            counts=self._counts,
            frame=self._frame,
            recent=recent[:RECENT_PARTS],
            trend_of=next((part["measure"] for part in recent if part["measure"]), "score"),
            trend=_trend(recent),
            drift=self._drift_chart(),
        )

    def _drift_chart(self) -> Chart:
        now_s = self._monotonic()
        history = list(self._drift)[:: len(self._drift) // DRIFT_POINTS + 1]
        history = [*history, (now_s, self._smooth_drift)]
        lamps = dict.fromkeys(lamp for _, drift in history for lamp in drift)
        series = [
            Series(
                lamp,
                f"line{index % 3}",
                [((at_s - now_s) / 60, 100 * drift.get(lamp, math.nan)) for at_s, drift in history],
            )
            for index, lamp in enumerate(lamps)
        ]
        return Chart(series, (min(-1, (history[0][0] - now_s) / 60), 0), (-1, 1), _ago)

    def collect(self) -> Iterator[Metric]:
        """Makes this a Prometheus collector."""
        status = self._status
        states = {state: state == self.state for state in STATES}
        yield _by("state", GaugeMetricFamily, "state", "1 for the present state", states)
        yield _by("outcome", CounterMetricFamily, "parts", "Parts since the start", self._counts)
        drift = "Change of the white reference since calibration"
        yield _by("lamp", GaugeMetricFamily, "lamp_drift_ratio", drift, status["drift"])
        yield CounterMetricFamily(
            "shadeline_unrecorded_parts", "Parts counted in gaps", status["counts"]["unrecorded"]
        )
        names = ("name", "active", "calibration", "product", "lot", "roll", "runner", "mode")
        job = GaugeMetricFamily("shadeline_job_info", "What the station is doing", labels=names)
        job.add_metric([status[name] or "" for name in names], 1)
        yield job
        last: dict[str, Any]
        last = self._parts[-1] if self._parts else {"measure": "score", "value": None}
        latency_s = None if status["latency_ms"] is None else status["latency_ms"] / 1e3
        for name, meaning, value in (
            ("warnings", "Warnings at present", len(status["warnings"])),
            ("queued_parts", "Parts waiting for inspection", status["queued"]),
            ("belt_speed_meters_per_second", "Belt speed", status["speed_mm_s"] / 1e3),
            ("uptime_seconds", "Time since the start", status["uptime_s"]),
            ("last_latency_seconds", "The last part's frame to its acknowledgement", latency_s),
            (f"last_{last['measure']}", "Of the last part", last["value"]),
        ):
            if value is not None:
                yield GaugeMetricFamily(f"shadeline_{name}", meaning, value)


def _by(label: str, family: Any, name: str, meaning: str, values: dict[str, Any]) -> Metric:
    metric = family(f"shadeline_{name}", meaning, labels=[label])
    for key, value in values.items():
        metric.add_metric([key], value)
    return metric  # type: ignore[no-any-return]


def _trend(newest_first: list[dict[str, Any]]) -> Chart:
    """Of the present product alone, since another has another scale."""
    measured = [
        (-ago, part)
        for ago, part in enumerate(newest_first)
        if part["value"] is not None and part["product"] == newest_first[0]["product"]
    ]
    series = [
        Series(name, name, [(x, p["value"]) for x, p in measured if p["outcome"] == name], False)
        for name in ("pass", "review", "reject")
    ]
    tolerance = measured[0][1]["tolerance"] if measured else None
    return Chart(series, (-max(20, len(newest_first)), 0), (0, tolerance or 1), _ago, tolerance)


def _ago(value: float) -> str:
    return f"{-value:g}" if value else "now"
