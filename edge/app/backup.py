"""A station in one file: a zip, whose checksums show any damage."""

import os
import platform
import shutil
import sqlite3
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal

from pydantic import AwareDatetime

from edge.app.config import read_document
from edge.app.readable import check_readable
from edge.core.documents import Document
from edge.core.durable import scratch_beside, sync_folder
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.locks import locked
from edge.products.state import read_state
from edge.records import schema
from edge.records.reader import EVERYTHING, RecordReader
from edge.records.reserve import FILE_NAME as RESERVE

MANIFEST = "shadeline-backup.json"
SUFFIX, PREVIOUS = ".backup", ".previous"
SET_ASIDE, WORKSPACE = "replaced-", ".backup-"  # How these folders' names begin
SPARE_BYTES = 200 << 20  # A backup must not fill the disk under a running line.
DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, KeyError, RuntimeError, UnicodeDecodeError


class Backup(Document):
    kind: Literal["backup"] = "backup"
    created: AwareDatetime
    shadeline: str
    name: str
    host: str
    products: int
    records: int
    files: dict[str, int]  # Each one's size

    def summary(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude={"format_version", "kind", "files"})

    def __str__(self) -> str:
        when = f"{self.created.astimezone():%Y-%m-%d %H:%M}"
        held = f"products: {self.products}, records: {self.records:,}"
        return f"station {self.name} on {self.host}, as of {when} ({held})"


def write_backup(station: StationFolder, output: Path) -> tuple[Backup, str | None]:
    """Returns also what is wrong with the station: one that is failing needs its backup most."""
    check_output(output)
    output.parent.mkdir(parents=True, exist_ok=True)
    scratch, problem = scratch_beside(output), None
    with ExitStack() as stack:
        stack.callback(scratch.unlink, missing_ok=True)
        stack.enter_context(locked(station.flash_lock))  # No bundle comes or goes meanwhile.
        try:
            check_readable(station.root)
        except InputError as error:
            problem = str(error)
        copy = StationFolder(Path(stack.enter_context(workspace(output.parent))))
        files = {path: path for path in _own_files(station) if path != output.absolute()}
        check_room(output.parent, _size(files) + 2 * _size([station.records / schema.FILE_NAME]))
        files |= _snapshot(station, copy)
        scratch.touch(0o600)  # It may hold the PIN's hash and a broker's password.
        # A station with no clock battery dates its files 1970, which a zip cannot.
        with zipfile.ZipFile(scratch, "w", strict_timestamps=False) as archive:
            for path, source in files.items():
                name = path.relative_to(station.root.absolute()).as_posix()
                archive.write(source, name, zipfile.ZIP_DEFLATED, compresslevel=1)
            made = _described(station, copy, {e.filename: e.file_size for e in archive.infolist()})
            archive.writestr(MANIFEST, made.model_dump_json(indent=1))
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        keep_previous(output)
        scratch.replace(output)
    sync_folder(output.parent)
    return made, problem


def check_output(path: Path) -> None:
    if not path.exists():
        return
    with suppress(*DAMAGE, OSError, ValueError), zipfile.ZipFile(path) as archive:
        if MANIFEST in archive.namelist():
            return
    raise InputError(f"{path} exists and is no backup; name a file, as line-1{SUFFIX}")


def keep_previous(path: Path) -> None:
    """It may be another station's, or the last from before something went wrong."""
    check_output(path)
    if path.exists():
        path.replace(path.with_name(path.name + PREVIOUS))


def workspace(folder: Path) -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix=WORKSPACE, dir=folder)


def entries(station: StationFolder) -> list[Path]:
    """Not what belongs to this machine's processes, nor backups, nor what a restore set aside."""
    others = (".", SET_ASIDE, "lost+found")
    own = (path for path in station.root.absolute().iterdir() if not path.name.startswith(others))
    return sorted(p for p in own if p.name != station.live.name and SUFFIX not in p.suffixes)


def count_records(station: StationFolder) -> int:
    if not (station.records / schema.FILE_NAME).exists():
        return 0
    with RecordReader(station.records) as reader:
        return int(reader.select("count(*)", EVERYTHING).fetchone()[0])


def check_room(folder: Path, size_bytes: int) -> None:
    if shutil.disk_usage(folder).free < (needed := size_bytes + SPARE_BYTES):
        raise InputError(f"this needs {needed / 1e6:.0f} MB free in {folder}; make room")


def _described(station: StationFolder, copy: StationFolder, files: dict[str, int]) -> Backup:
    name, products = "?", 0
    with suppress(InputError):
        products = len(read_state(station).products)
        name = str(read_document(station.config).get("name", "shadeline"))
    return Backup(
        created=datetime.now().astimezone(),
        shadeline=version("shadeline"),
        name=name,
        host=platform.node(),
        products=products,
        records=count_records(copy),
        files=files,
    )


def _own_files(station: StationFolder) -> Iterator[Path]:
    for entry in entries(station):
        if entry.name in (station.shots.name, station.state.name):
            continue
        for path in sorted(entry.rglob("*")) if entry.is_dir() else [entry]:
            changes = path.name.startswith(schema.FILE_NAME) or path.name == RESERVE
            inside = path.relative_to(entry.parent).parts
            unfinished = ".incoming" in inside or any(part.endswith(".tmp") for part in inside)
            if path.is_file() and not changes and not unfinished:
                yield path


def _snapshot(station: StationFolder, copy: StationFolder) -> dict[Path, Path]:
    """The files that a running station changes, each as it is at one moment."""
    copy.records.mkdir()
    for name in (station.state.name, f"{station.records.name}/{RESERVE}"):
        with suppress(FileNotFoundError):
            shutil.copyfile(station.root / name, copy.root / name)
    if (station.records / schema.FILE_NAME).exists():
        with (
            RecordReader(station.records) as reader,
            closing(sqlite3.connect(copy.records / schema.FILE_NAME)) as target,
        ):
            reader.copy_to(target)
    copies = (path for path in copy.root.rglob("*") if path.is_file())
    return {station.root.absolute() / path.relative_to(copy.root): path for path in copies}


def _size(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths if path.exists())
