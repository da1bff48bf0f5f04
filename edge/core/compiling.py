"""Compiling kernels with numba, into a cache that a power cut cannot spoil."""

import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from numba import njit


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        dispatcher = njit(cache=True, nogil=True, error_model="numpy", **options)(function)
        _drop_torn_files(Path(dispatcher.stats.cache_path))
        return dispatcher

    return decorate


compiled = kernel()


@cache
def _drop_torn_files(folder: Path) -> None:
    """numba syncs nothing, and would fail at every start on a file that was cut short."""
    for path in folder.glob("*.nb[ic]"):
        with suppress(OSError), path.open("rb") as file:
            file.seek(max(file.seek(0, os.SEEK_END) - 1, 0))
            if file.read() != pickle.STOP:
                path.unlink()
