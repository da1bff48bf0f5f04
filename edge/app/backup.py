"""A station in one file, and back. The file is a zip, whose checksums show any damage."""

import os
import shutil
import sqlite3
import tempfile
import time
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from datetime import datetime
from importlib.metadata import version
from pathlib import Path, PurePosixPath
from typing import Any, Literal

from pydantic import AwareDatetime

from edge.app.config import load_config, new_config
from edge.app.readable import check_readable
from edge.core.documents import Document, parse
from edge.core.durable import scratch_beside, sync_folder, sync_tree
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.locks import locked
from edge.products.state import read_state
from edge.records import schema
from edge.records.reader import EVERYTHING, RecordReader
from edge.records.reserve import FILE_NAME as RESERVE
from edge.station.liveness import holding

MANIFEST = "shadeline-backup.json"
SET_ASIDE = "replaced-"
SUFFIX, _WORKSPACE = ".backup", ".backup-"
SPARE_BYTES = 200 << 20  # A backup must not fill the disk under a running line.
_DAMAGE = zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, RuntimeError


class Backup(Document):
    kind: Literal["backup"] = "backup"
    created: AwareDatetime
    shadeline: str
    name: str
    products: int
    records: int
    files: dict[str, int]  # Each one's size

    def summary(self) -> dict[str, Any]:
        return self.model_dump(mode="json", include={"created", "name", "products", "records"})

    def __str__(self) -> str:
        return f"station {self.name}, with {self.products} products and {self.records:,} records"


def write_backup(station: StationFolder, output: Path) -> Backup:
    check_output(output)
    name, scratch = load_config(station.config).name, scratch_beside(output)
    output.parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        stack.callback(scratch.unlink, missing_ok=True)
        stack.enter_context(locked(station.flash_lock))  # No bundle comes or goes meanwhile.
        copy = StationFolder(Path(stack.enter_context(_workspace(output.parent))))
        files = {path: path for path in _own_files(station) if path != output.absolute()}
        database = station.records / schema.FILE_NAME
        _check_room(output.parent, _size(files) + 2 * _size([database]))
        files |= _snapshot(station, copy)
        scratch.touch(0o600)  # It may hold the PIN's hash and a broker's password.
        with _new_zip(scratch) as archive:
            for path, source in files.items():
                archive.write(source, path.relative_to(station.root.absolute()).as_posix())
            made = Backup(
                created=datetime.now().astimezone(),
                shadeline=version("shadeline"),
                name=name,
                products=len(read_state(copy).products),
                records=_count_records(copy),
                files={each.filename: each.file_size for each in archive.infolist()},
            )
            archive.writestr(MANIFEST, made.model_dump_json(indent=1))
        with scratch.open("rb+") as file:
            os.fsync(file.fileno())
        scratch.replace(output)
    sync_folder(output.parent)
    return made


def restore_backup(
    file: Path, station: StationFolder, agrees: Callable[[str], bool]
) -> tuple[Backup, Path | None]:
    """Returns also where the station's earlier contents were put, if it had any of its own."""
    root = station.root
    if not file.is_file():
        raise InputError(f"{file} is not a file; give the one that shadeline backup wrote")
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(zipfile.ZipFile(file))
            made = parse(archive.read(MANIFEST), Backup, file, "use another copy")
            root.mkdir(parents=True, exist_ok=True)
            stack.enter_context(holding(station.devices_lock))
            stack.enter_context(locked(station.flash_lock))
            earlier = [path for path in _entries(station) if path != file.absolute()]
            if earlier and not station.config.exists() and not station.trusted_keys.is_dir():
                raise InputError(f"{root} holds other files; give a station, or an empty folder")
            is_new = _is_new(station)
            if not is_new and not agrees(f"{root} is in use. Replace it with {made}?"):
                raise InputError(f"{root} is in use, and is unchanged; answer y, or give --replace")
            for left in root.glob(f"{_WORKSPACE}*"):  # By a restore that was cut short
                shutil.rmtree(left, ignore_errors=True)
            _check_room(root, sum(made.files.values()))
            staged = Path(stack.enter_context(_workspace(root)))
            _unpack(archive, made, staged)
        except (*_DAMAGE, UnicodeDecodeError) as error:
            raise InputError(f"{file} is damaged or is no backup; use another copy") from error
        try:
            check_readable(staged)
        except InputError as error:
            raise InputError(str(error).replace(f"{staged}{os.sep}", f"{file}: ")) from error
        aside = _move_in(station, StationFolder(staged), earlier)
    if is_new and aside:
        shutil.rmtree(aside, ignore_errors=True)
    return made, None if is_new else aside


