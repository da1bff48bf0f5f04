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


def begin_in_bands(
    helpers: ThreadPoolExecutor,
    kernel: Callable[..., None],
    arguments: Sequence[object],
    rows: int,
    values: int,
) -> Callable[[], None]:
    """The helpers work meanwhile. What is returned finishes it, doing what they have not begun."""
    count = values // _VALUES_PER_THREAD
    if not count:
        return lambda: kernel(*arguments, 0, rows)
    bands = list(pairwise(rows * part // count for part in range(count + 1)))
    shares = [helpers.submit(kernel, *arguments, *band) for band in bands]

    def finish() -> None:
        for band, share in zip(reversed(bands), reversed(shares), strict=True):
            if share.cancel():
                kernel(*arguments, *band)
            else:
                share.result()

    return finish
