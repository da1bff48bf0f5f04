"""Save samples from the line in the forms that training reads."""

import itertools
import re
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from edge.calibration.model import CAPTURED_WITH, Calibration, station_calibration
from edge.commissioning.standard import shade_product
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.files.csv_writer import ENCODING, LINE_END, cell, write_csv
from edge.files.images import write_image, write_sample
from edge.imaging.frames import Exposure
from edge.products.state import read_state
from edge.records.reader import Selection, Stored
from edge.reports.replay import kept_measurements
from edge.station.liveness import read_status

GRADED_COLUMNS = ("sample", "lot", "L", "a", "b", "grade")
_NOT_IN_NAMES = re.compile(r"[/\\\x00-\x1f]")

Parts = Iterable[dict[str, Exposure]]


@dataclass(frozen=True)
class Pulled:
    path: Path
    stored: Stored


def save_samples(
    station: StationFolder, parts: Parts, folder: Path, label: str | None, grade: int | None
) -> Iterator[Path]:
    """As tiles of the class `label`, unless they have a grade or the job is a shade's."""
    if label is not None:
        _check_label(label)
    _keep_calibration(station, folder)
    if label is None or grade is not None or shade_product(station):
        lot = read_status(station).lot or read_state(station).summary()["lot"]
        return _save_swatches(parts, folder / (label or ""), folder, lot, grade)
    return _save_tiles(parts, folder / label)


def _check_label(label: str) -> None:
    if not label.strip() or label.startswith(".") or _NOT_IN_NAMES.search(label):
        raise InputError(
            f"the label '{label}' cannot name a folder; leave out slashes and a leading dot"
        )


def _keep_calibration(station: StationFolder, folder: Path) -> None:
    """Raw frames mean nothing without the calibration that they were taken under."""
    current, kept = station_calibration(station), folder / CAPTURED_WITH
    if current is None:
        return
    if not kept.exists():
        current.save(kept)
    elif Calibration.open(kept).id != current.id:
        raise InputError(f"{folder} holds samples from another calibration; choose a new folder")


def _save_tiles(parts: Parts, folder: Path) -> Iterator[Path]:
    """Into a class's folder. Stone is seen under one lamp."""
    for stem, frames in zip(_stems(folder), parts, strict=False):
        yield write_sample(stem, next(iter(frames.values())))


def _save_swatches(
    parts: Parts, folder: Path, table_folder: Path, lot: str, grade: int | None
) -> Iterator[Path]:
    """With a row each in a table for `train fabric --graded`, where the readings are filled in."""
    table = _graded_table(table_folder)
    for stem, frames in zip(_stems(folder), parts, strict=False):
        path = write_sample(stem, frames if len(frames) > 1 else next(iter(frames.values())))
        row = path.relative_to(table_folder).as_posix(), lot, None, None, None, grade
        if not table.exists():
            write_csv(table, GRADED_COLUMNS, [])
        with table.open("a", encoding="utf-8", newline="") as file:
            file.write(",".join(map(cell, row)) + LINE_END)
        yield path


def _graded_table(folder: Path) -> Path:
    """A table that a spreadsheet has saved in its own way is left alone."""
    header = (",".join(GRADED_COLUMNS) + LINE_END).encode(ENCODING)
    for number in itertools.count(1):
        path = folder / ("graded.csv" if number == 1 else f"graded-{number}.csv")
        data = path.read_bytes() if path.exists() else header
        if data.startswith(header) and data.endswith(b"\n"):
            break
    return path


def _stems(folder: Path) -> Iterator[Path]:
    """Names that sort by time, and never one that is taken."""
    stamp = time.strftime("%Y%m%d-%H%M%S")
    for number in itertools.count(1):
        stem = folder / f"{stamp}-{number:04}"
        if not stem.exists() and not stem.with_suffix(".png").exists():
            yield stem


def pull_reviews(
    station: StationFolder, selection: Selection, folder: Path, count: int
) -> Iterator[Pulled]:
    """The latest `review` or ruled parts, drawn anew so that nothing is lost to JPEG."""
    wanted = selection if selection.ruled else replace(selection, outcomes=("review",))
    for stored, inspector, measurement in kept_measurements(station, wanted, newest=count):
        stamp = time.strftime("%Y%m%d-%H%M%S", time.localtime(stored.time_s))
        name = f"{stamp}-record-{stored.id}.png"
        path = folder / name
        if selection.ruled:
            path = folder / _ruled_as(stored) / name
            for earlier in folder.glob(f"*/{name}"):  # It was ruled otherwise at the last pull.
                earlier.unlink()
        write_image(path, inspector.picture(measurement))
        yield Pulled(path, stored)


def _ruled_as(stored: Stored) -> str:
    """A tile's class. Other folders are hidden, so that training takes none for a class."""
    confirmed = stored.record.verdict.label if stored.ruling == "released" else None
    label = stored.ruled_label or confirmed
    if label and stored.ruling != "scrapped":
        return label
    return ("." if stored.record.job.has_check("class") else "") + str(stored.ruling)
