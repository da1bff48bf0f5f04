"""Matrices this small are slower on BLAS's own threads."""

from contextlib import AbstractContextManager
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController


@cache
def _controller() -> Any:
    """Kept, because finding the loaded libraries takes longer than a small fit."""
    return ThreadpoolController()


def single_threaded_blas() -> AbstractContextManager[object]:
    limit: AbstractContextManager[object] = _controller().limit(limits=1, user_api="blas")
    return limit
