"""Sharing a pass over a frame among the cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

_CORES = min(os.cpu_count() or 1, 4)
_VALUES_PER_THREAD = 2_000_000


def start_helpers() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(max(1, _CORES - 1), "pixels")


def in_bands(
    helpers: ThreadPoolExecutor,
    kernel: Callable[..., None],
    arguments: Sequence[object],
    rows: int,
    values: int,
) -> None:
    """The kernel's last two arguments are a band's first row and the one past its last."""
    threads = max(1, min(_CORES, values // _VALUES_PER_THREAD))
    own, *others = pairwise(rows * part // threads for part in range(threads + 1))
    shares = [helpers.submit(kernel, *arguments, *band) for band in others]
    kernel(*arguments, *own)
    for share in shares:
        share.result()
