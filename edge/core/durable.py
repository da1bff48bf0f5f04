"""Writes that survive a power cut: a reader sees the old contents or the new, never a mix."""

import hashlib
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


def sync_folder(folder: Path) -> None:
    if os.name == "nt":  # Windows cannot open a folder, and journals renames itself.
        return
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_tree(root: Path) -> None:
    """Sync every folder that holds something, from `root` down."""
    for folder in {path.parent for path in root.rglob("*")}:
        sync_folder(folder)


def write_synced(path: Path, data: bytes) -> None:
    with path.open("wb") as file:
        file.write(data)
        file.flush()
        os.fsync(file.fileno())


def scratch_beside(path: Path) -> Path:
    """An unused hidden name on the same file system, so that a rename to `path` is atomic."""
    return path.with_name(f".{path.name}.{secrets.token_hex(4)}.tmp")


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[BinaryIO]:
    """A new file, which takes the place of `path` once the block has ended well."""
    scratch = scratch_beside(path)
    try:
        scratch.touch(mode)
        with scratch.open("w+b") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)
    sync_folder(path.parent)


def replace_file(path: Path, data: bytes) -> None:
    with replacing(path) as file:
        file.write(data)


def write_checked(path: Path, data: bytes) -> None:
    """For compiled code, which nothing else would find damaged."""
    path.parent.mkdir(parents=True, exist_ok=True)
    replace_file(path, hashlib.sha256(data).digest() + data)


def read_checked(path: Path) -> bytes | None:
    """None if it is absent or damaged."""
    try:
        stored = path.read_bytes()
    except FileNotFoundError:
        return None
    checksum, data = stored[:32], stored[32:]
    return data if hashlib.sha256(data).digest() == checksum else None


def file_stamp(path: Path) -> tuple[int, int, int] | None:
    """Another whenever the file is written or replaced."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
