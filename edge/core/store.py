"""The folder format of models and calibrations: a JSON manifest, arrays and files. No pickle."""

import io
import shutil
import zipfile
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

import numpy as np

from edge.core.arrays import Array, Arrays
from edge.core.documents import D, Document, parse
from edge.core.durable import scratch_beside, sync_folder, sync_tree, write_synced
from edge.core.errors import InputError

MANIFEST = "manifest.json"
ARRAYS = "arrays.npz"
STANDARD_PICTURE = "standard.jpg"
WRITTEN = ".written"  # The names that `save` wrote; any other file in the folder is the user's.


class Manifest(Document):
    """What a folder holds. Each kind subclasses this with its own fields and a literal `kind`."""

    kind: str


class Header(Manifest, extra="allow"):
    """The manifest of any kind."""

    format_version: int = 2


M = TypeVar("M", bound=Manifest)


def pack_arrays(arrays: Mapping[str, Array]) -> bytes:
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)  # type: ignore[arg-type]
    return buffer.getvalue()


def contents(manifest: Manifest, arrays: Mapping[str, Array]) -> dict[str, bytes]:
    return {MANIFEST: manifest.model_dump_json(indent=2).encode(), ARRAYS: pack_arrays(arrays)}


def check_replaceable(folder: Path, kind: str) -> None:
    """Refuse an output path that holds anything but an earlier folder of the same kind."""
    if (file := next((each for each in folder.parents if each.is_file()), None)) is not None:
        raise InputError(f"{file} is a file, so nothing can go inside it; choose another output")
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / MANIFEST).is_file() or read_kind(folder) != kind:
        raise InputError(f"{folder} exists and is not a {kind} folder; choose another output name")


def save(
    folder: Path,
    manifest: Manifest,
    arrays: Mapping[str, Array],
    files: Mapping[str, bytes] | None = None,
) -> None:
    """Write the folder whole. An earlier one of the same kind stays until the new one is synced."""
    check_replaceable(folder, manifest.kind)
    folder = folder.resolve()
    fresh, old = scratch_beside(folder), scratch_beside(folder)
    own = {**contents(manifest, arrays), **(files or {})}
    try:
        for name, data in {**_users_files(folder), **own, WRITTEN: "\n".join(own).encode()}.items():
            (fresh / name).parent.mkdir(parents=True, exist_ok=True)
            write_synced(fresh / name, data)
        sync_tree(fresh)
        if folder.exists():
            folder.rename(old)
        fresh.rename(folder)
    finally:
        shutil.rmtree(fresh, ignore_errors=True)
    sync_folder(folder.parent)
    shutil.rmtree(old, ignore_errors=True)


def _users_files(folder: Path) -> dict[str, bytes]:
    listing = folder / WRITTEN
    written = listing.read_text(encoding="utf-8").splitlines() if listing.exists() else []
    found = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*")}
    return {
        n: path.read_bytes() for n, path in found.items() if n not in written and path.is_file()
    }


def read_kind(folder: Path) -> str:
    return read_document(folder, Header).kind


def read_manifest(folder: Path, shape: type[M]) -> M:
    kind, wanted = read_kind(folder), shape.model_fields["kind"].default
    if kind != wanted:
        raise InputError(f"{folder} is a {kind} folder; give a {wanted} one")
    return read_document(folder, shape)


def read_arrays(folder: Path, name: str = ARRAYS) -> Arrays:
    try:
        with np.load(folder / name, allow_pickle=False) as archive:
            return dict(archive)
    except (OSError, ValueError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"{folder / name} is missing or damaged; copy or make it again") from error


def read_document(folder: Path, shape: type[D], name: str = MANIFEST) -> D:
    try:
        data = (folder / name).read_bytes()
    except OSError as error:
        raise InputError(
            f"{folder} has no {name}; give the folder that train or calibrate wrote"
        ) from error
    return parse(data, shape, folder / name, "copy or make it again")
