"""The troubles that record keeping has at present."""

import threading
from collections.abc import Callable

NOTICE_S = 600.0  # How long a thing that happened once stays a warning


class Alerts:
    def __init__(self, announce: Callable[[str], None], monotonic: Callable[[], float]) -> None:
        self._announce, self._monotonic = announce, monotonic
        self._lock = threading.Lock()
        self._present: dict[str, tuple[str, float]] = {}

    def set(self, topic: str, text: str) -> None:
        """Announced once; stays until it is cleared."""
        self._raise(topic, text, float("inf"))

    def notice(self, topic: str, text: str) -> None:
        self._raise(topic, text, self._monotonic() + NOTICE_S)

    def _raise(self, topic: str, text: str, until_s: float) -> None:
        with self._lock:
            earlier, earlier_until_s = self._present.get(topic, ("", 0.0))
            self._present[topic] = text, until_s
        if text != earlier or earlier_until_s <= self._monotonic():
            self._announce(text)

    def clear(self, topic: str) -> None:
        with self._lock:
            self._present.pop(topic, None)

    @property
    def text(self) -> str | None:
        now_s = self._monotonic()
        with self._lock:
            present = [text for text, until_s in self._present.values() if until_s > now_s]
        return ". ".join(present) or None
