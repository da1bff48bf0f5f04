"""Background work: a thread behind a bounded queue, one that repeats, and a child process."""

import os
import queue
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Generic, TypeVar

from edge.core.errors import InputError

T = TypeVar("T")
CHILD_LIMIT_S = 1800
PACKAGES = Path(__file__).parents[2]  # A child that starts here runs this same release.
_NICENESS = 10  # The line comes first.
_TOLD_LINES = 3
ON_BEHALF_OF = "SHADELINE_USER"
CALLER = "SHADELINE_CALLER"  # Set for a command that comes over ssh: "terminal" or "script"


class QueueWorker(Generic[T]):
    """A thread behind a bounded queue. `offer` never waits: past the bound it drops the item.

    `handle` also gets the number of items just before its own that were dropped, or that it
    raised on.
    """

    def __init__(self, name: str, handle: Callable[[T, int], None], bound: int) -> None:
        self._handle, self._bound = handle, bound
        self._queue: queue.SimpleQueue[tuple[int, T] | None] = queue.SimpleQueue()
        self._offered = 0
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._work, name=name, daemon=True)
        self._thread.start()

    def offer(self, item: T, urgent: bool = False) -> None:
        """Urgent items have twice the room."""
        with self._lock:
            self._offered += 1
            if self._queue.qsize() < self._bound * (2 if urgent else 1):
                self._queue.put((self._offered, item))

    def close(self, timeout_s: float) -> None:
        """Handle what is waiting, for this long at most."""
        self._queue.put(None)
        self._thread.join(timeout_s)

    def _work(self) -> None:
        handled = 0
        for number, item in iter(self._queue.get, None):
            with suppress(Exception):  # Whatever a port or a stream raises, the worker lives on.
                self._handle(item, number - handled - 1)
                handled = number


class Repeater(threading.Thread):
    """A thread that repeats its work with a pause before each time. An error ends it."""

    def __init__(self, name: str, work: Callable[[], object], pause_s: float = 0.0) -> None:
        super().__init__(name=name, daemon=True)
        self._work, self._pause_s = work, pause_s
        self._stopping = threading.Event()
        self.error: BaseException | None = None

    def run(self) -> None:
        try:
            while not self._stopping.wait(self._pause_s):
                self._work()
        except BaseException as error:
            self.error = error

    def close(self, timeout_s: float | None = None) -> None:
        self._stopping.set()
        if self.is_alive():
            self.join(timeout_s)


@contextmanager
def stop_signals() -> Iterator[threading.Event]:
    """SIGTERM and Ctrl-C set the event, in place of ending the process."""
    stop = threading.Event()
    numbers = (signal.SIGTERM, signal.SIGINT)
    earlier = [signal.signal(number, lambda *_: stop.set()) for number in numbers]
    try:
        yield stop
    finally:
        for number, handler in zip(numbers, earlier, strict=True):
            signal.signal(number, handler)


def run_module(module: str, *arguments: str) -> str | None:
    """Run a module that calls `serve`, for work too heavy or risky here. None, or why it failed."""
    try:
        done = subprocess.run(
            [sys.executable, "-m", module, *arguments],
            capture_output=True,
            text=True,
            errors="replace",
            timeout=CHILD_LIMIT_S,
        )
    except subprocess.TimeoutExpired:
        return f"no result in {CHILD_LIMIT_S // 60} minutes"
    if done.returncode == 0:
        return None
    # A library logs its own reason just before the exception that follows from it.
    told = " ".join(done.stderr.strip().splitlines()[-_TOLD_LINES:])
    return told or f"its process ended with status {done.returncode}"


def run_command(station: Path, who: str, words: list[str], *names: str) -> tuple[int, str]:
    """A `shadeline` command, so that all doors do the same. Gives its status, 0 or 1, and words."""
    try:
        done = subprocess.run(
            [
                sys.executable,
                "-m",
                "shadeline",
                *words,
                f"--station={station.resolve()}",
                "--",
                *names,
            ],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            env=os.environ | {ON_BEHALF_OF: who, "PYTHONUTF8": "1"},
            cwd=PACKAGES,
            timeout=CHILD_LIMIT_S,
        )
    except ValueError as error:  # Such as a NUL
        raise InputError("that cannot be a name; give one line of text") from error
    if done.returncode and not (done.returncode == 1 and done.stdout.strip()):
        last = done.stderr.strip().rpartition("\n")[2] or f"it ended with status {done.returncode}"
        raise InputError(last.removeprefix("shadeline: "))
    return done.returncode, done.stdout.strip()


def serve(work: Callable[..., None]) -> None:
    if hasattr(os, "nice"):
        os.nice(_NICENESS)
    try:
        work(*sys.argv[1:])
    except Exception as error:
        sys.exit(str(error) or repr(error))
