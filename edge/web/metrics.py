"""The line's status, for Prometheus."""

from collections.abc import Iterator, Mapping
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from edge.outputs.plc import STATES
from edge.station.reporting import COUNTED
from edge.web.live import Live

_JOB = ("name", "active", "calibration", "product", "lot", "roll", "runner", "mode")


class Metrics:
    """A Prometheus collector."""

    def __init__(self, live: Live) -> None:
        self._live = live

    def collect(self) -> Iterator[Metric]:
        status = self._live.status
        present = "silent" if self._live.silent else status.state
        states = {state: state == present for state in (*STATES, "silent")}
        counts = {outcome: getattr(status.counts, name) for outcome, name in COUNTED.items()}
        yield _by("state", GaugeMetricFamily, "state", "1 for the present state", states)
        yield _by("outcome", CounterMetricFamily, "parts", "Parts since the start", counts)
        drift = "Change of the white reference since calibration"
        yield _by("lamp", GaugeMetricFamily, "lamp_drift_ratio", drift, status.drift)
        yield CounterMetricFamily(
            "shadeline_unrecorded_parts", "Parts counted in gaps", status.counts.unrecorded
        )
        job = GaugeMetricFamily("shadeline_job_info", "What the station is doing", labels=_JOB)
        job.add_metric([getattr(status, name) or "" for name in _JOB], 1)
        yield job
        latency_s = None if status.latency_ms is None else status.latency_ms / 1e3
        for name, meaning, value in (
            ("warnings", "Warnings at present", len(status.warnings)),
            ("queued_parts", "Parts waiting for inspection", status.queued),
            ("belt_speed_meters_per_second", "Belt speed", status.speed_mm_s / 1e3),
            ("uptime_seconds", "Time since the start", status.uptime_s),
            ("last_latency_seconds", "The last part's frame to its acknowledgement", latency_s),
            *((f"last_{key}", "Of the last part", each) for key, each in self._live.last.items()),
        ):
            if value is not None:
                yield GaugeMetricFamily(f"shadeline_{name}", meaning, value)


def _by(label: str, family: Any, name: str, meaning: str, values: Mapping[str, Any]) -> Metric:
    metric = family(f"shadeline_{name}", meaning, labels=[label])
    for key, value in values.items():
        metric.add_metric([key], value)
    return metric  # type: ignore[no-any-return]
