"""Install a bundle on a station: receive, verify, unpack, test, and only then switch."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Literal

from edge.bundle import archive, signature
from edge.bundle.trust import trusted_keys
from edge.checks.check import RunnerName
from edge.core import store
from edge.core.durable import sync_folder
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.locks import locked
from edge.products.loading import check_alone, load_for_station
from edge.products.state import (
    Installed,
    JobState,
    read_state,
    state_lock,
    state_path,
    update_state,
)

# flash: switch to it. stick: the same, but only forwards. hold: keep it for a later `job`.
Mode = Literal["flash", "stick", "hold"]
RESERVE_BYTES = 64 << 20  # A flash must leave room for the records.


def install(
    station: StationFolder, bundle: Path, runner: RunnerName = "auto", mode: Mode = "flash"
) -> JobState:
    with archive.open_bundle(bundle) as source:
        return install_stream(station, source, str(bundle), runner, mode)[1]


def install_stream(
    station: StationFolder, source: BinaryIO, name: str, runner: RunnerName, mode: Mode
) -> tuple[str, JobState]:
    """Returns the bundle's id and the new state. A refusal leaves the state as it was."""
    trusted = trusted_keys(station)
    with _workspace(station) as work:
        # Checked on a copy: a stick could give other bytes when it is read a second time.
        with (work / "received").open("w+b") as copy:
            _receive(source, copy, name, work)
            bundle_id = signature.verify(copy, name, trusted).bundle_id
            state = read_state(station)
            if mode == "stick":
                check_forwards(state, bundle_id, archive.peek_label(copy, name), name)
            staged = work / "unpacked"
            label = archive.unpack(copy, name, staged, synced=True)
        _test(station, staged, bundle_id, name, runner, mode)
        _move_in(station, staged, bundle_id, label)
        return bundle_id, update_state(station, lambda now: _with(now, bundle_id, label, mode))


def check_forwards(state: JobState, bundle_id: str, label: archive.Label, name: str) -> None:
    """A stick may have been forgotten in a socket or a drawer, so it never goes back."""
    remedy = "only shadeline flash installs it"
    known = state.bundles.get(bundle_id)
    if known is not None:
        why = "was rolled back" if known.rolled_back else "is installed already"
        raise InputError(f"{name} {why}; {remedy}")
    for other_id, other in state.bundles.items():
        rival = other_id == state.active or other.product == label.product
        if rival and label.created <= other.created:
            raise InputError(f"{name} is older than bundle {other_id} on this station; {remedy}")


@contextmanager
def _workspace(station: StationFolder) -> Iterator[Path]:
    """One flash at a time, so whatever is found here was left by one that was killed."""
    work = station.bundles / ".incoming"
    with locked(station.root / ".flash.lock"):
        shutil.rmtree(work, ignore_errors=True)
        with state_lock(station):
            for scratch in station.root.glob(f".{state_path(station).name}.*.tmp"):
                scratch.unlink()
        work.mkdir(parents=True)
        try:
            yield work
        finally:
            shutil.rmtree(work, ignore_errors=True)


def _receive(source: BinaryIO, copy: BinaryIO, name: str, work: Path) -> None:
    room_bytes = (shutil.disk_usage(work).free - RESERVE_BYTES) // 2  # Packed, then unpacked
    while chunk := source.read(signature.CHUNK_BYTES):
        size_bytes = copy.tell() + len(chunk)
        signature.check_size(size_bytes, name)
        if size_bytes > room_bytes:
            raise InputError(f"the station's disk is too full for {name}; free some space")
        copy.write(chunk)


def _test(
    station: StationFolder, staged: Path, bundle_id: str, name: str, runner: RunnerName, mode: Mode
) -> None:
    try:
        store.read_kind(staged)
        if mode == "hold":
            check_alone(station, staged, runner)
        else:
            load_for_station(station, bundle_id, runner, staged).inspector.close()
    except Exception as error:  # A model that cannot even load is refused like any other.
        reason = str(error).replace(f"{staged}{os.sep}", "").replace(str(staged), "its model")
        raise InputError(f"{name} was refused: {reason}") from error


def _move_in(station: StationFolder, staged: Path, bundle_id: str, label: archive.Label) -> None:
    target = station.bundles / bundle_id
    if not _is_whole(target, label):
        if target.exists():
            target.rename(staged.with_name("damaged"))
        staged.rename(target)
    # Also when it was there already: the flash that put it there may have died before syncing.
    sync_folder(station.bundles)
    sync_folder(station.root)


def _is_whole(folder: Path, label: archive.Label) -> bool:
    with suppress(InputError):
        return archive.check_files(folder) == label
    return False


def _with(state: JobState, bundle_id: str, label: archive.Label, mode: Mode) -> JobState:
    if bundle_id == state.active:
        return state.holding(bundle_id)
    earlier = state.products.get(label.product)
    if label.product == state.product or earlier in (None, bundle_id):
        earlier = state.active
    entry = Installed(product=label.product, created=label.created, replaces=earlier)
    state = state.but(bundles={**state.bundles, bundle_id: entry}).holding(bundle_id)
    return state if mode == "hold" else state.activating(bundle_id, mode)
