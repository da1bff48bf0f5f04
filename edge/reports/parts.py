"""The selected records as columns, which is how a million of them stay quick."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import NamedTuple

import numpy as np

from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.records.reader import RecordReader, Selection
from edge.records.record import JobName
from edge.records.rows import FIGURES

MAX_PARTS = 5_000_000
OUTCOMES = ("pass", "uninspected", "review", "reject")  # From the best to the worst


class Words(NamedTuple):
    outcome: str
    reason: str
    label: str | None
    acknowledgement: str | None
    action: str | None
    code: str | None
    confirmation: str
    width_mm: float | None
    surface: float | None
    flaws: int | None
    ruling: str | None = None
    ruled_label: str | None = None
    booked_as: str | None = None


@dataclass(frozen=True)
class Parts:
    id: Array
    time_s: Array
    figures: Array  # Of type FIGURES
    job: Array  # A key of `jobs`
    wording: Array  # An index into `wordings`
    jobs: dict[int, JobName]
    wordings: list[Words]

    def __len__(self) -> int:
        return len(self.id)

    @cached_property
    def outcome(self) -> Array:
        """An index into OUTCOMES."""
        codes = np.array([OUTCOMES.index(words.outcome) for words in self.wordings], np.int8)
        return codes.take(self.wording)

    def take(self, rows: Array) -> "Parts":
        job = self.job[rows]
        jobs = {key: self.jobs[key] for key in np.unique(job).tolist()}
        columns = self.id[rows], self.time_s[rows], self.figures[rows], job, self.wording[rows]
        return Parts(*columns, jobs, self.wordings)

    def of_job(self, value: Callable[[JobName], int]) -> Array:
        """A number for each part, worked out once for each job."""
        table = np.zeros(max(self.jobs, default=0) + 1, np.int32)
        table[list(self.jobs)] = [value(job) for job in self.jobs.values()]
        return table.take(self.job)


def count_outcomes(outcome: Array) -> dict[str, int]:
    return dict(zip(OUTCOMES, np.bincount(outcome, minlength=4).tolist(), strict=True))


def load_parts(reader: RecordReader, selection: Selection) -> Parts:
    if reader.selects_more_than(selection, MAX_PARTS):
        raise InputError(
            f"a report takes up to {MAX_PARTS:,} parts; narrow it with --lot, --roll or --since"
        )
    rows = reader.select(f"id, time_s, job, figures, {', '.join(Words._fields)}", selection)
    codes: defaultdict[Words, int] = defaultdict(count().__next__)
    figures = bytearray()
    chunks = [np.empty((4, 0))]
    while chunk := rows.fetchmany(512):
        ids, times_s, jobs, packed, *words = zip(*chunk, strict=True)
        wordings = list(map(codes.__getitem__, zip(*words, strict=True)))  # type: ignore[arg-type]
        chunks.append(np.array([ids, times_s, jobs, wordings], float))
        figures += b"".join(packed)
    number, time_s, job, wording = np.hstack(chunks)
    job = job.astype(np.intp)
    return Parts(
        number.astype(np.int64),
        time_s,
        np.frombuffer(figures, FIGURES),
        job,
        wording.astype(np.intp),
        {key: reader.jobs[key] for key in np.flatnonzero(np.bincount(job)).tolist()},
        [Words(*words) for words in codes],
    )
