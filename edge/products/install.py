"""Install a bundle on a station: receive, verify, unpack, test, and only then switch."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from edge.bundle import archive, signature
from edge.bundle.trust import trusted_keys
from edge.checks.specification import Specification, read_first_specification
from edge.core.durable import sync_folder
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.locks import locked
from edge.core.settings import RunnerName
from edge.products import rules
from edge.products.changes import by_user, check_rejects_known, unrouted_classes
from edge.products.loading import check_alone, load_for_station
from edge.products.rules import Way
from edge.products.state import (
    Installed,
    StationState,
    read_state,
    update_state,
)

RESERVE_BYTES = 64 << 20  # A flash must leave room for the records.


@dataclass(frozen=True)
class Flashed:
    bundle_id: str
    state: StationState
    notes: list[str]  # Where the product's specification is not what its trainer may expect


def install(
    station: StationFolder, bundle: Path, runner: RunnerName = "auto", way: Way = "flash"
) -> StationState:
    with archive.open_bundle(bundle) as source:
        return install_stream(station, source, str(bundle), runner, way).state


def install_stream(
    station: StationFolder,
    source: BinaryIO,
    name: str,
    runner: RunnerName,
    way: Way,
    signer: bytes | None = None,
    one_of_many: bool = False,
) -> Flashed:
    """A refusal leaves the state as it was. `signer` is the key of a bundle that was made here."""
    trusted = {signer} if signer else trusted_keys(station)
    with _workspace(station) as work:
        # Checked on a copy: a stick could give other bytes when it is read a second time.
        with (work / "received").open("w+b") as copy:
            _receive(source, copy, name, work)
            bundle_id = signature.verify(copy, name, trusted).bundle_id
            seen, label = read_state(station), archive.peek_label(copy, name)
            newest = (product.versions[-1] for product in seen.products.values())
            if way == "stick" or (one_of_many and bundle_id not in newest):
                rules.check_forwards(seen, bundle_id, label.product, label.created, name)
            staged = work / "unpacked"
            archive.unpack(copy, name, staged, synced=True)
        tested_here = rules.switches(seen, label.product, way)
        _test(station, staged, bundle_id, name, runner, tested_here)
        check_rejects_known(seen, label.product, staged)
        first = read_first_specification(staged)
        _move_in(station, staged, bundle_id, label)
        entry = Installed(product=label.product, created=label.created)
        cause = "from a USB stick" if way == "stick" else by_user("flashed")

        def rule(now: StationState) -> StationState:
            switches = tested_here and rules.switches(now, label.product, way)
            now = rules.installed(now, bundle_id, entry, first, cause)
            return rules.activated(now, bundle_id, cause) if switches else now

        state = update_state(station, rule)
    return Flashed(bundle_id, state, _notes(station, state, label.product, first.typed))


def _notes(
    station: StationFolder, state: StationState, name: str, typed: Specification
) -> list[str]:
    product, remedy = state.products[name], "shadeline product set"
    everyone = {name: product.specification}
    everyone |= {f"{name} for {customer}": own for customer, own in product.customers.items()}
    notes = [
        f"{who} keeps {term}: {kept}, not training's {value}; change it with {remedy}"
        for who, own in everyone.items()
        for term, value in typed.terms().items()
        if (kept := own.terms().get(term)) != value
    ]
    if unrouted := ", ".join(unrouted_classes(station, product)):
        notes.append(
            f"{name} holds tiles of {unrouted} for review; give them a route with {remedy}"
        )
    return notes


@contextmanager
def _workspace(station: StationFolder) -> Iterator[Path]:
    """One flash at a time, so whatever is found here was left by one that was killed."""
    work = station.bundles / ".incoming"
    with locked(station.flash_lock):
        shutil.rmtree(work, ignore_errors=True)
        with locked(station.state_lock):
            for scratch in station.root.glob(f".{station.state.name}.*.tmp"):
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
    station: StationFolder, staged: Path, bundle_id: str, name: str, runner: RunnerName, here: bool
) -> None:
    """`here`: with this station's calibration."""
    try:
        if here:
            load_for_station(station, bundle_id, runner, staged).inspector.close()
        else:
            check_alone(station, staged, runner)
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
