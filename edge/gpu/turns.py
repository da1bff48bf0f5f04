"""While one thread captures a CUDA graph, another's allocation or wait spoils both their work."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class _Turns:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._users = 0

    @contextmanager
    def shared(self) -> Iterator[None]:
        """For all ordinary GPU work. It waits only during a capture."""
        with self._changed:
            self._users += 1
        try:
            yield
        finally:
            with self._changed:
                self._users -= 1
                self._changed.notify_all()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._users)
            yield


GPU_TURNS = _Turns()
