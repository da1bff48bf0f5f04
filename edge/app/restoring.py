"""From a backup to a station. Nothing that it brings back lets more through than before."""

import os
import shutil
import tempfile
import time
import zipfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from edge.app import backup
from edge.app.backup import Backup
from edge.app.config import load_config, new_config, write_mode
from edge.app.readable import check_readable
from edge.core.documents import parse
from edge.core.durable import sync_folder, sync_tree, write_synced
from edge.core.errors import InputError, NewerFormatError
from edge.core.folder import StationFolder
from edge.core.locks import locked
from edge.products.state import read_state
from edge.records.reader import RecordReader
from edge.records.record import RESTORED, Gap, JobName
from edge.records.reserve import Reserve
from edge.station.liveness import holding
from edge.station.permit import read_stop


@dataclass(frozen=True)
class Restored:
    backup: Backup
    set_aside: Path | None  # What the station held, if it had anything of its own
    notes: list[str]


def restore_backup(file: Path, station: StationFolder, agrees: Callable[[str], bool]) -> Restored:
    root = station.root
    if not file.is_file():
        raise InputError(f"{file} is not a file; give the one that shadeline backup wrote")
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(zipfile.ZipFile(file))
            made = parse(archive.read(backup.MANIFEST), Backup, file, "use another copy")
            root.mkdir(parents=True, exist_ok=True)
            stack.enter_context(holding(station.devices_lock))
            stack.enter_context(locked(station.flash_lock))
            marks = station.config, station.trusted_keys, station.restoring
            earlier = [path for path in backup.entries(station) if path != file.absolute()]
            if earlier and not any(map(Path.exists, marks)):
                raise InputError(f"{root} holds other files; give a station, or an empty folder")
            is_new = _is_new(station, earlier)
            if not is_new and not agrees(f"{root} is in use. Replace it with {made}?"):
                raise InputError(f"{root} is in use, and is unchanged; answer y, or give --replace")
            for left in root.glob(f"{backup.WORKSPACE}*"):  # By a restore that was cut short
                shutil.rmtree(left, ignore_errors=True)
            backup.check_room(root, sum(made.files.values()))
            staged = StationFolder(Path(stack.enter_context(backup.workspace(root))))
            _unpack(archive, made, staged.root)
        except backup.DAMAGE as error:
            raise InputError(f"{file} is damaged or is no backup; use another copy") from error
        notes = _make_safe(staged, file, made) + _settle_keys(station, staged, is_new)
        sync_tree(staged.root)
        aside = _move_in(station, staged, earlier)
    if is_new and aside:
        shutil.rmtree(aside, ignore_errors=True)
    with suppress(InputError):
        if stop := read_stop(station):
            notes.append(f"the belt stands until shadeline resume: {stop}")
    return Restored(made, None if is_new else aside, notes)


def _is_new(station: StationFolder, held: list[Path]) -> bool:
    """As `init` or the installer left it, though it may have started and found nothing to do."""
    usual = station.config, station.trusted_keys, station.records, station.cache, station.state
    if station.restoring.exists() or {e.name for e in held} - {each.name for each in usual}:
        return False
    with suppress(InputError):
        config = load_config(station.config) if station.config.exists() else new_config()
        is_empty = not read_state(station).products and not backup.count_records(station)
        return is_empty and config == new_config(devices=config.devices)
    return False


def _unpack(archive: zipfile.ZipFile, made: Backup, folder: Path) -> None:
    for name, size_bytes in made.files.items():
        path = PurePosixPath(name)
        is_inside = not path.is_absolute() and ".." not in path.parts
        if not is_inside or archive.getinfo(name).file_size != size_bytes:
            raise zipfile.BadZipFile(name)
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        with archive.open(name) as source, (folder / path).open("wb") as file:
            shutil.copyfileobj(source, file, 1 << 20)
            file.flush()
            os.fsync(file.fileno())


def _make_safe(staged: StationFolder, file: Path, made: Backup) -> list[str]:
    notes = []
    try:
        check_readable(staged.root)
    except InputError as error:
        problem = str(error).replace(f"{staged.root}{os.sep}", "")
        if isinstance(error, NewerFormatError):
            raise InputError(f"{file}: {problem}") from error
        notes.append(f"this was wrong already when it was backed up: {problem}")
    with suppress(InputError):
        if (mode := load_config(staged.config).mode) != "inspect":
            write_mode(staged.config, "inspect")
            notes.append(f"it was in {mode}, and is now set to inspect")
    with suppress(InputError):
        _note_gap(staged, made)
    return notes


def _note_gap(staged: StationFolder, made: Backup) -> None:
    """The lot that was open may have run on. In the reserve, which leaves the database's format."""
    with RecordReader(staged.records) as reader:
        last = next(reader.records(newest=1), None)
    job, ordered = last.record.job if last else JobName(), read_state(staged).summary()
    if ordered["product"] and (job.product, job.lot) != (ordered["product"], ordered["lot"]):
        names = ordered["before"][0] if ordered["before"] else ordered
        job = replace(
            job,
            bundle=names["active"],
            product=names["product"],
            lot=names["lot"],
            roll=names["roll"],
        )
    gap = Gap(RESTORED, job=job, start_s=made.created.timestamp(), end_s=time.time())
    reserve = Reserve(staged.records)
    note = reserve.read()
    reserve.write(replace(note, running=False, gaps=(*note.gaps, gap)))


def _settle_keys(station: StationFolder, staged: StationFolder, is_new: bool) -> list[str]:
    """A station in use keeps just its own, since one of the backup's may have been withdrawn."""
    own, notes = {key.read_bytes() for key in station.trusted_keys.glob("*.pub")}, []
    station.trusted_keys.mkdir(exist_ok=True)
    for key in sorted(staged.trusted_keys.glob("*.pub")):
        if (data := key.read_bytes()) in own:
            continue
        if own and not is_new:
            notes.append(
                f"the backup's key {key.name} is left out, as this station does not trust it"
            )
        else:
            taken = (target := station.trusted_keys / key.name).exists()
            write_synced(target.with_stem(f"{key.stem}-restored") if taken else target, data)
            notes += [f"it also trusts the backup's key {key.name}"] if own else []
    sync_folder(station.trusted_keys)
    shutil.rmtree(staged.trusted_keys, ignore_errors=True)
    return notes


def _move_in(station: StationFolder, staged: StationFolder, earlier: list[Path]) -> Path | None:
    """station.toml leaves first and comes last, so that no station starts from half of each."""
    root, last, aside = station.root, station.config.name, None
    write_synced(station.restoring, b"")
    sync_folder(root)
    # A gate that stuck is still this station's gate.
    if leaving := [
        e for e in earlier if e.name not in (station.trusted_keys.name, station.stop.name)
    ]:
        aside = Path(tempfile.mkdtemp(prefix=backup.SET_ASIDE + time.strftime("%Y%m%d-"), dir=root))
        aside.chmod(root.stat().st_mode)
        for path in sorted(leaving, key=lambda path: path.name != last):
            path.rename(aside / path.name)
    for path in (station.status, station.origin):
        path.unlink(missing_ok=True)
    for path in sorted(backup.entries(staged), key=lambda path: path.name == last):
        sync_folder(root)
        path.replace(root / path.name)
    station.restoring.unlink()
    sync_folder(root)
    return aside
