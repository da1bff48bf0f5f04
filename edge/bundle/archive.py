"""What is inside a bundle: a model folder's files, and a label that lists them."""

import hashlib
import os
import stat
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO, BinaryIO

from pydantic import AwareDatetime

from edge.bundle.signature import CHUNK_BYTES, check_size
from edge.core.documents import Document, Name, parse
from edge.core.durable import sync_tree
from edge.core.errors import InputError

LABEL = "bundle.json"
MAX_FILES = 1000
_MAX_LABEL_BYTES = 1 << 20


class Label(Document):
    product: Name
    created: AwareDatetime
    files: dict[str, str]  # SHA-256 by path


def open_bundle(path: Path) -> BinaryIO:
    if path.is_dir():
        raise InputError(
            f"{path} is a folder, which is unsigned; make a bundle with: shadeline export"
        )
    if not path.is_file():
        raise InputError(f"{path} does not exist; give the file that shadeline export wrote")
    check_size(path.stat().st_size, str(path))
    return path.open("rb")


def read_label(folder: Path) -> Label:
    return parse((folder / LABEL).read_bytes(), Label, str(folder / LABEL))


def peek_label(file: BinaryIO, name: str) -> Label:
    """The label of a bundle whose signature has been verified."""
    try:
        with zipfile.ZipFile(file) as archive, archive.open(LABEL) as member:
            return parse(member.read(_MAX_LABEL_BYTES), Label, name)
    except (KeyError, *_ZIP_ERRORS) as error:
        raise InputError(f"{name} has no readable {LABEL}; export it again") from error


def unpack(file: BinaryIO, name: str, folder: Path, *, synced: bool) -> Label:
    """Unpack a bundle whose signature has been verified. Nothing is written unless all is safe."""
    label = peek_label(file, name)
    with zipfile.ZipFile(file) as archive:
        _check_members(archive.infolist(), label, name)
        try:
            for member in archive.infolist():
                with archive.open(member) as source:
                    _write(source, folder / member.filename, synced)
        except (*_ZIP_ERRORS, FileExistsError, NotADirectoryError) as error:
            raise InputError(f"{name} cannot be unpacked ({error}); export it again") from error
    if synced:
        sync_tree(folder)
    return label


def file_sha256(path: Path) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while chunk := file.read(CHUNK_BYTES):
            digest.update(chunk)
    return digest.hexdigest()


def check_files(folder: Path) -> Label:
    """Refuse an unpacked bundle whose files are no longer the ones that were signed."""
    remedy = "flash the bundle again"
    try:
        label = read_label(folder)
        for name, sha256 in label.files.items():
            if file_sha256(folder / name) != sha256:
                raise InputError(f"{folder / name} has changed since it was signed; {remedy}")
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read; {remedy}") from error
    return label


# RuntimeError stands for an encrypted member or an unknown compression.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)


def _check_members(members: list[zipfile.ZipInfo], label: Label, name: str) -> None:
    if len(members) > MAX_FILES:
        raise InputError(f"{name} holds over {MAX_FILES} files; export a model folder alone")
    check_size(sum(member.file_size for member in members), f"{name}, unpacked,")
    for member in members:
        if not _stays_inside(member.filename) or stat.S_ISLNK(member.external_attr >> 16):
            raise InputError(
                f"{name} holds a path outside its folder ({member.filename!r}); "
                "do not use it, and export the model again"
            )
    if sorted(member.filename for member in members) != sorted([LABEL, *label.files]):
        raise InputError(f"{name} does not hold the files that it lists; export it again")


def _stays_inside(name: str) -> bool:
    path = PurePosixPath(name)
    # A backslash or a colon leaves the folder on Windows.
    return not (path.is_absolute() or ".." in path.parts or "\\" in name or ":" in name)


def _write(source: IO[bytes], path: Path, synced: bool) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("xb") as target:
        while chunk := source.read(CHUNK_BYTES):
            target.write(chunk)
        if synced:
            target.flush()
            os.fsync(target.fileno())
