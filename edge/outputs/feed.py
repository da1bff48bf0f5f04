"""An output in a process of its own, which the station feeds a line of JSON twice a second.

It runs at the lowest priority, so that nothing it does can take the interpreter or a core from
the line.
"""

import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from edge.core.workers import PACKAGES

UPDATE_EVERY_S = 0.5
RETRY_EVERY_S = 2.0
FAREWELL_S = 3.0
READY = "ready"

Update = dict[str, Any]


class Feed:
    """The station's side. The child's first line is READY, and each other goes to `hear`."""

    def __init__(
        self, module: str, setup: Update, update: Callable[[], Update], hear: Callable[[str], None]
    ) -> None:
        self._module, self._setup, self._update, self._hear = module, setup, update, hear
        self._closed, self._ready = threading.Event(), threading.Event()
        self.child: subprocess.Popen[bytes] | None = None
        self._thread = threading.Thread(target=self._run, name=module, daemon=True)
        self._thread.start()

    def close(self) -> None:
        """A child that is up gets a last update, and a moment to pass it on."""
        self._closed.set()
        self._thread.join(FAREWELL_S if self._ready.is_set() else 0)
        while self._thread.is_alive():
            if self.child:
                self.child.kill()
            self._thread.join(0.05)

    def _run(self) -> None:
        pause_s = RETRY_EVERY_S
        while not self._closed.is_set():
            with suppress(OSError):
                self._serve()
            pause_s = RETRY_EVERY_S if self._ready.is_set() else min(2 * pause_s, 60)
            self._ready.clear()
            self._closed.wait(pause_s)

    def _serve(self) -> None:
        command, pipe = [sys.executable, "-m", self._module], subprocess.PIPE
        with subprocess.Popen(command, stdin=pipe, stdout=pipe, cwd=PACKAGES) as self.child:
            os.setpriority(os.PRIO_PROCESS, self.child.pid, 19)
            threading.Thread(target=self._listen, args=(self.child,), daemon=True).start()
            self._send(self._setup)
            self._send(self._update())
            while not self._closed.wait(UPDATE_EVERY_S) and self.child.poll() is None:
                self._send(self._update())
            self._send(self._update())
            assert self.child.stdin
            self.child.stdin.close()
            self.child.wait()

    def _send(self, values: Update) -> None:
        assert self.child and self.child.stdin
        self.child.stdin.write(json.dumps(values, default=float).encode() + b"\n")
        self.child.stdin.flush()

    def _listen(self, child: "subprocess.Popen[bytes]") -> None:
        with suppress(ValueError):  # The pipe was closed.
            for line in (each.decode().strip() for each in child.stdout or ()):
                self._ready.set() if line == READY else self._hear(line)


def fed() -> Iterator[Update]:
    """The child's side: the setup, and then the updates, until the station ends."""
    for number in (signal.SIGINT, signal.SIGTERM):  # It stays up while the station drains.
        signal.signal(number, signal.SIG_IGN)
    return (json.loads(line) for line in sys.stdin.buffer if line.endswith(b"\n"))


def tell(text: str) -> None:
    with suppress(OSError):
        # One write, since two threads may tell at once.
        os.write(sys.stdout.fileno(), f"{' '.join(text.split())}\n".encode(errors="replace"))
