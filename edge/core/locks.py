"""Turns between the processes that change a station."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Wait for the lock. The kernel frees it when its holder dies, so it is never left stale."""
    import fcntl  # Stations run Linux; a Windows laptop imports this module but never locks.

    # Read-only is enough to lock, and lets the technician share a file that the service made.
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o664)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
