"""Judge kept measurements again, with the bundle, calibration and standard that each names."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import groupby

from edge.checks.check import Inspector
from edge.checks.verdict import Verdict
from edge.core.arrays import Arrays
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.products.loading import open_kept
from edge.records.reader import RecordReader, Selection, Stored
from edge.records.record import Record

SCORE_TOLERANCE = 1e-3  # Records keep four decimals.


@dataclass(frozen=True)
class Replayed:
    stored: Stored
    verdict: Verdict

    @property
    def same(self) -> bool:
        return same_verdict(self.stored.record, self.verdict)


def same_verdict(record: Record, again: Verdict) -> bool:
    """With the model's own verdict, also where the station then overruled it."""
    before = record.verdict
    if (record.judged or before.outcome, before.label, before.grade) != (
        again.outcome,
        again.label,
        again.grade,
    ):
        return False
    return all(
        old == new
        if old is None or new is None
        else math.isclose(old, new, abs_tol=SCORE_TOLERANCE)
        for old, new in ((before.score, again.score), (before.confidence, again.confidence))
    )


def kept_measurements(
    station: StationFolder, selection: Selection, newest: int | None = None
) -> Iterator[tuple[Stored, Inspector, Arrays]]:
    """Each selected record that kept its measurement, with the inspector that made it."""

    def grader(stored: Stored) -> tuple[str | None, str | None, str | None]:
        job = stored.record.job
        return job.bundle, job.calibration, job.standard

    with RecordReader(station.records) as reader:
        kept = reader.records(replace(selection, with_picture=True), newest)
        for (bundle, calibration, standard), same in groupby(kept, grader):
            if bundle is None:
                continue
            with closing(open_kept(station, bundle, calibration, standard, "cpu")) as inspector:
                for stored in same:
                    yield stored, inspector, reader.measurement(stored.id) or {}


def replay(station: StationFolder, selection: Selection) -> Iterator[Replayed]:
    _check_kept(station, selection)
    for stored, inspector, measurement in kept_measurements(station, selection):
        yield Replayed(stored, inspector.judge(measurement))


def _check_kept(station: StationFolder, selection: Selection) -> None:
    with RecordReader(station.records) as reader:
        for wanted in [replace(selection, ids=(number,)) for number in selection.ids] or [
            selection
        ]:
            if not reader.select("id", wanted).fetchone():
                raise InputError(reader.nothing_matches(wanted))
            if not reader.select("id", replace(wanted, with_picture=True)).fetchone():
                which = f"record {wanted.ids[0]} has no" if wanted.ids else "none of these has a"
                raise InputError(
                    f"{which} kept measurement: only a sample of passed parts keeps one, and the "
                    "size cap drops the oldest; `report` gives the recorded figures"
                )
