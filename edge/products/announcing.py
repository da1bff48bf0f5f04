"""The events that put each activation in the log and the records."""

from collections.abc import Iterator

from edge.products.job import Job, JobEvent
from edge.products.state import Change, JobState

_CAUSES = {
    "flash": "flashed",
    "stick": "from a USB stick",
    "rollback": "rolled back by hand",
    "failure": "rolled back by the station",
    "job": "change of job",
}


def activation_events(
    state: JobState, changes: list[Change], job: Job, position_mm: float, otherwise: str
) -> Iterator[JobEvent]:
    """`changes` led to `job`; all but the last were overtaken before any part saw them."""
    for change in changes:
        if change.detail:
            yield JobEvent("rolled_back", f"bundle {change.detail}", change.bundle_id, position_mm)
        if change is not changes[-1]:
            product = state.bundles[change.bundle_id].product
            what = _in_words(change.bundle_id, product, change.lot, change.roll)
            why = f"{_CAUSES[change.cause]} at {change.time:%Y-%m-%d %H:%M:%S} UTC, since replaced"
            yield JobEvent("activated", f"{what} ({why})", change.bundle_id, position_mm)
    what = _in_words(job.bundle_id, job.product, job.lot, job.roll)
    if job.calibration_id:
        what += f", calibration {job.calibration_id}"
    why = _CAUSES[changes[-1].cause] if changes else otherwise
    text = f"{what}, on {job.inspector.runner} ({why})"
    yield JobEvent("activated", text, job.bundle_id, position_mm)


def _in_words(bundle_id: str, product: str, lot: str, roll: str) -> str:
    named = {"bundle": bundle_id, "product": product, "lot": lot, "roll": roll}
    return ", ".join(f"{what} {name}" for what, name in named.items() if name)
