"""A line of CSV for each part.

Python's csv module takes half a minute for a million of these lines. Here each distinct value is
formatted once, by `csv_writer.cell` if it is text, and lines are gathered from those as bytes.
"""

import time
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

import numpy as np

from edge.checks.verdict import ZONES
from edge.core.arrays import Array
from edge.files.csv_writer import LINE_END, cell, write_csv
from edge.reports.parts import Parts, Words

CHUNK = 4096
JOB_COLUMNS = ("product", "lot", "roll", "mode", "bundle", "calibration", "standard")
HUNDREDTHS = ("score", "tolerance", "de00", "cmc", "dl", "dc", "dh", "confidence")
HEADER = (
    *("record", "time", *JOB_COLUMNS, "boot_id", "part", "position_mm", "length_mm", "roll_m"),
    *("grade", "L", "a", "b", *HUNDREDTHS, *(f"{zone}_score" for zone in ZONES)),
    *Words._fields,
)
_LARGEST = 20_000  # Hundredths: no colour value comes near 200.
_GROUP = 10_000


def write_parts(path: Path, parts: Parts, roll_m: Array) -> None:
    write_csv(path, HEADER, [])
    texts = [[getattr(job, name) for name in JOB_COLUMNS] for job in parts.jobs.values()]
    jobs = _table(_cells(values) + "," for values in texts)
    wordings = _table(_cells(words) + LINE_END for words in parts.wordings)
    job_index = np.searchsorted(list(parts.jobs), parts.job)
    with path.open("ab") as file:
        for first in range(0, len(parts), CHUNK):
            rows = slice(first, first + CHUNK)
            columns = [
                *_whole(parts.id[rows]),
                *_times(parts.time_s[rows]),
                jobs.take(job_index[rows]),
                *_numbers(parts.figures[rows], roll_m[rows]),
                wordings.take(parts.wording[rows]),
            ]
            padded = np.hstack(
                [column.view(np.uint8).reshape(len(column), -1) for column in columns]
            )
            file.write(padded.tobytes().translate(None, b"\0"))


_cell = cache(cell)


def _cells(values: Iterable[object]) -> str:
    return ",".join(map(_cell, values))


def _table(texts: Iterable[str]) -> Array:
    """Texts padded to one width with zero bytes, which are taken out of the finished lines."""
    return np.array([text.encode() for text in texts], bytes)


def _numbers(figures: Array, roll_m: Array) -> Iterator[Array]:
    for name in ("boot_id", "part", "position_mm", "length_mm"):
        yield from _whole(figures[name])
    centimetres = np.rint(100 * roll_m)
    yield from _whole(centimetres // 100, end="")
    yield _decimals().take(np.nan_to_num(centimetres % 100, nan=-1).astype(np.intp))
    yield from _whole(figures["grade"])
    values = [figures["lab"], *(figures[name] for name in HUNDREDTHS), figures["zone_score"]]
    hundredths = np.clip(np.rint(100 * np.column_stack(values)), -_LARGEST, _LARGEST) + _LARGEST
    yield _hundredths().take(np.where(np.isnan(hundredths), -1, hundredths).astype(np.intp))


@cache
def _hundredths() -> Array:
    return _table([*(f"{value / 100:.2f}," for value in range(-_LARGEST, _LARGEST + 1)), ","])


@cache
def _decimals() -> Array:
    return _table([*(f".{value:02}," for value in range(100)), ","])


@cache
def _digit_groups() -> Array:
    """Four digits as they lead a number, then as they follow others, then none."""
    return _table([*map(str, range(_GROUP)), *(f"{value:04}" for value in range(_GROUP)), ""])


def _whole(values: Array, end: str = ",") -> Iterator[Array]:
    known = np.isfinite(values)
    number = np.rint(np.where(known, values, 0)).astype(np.int64)
    if number.min() < 0:
        yield np.where(number < 0, b"-", b"")
    number = np.abs(number)
    for place in reversed(range((len(str(number.max())) + 3) // 4)):
        leading = number // _GROUP**place
        index = np.where(leading < _GROUP, leading, leading % _GROUP + _GROUP)
        yield _digit_groups().take(np.where(leading > 0 if place else known, index, -1))
    if end:
        yield np.full(len(number), end.encode())


def _times(time_s: Array) -> Iterator[Array]:
    """ISO 8601, in this computer's time zone."""
    minute, second = np.divmod(time_s.astype(np.int64), 60)
    minutes, index = np.unique(minute, return_inverse=True)
    local = [time.localtime(60 * value) for value in minutes.tolist()]
    zones = [time.strftime("%z", moment) for moment in local]
    yield _table(time.strftime("%Y-%m-%dT%H:%M:", moment) for moment in local).take(index)
    yield _table(f"{value:02}" for value in range(60)).take(second)
    yield _table(f"{zone[:3]}:{zone[3:]}," for zone in zones).take(index)
