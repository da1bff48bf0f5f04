"""Notice bundles on USB sticks, and install the newest."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import cast

from edge.bundle import archive, signature
from edge.bundle.trust import trusted_keys
from edge.core.durable import file_stamp
from edge.core.errors import InputError
from edge.core.events import Event
from edge.core.folder import StationFolder
from edge.core.settings import RunnerName
from edge.core.workers import run_module, serve
from edge.products.install import install
from edge.products.rules import check_forwards
from edge.products.state import read_state

SUFFIX = ".bundle"
_MOUNT_DEPTH = 2  # /media/STICK on a bare system, /media/USER/STICK on a desktop

_Found = tuple[Path, object]  # A file and its stamp


class StickReader:
    """A watch on the folders under which sticks are mounted."""

    def __init__(
        self,
        station: StationFolder,
        mounts: Sequence[Path],
        runner: RunnerName,
        on_event: Callable[[Event], None],
    ) -> None:
        self._station, self._runner, self._on_event = station, runner, on_event
        self._roots = [station.root / mount for mount in mounts]
        self._present: set[_Found] = set()
        self._tried: set[_Found] = set()

    def poll(self) -> None:
        """Try each bundle once per insertion, when two looks in a row find the same files."""
        before = self._present
        self._present = {found for root in self._roots for found in _find(root)}
        self._tried &= self._present
        if self._present != before:
            return
        fresh, self._tried = self._present - self._tried, set(self._present)
        dated = [(created, path) for path, _ in fresh if (created := self._screen(path))]
        for _, path in sorted(dated, reverse=True):
            self._install(path)

    def _install(self, path: Path) -> None:
        """In a process of its own, as a flash is: a model that crashes must not stop the line."""
        arguments = (self._station.root, path, self._runner)
        failure = run_module(__name__, *map(str, arguments))
        if failure is not None:
            self._refuse(failure)

    def _screen(self, path: Path) -> datetime | None:
        """When the bundle was made, if it is worth installing."""
        try:
            with archive.open_bundle(path) as file:
                seal = signature.verify(file, str(path), trusted_keys(self._station))
                label = archive.peek_label(file, str(path))
            state = read_state(self._station)
            if seal.bundle_id in state.summary()["products"].values():
                return None  # A stick that was left in is no cause for a warning.
            check_forwards(state, seal.bundle_id, label.product, label.created, str(path))
        except (InputError, OSError) as error:
            self._refuse(error)
            return None
        return label.created

    def _refuse(self, error: Exception | str) -> None:
        self._on_event(Event("refused", f"USB stick: {error}"))


def bundles_in(paths: Sequence[Path]) -> list[Path]:
    """Files, and those in folders. Oldest first, so that each product ends on its newest."""
    files = []
    for path in paths:
        found = sorted(file for file, _ in _find(path, _MOUNT_DEPTH)) if path.is_dir() else [path]
        if not found:
            raise InputError(f"{path} holds no {SUFFIX} file; give the folder that export wrote to")
        files += found
    return sorted(files, key=_made_s)


def _made_s(path: Path) -> float:
    with suppress(InputError, OSError), archive.open_bundle(path) as file:
        return archive.peek_label(file, str(path)).created.timestamp()
    return 0.0  # Installing it will say what is wrong.


def _find(folder: Path, depth: int = 0) -> Iterator[_Found]:
    on_stick = depth == _MOUNT_DEPTH or (depth > 0 and os.path.ismount(folder))
    # A stick can be pulled at any moment.
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.name.startswith("."):  # macOS leaves a ._NAME beside each file.
                continue
            if entry.is_dir(follow_symlinks=False):
                if not on_stick:
                    yield from _find(Path(entry.path), depth + 1)
            elif entry.name.lower().endswith(SUFFIX) and entry.is_file():
                yield Path(entry.path), file_stamp(Path(entry.path))


def _install_here(root: str, bundle: str, runner: str) -> None:
    install(StationFolder(Path(root)), Path(bundle), cast(RunnerName, runner), "stick")


if __name__ == "__main__":
    serve(_install_here)