def _workspace(folder: Path) -> "tempfile.TemporaryDirectory[str]":
    return tempfile.TemporaryDirectory(prefix=_WORKSPACE, dir=folder)


def _entries(station: StationFolder) -> list[Path]:
    """Not what belongs to this machine's processes, nor what an earlier restore set aside."""
    found = station.root.absolute().iterdir()
    own = (path for path in found if not path.name.startswith((".", SET_ASIDE, "lost+found")))
    return sorted(path for path in own if path.name != station.live.name)


def _own_files(station: StationFolder) -> Iterator[Path]:
    for entry in _entries(station):
        if entry.name in (station.shots.name, station.state.name) or entry.suffix == SUFFIX:
            continue
        for path in sorted(entry.rglob("*")) if entry.is_dir() else [entry]:
            passing = path.name.startswith(schema.FILE_NAME) or path.name == RESERVE
            inside = path.relative_to(entry.parent).parts
            unfinished = ".incoming" in inside or any(part.endswith(".tmp") for part in inside)
            if path.is_file() and not passing and not unfinished:
                yield path


def _snapshot(station: StationFolder, copy: StationFolder) -> dict[Path, Path]:
    """The files that a running station changes, each as it is at one moment."""
    copy.records.mkdir()
    names = station.state.name, f"{station.records.name}/{RESERVE}"
    for name in names:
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


def _count_records(station: StationFolder) -> int:
    if not (station.records / schema.FILE_NAME).exists():
        return 0
    with RecordReader(station.records) as reader:
        return int(reader.select("count(*)", EVERYTHING).fetchone()[0])


def check_output(path: Path) -> None:
    if not path.exists():
        return
    with suppress(*_DAMAGE, OSError, ValueError), zipfile.ZipFile(path) as archive:
        if MANIFEST in archive.namelist():
            return
    raise InputError(f"{path} exists and is no backup; name a file, as line-1{SUFFIX}")


def _new_zip(path: Path) -> zipfile.ZipFile:
    """A station with no clock battery dates its files 1970, which a zip cannot."""
    return zipfile.ZipFile(
        path, "w", zipfile.ZIP_DEFLATED, compresslevel=1, strict_timestamps=False
    )


def _is_new(station: StationFolder) -> bool:
    """As `init` or the installer left it, though it may have started and found nothing to do."""
    usual = {station.config, station.trusted_keys, station.records, station.cache, station.state}
    if any(path.name not in {each.name for each in usual} for path in _entries(station)):
        return False
    with suppress(InputError):
        config = load_config(station.config) if station.config.exists() else new_config()
        is_empty = not read_state(station).products and not _count_records(station)
        return is_empty and config == new_config(devices=config.devices)
    return False


def _size(paths: Iterable[Path]) -> int:
    return sum(path.stat().st_size for path in paths if path.exists())


def _check_room(folder: Path, size_bytes: int) -> None:
    if shutil.disk_usage(folder).free < size_bytes + SPARE_BYTES:
        raise InputError(
            f"this needs {(size_bytes + SPARE_BYTES) / 1e6:.0f} MB free in {folder}; make room"
        )


def _unpack(archive: zipfile.ZipFile, made: Backup, folder: Path) -> None:
    for name, size_bytes in made.files.items():
        path = PurePosixPath(name)
        if (
            path.is_absolute()
            or ".." in path.parts
            or archive.getinfo(name).file_size != size_bytes
        ):
            raise zipfile.BadZipFile(name)
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        with archive.open(name) as source, (folder / path).open("wb") as file:
            shutil.copyfileobj(source, file, 1 << 20)
            file.flush()
            os.fsync(file.fileno())
    sync_tree(folder)


def _move_in(station: StationFolder, staged: StationFolder, earlier: list[Path]) -> Path | None:
    """station.toml leaves first and comes last, so that no station starts from half of each."""
    for key in station.trusted_keys.glob("*.pub"):  # Whoever installed it can still flash.
        staged.trusted_keys.mkdir(exist_ok=True)
        shutil.copyfile(key, staged.trusted_keys / key.name)
    root, last, aside = station.root, station.config.name, None
    if earlier:
        aside = Path(tempfile.mkdtemp(prefix=SET_ASIDE + time.strftime("%Y%m%d-"), dir=root))
        aside.chmod(root.stat().st_mode)
        for path in sorted(earlier, key=lambda path: path.name != last):
            path.rename(aside / path.name)
    for path in (station.status, station.origin):
        path.unlink(missing_ok=True)
    for path in sorted(_entries(staged), key=lambda path: path.name == last):
        sync_folder(root)
        path.rename(root / path.name)
    sync_folder(root)
    return aside
