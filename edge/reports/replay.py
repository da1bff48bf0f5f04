"""Judge kept measurements again, with the model and specification that each record names."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby

from edge.checks.specification import Specification
from edge.checks.verdict import Verdict, decide
from edge.core.arrays import Arrays
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.inspector import Inspector
from edge.products.loading import open_kept
from edge.records.reader import RecordReader, Selection, Stored
from edge.records.record import Draw, Record

_COMPARED = ("label", "grade", "score", "confidence", "surface")
SCORE_TOLERANCE = 1e-3  # Records keep four decimals.


@dataclass(frozen=True)
class Replayed:
    stored: Stored
    verdict: Verdict
    draw: Draw

    @property
    def same(self) -> bool:
        return same_verdict(self.stored.record, self.verdict)


def same_verdict(record: Record, again: Verdict) -> bool:
    """Whether the checks say again what they said, whatever the line then made of it."""
    before = record.verdict
    if (record.judged or before.outcome) != again.outcome:
        return False
    pairs = [(getattr(before, name), getattr(again, name)) for name in _COMPARED]
    pairs.append(([flaw.box for flaw in before.flaws], [flaw.box for flaw in again.flaws]))
    if before.outcome == "pass":
        pairs.append((before.gate, again.gate))
    for name, old in before.checks.items():
        new = again.checks.get(name)
        if new is None or (old.outcome, old.code) != (new.outcome, new.code):
            return False
        pairs += [(value, new.figures.get(key)) for key, value in old.figures.items()]
    return all(_agree(old, new) for old, new in pairs)


def _agree(old: object, new: object) -> bool:
    if isinstance(old, float) and isinstance(new, float):
        return math.isclose(old, new, abs_tol=SCORE_TOLERANCE)
    if isinstance(old, list) and isinstance(new, list | tuple):
        return len(old) == len(new) and all(map(_agree, old, new))
    return old == new


def kept_measurements(
    station: StationFolder, selection: Selection, newest: int | None = None
) -> Iterator[tuple[Stored, Inspector, Arrays]]:
    """Each selected record that kept its measurement, with the inspector that made it."""

    def made_by(stored: Stored) -> tuple[str | None, str | None, str | None]:
        job = stored.record.job
        return job.bundle, job.calibration, job.standard

    with RecordReader(station.records) as reader:
        kept = reader.records(replace(selection, with_picture=True), newest)
        for (bundle, calibration, standard), same in groupby(kept, made_by):
            if bundle is None:
                continue
            with closing(open_kept(station, bundle, calibration, standard, "cpu")) as inspector:
                for stored in same:
                    yield stored, inspector, reader.measurement(stored.id) or {}


def replay(station: StationFolder, selection: Selection) -> Iterator[Replayed]:
    _check_kept(station, selection)
    for stored, inspector, measurement in kept_measurements(station, selection):
        text = stored.record.job.specification
        specification = Specification.model_validate_json(text) if text else None
        verdict = decide(inspector.judge(measurement, specification))
        yield Replayed(stored, verdict, partial(inspector.marked_picture, measurement, verdict))


def _check_kept(station: StationFolder, selection: Selection) -> None:
    with RecordReader(station.records) as reader:
        singly = [replace(selection, ids=(number,)) for number in selection.ids]
        for wanted in singly or [selection]:
            if not reader.select("id", wanted).fetchone():
                raise InputError(reader.nothing_matches(wanted))
            if not reader.select("id", replace(wanted, with_picture=True)).fetchone():
                which = f"record {wanted.ids[0]} has no" if wanted.ids else "none of these has a"
                raise InputError(
                    f"{which} kept measurement: only a sample of passed parts keeps one, and the "
                    "size cap drops the oldest; `report` gives the recorded figures"
                )
