"""Turns between processes. The kernel frees a lock when its holder dies, so none is left stale."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path, wait: bool = True, shared: bool = False) -> Iterator[None]:
    """Unless it may `wait`, raises BlockingIOError while another process holds the lock."""
    import fcntl  # Stations run Linux; a Windows laptop imports this module but never locks.

    # Read-only is enough to lock, and lets the technician share a file that the service made.
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o664)
    try:
        kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(descriptor, kind if wait else kind | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def is_locked(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with locked(path, wait=False, shared=True):
            return False
    except BlockingIOError:
        return True
