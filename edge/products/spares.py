"""Bundles and engines that no product needs. They count towards the records' size cap."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from edge.bundle.archive import read_label
from edge.core.durable import file_stamp
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.locks import locked
from edge.inference.plans import ENGINES, plan_prefix
from edge.inference.runner import BACKBONE_FP16
from edge.products import rules
from edge.products.state import StationState, read_state, update_state


class Spares:
    """What could be deleted. `open_bundles` names those that the running line still has open."""

    def __init__(self, station: StationFolder, open_bundles: Callable[[], set[str]] = set) -> None:
        self._station, self._open_bundles = station, open_bundles
        self._counted: tuple[object, int] = (None, 0)

    def size_bytes(self) -> int:
        station = self._station
        watched = station.state, station.bundles, station.cache / ENGINES
        stamps = list(map(file_stamp, watched)), self._open_bundles()
        if stamps != self._counted[0]:
            size = 0
            with suppress(InputError, OSError):  # What cannot be read is not known to be spare.
                for path in self._find(read_state(station)):
                    size += sum(each.stat().st_size for each in (path, *path.rglob("*")))
            self._counted = stamps, size
        return self._counted[1]

    def prune(self, replayable: set[str]) -> bool:
        """Delete the oldest that no kept measurement needs. False if there is none.

        Raises BlockingIOError during a flash, whose bundle and engine would look spare.
        """
        doomed: list[Path] = []

        def rule(state: StationState) -> StationState:
            doomed.extend([path for path in self._find(state) if path.name not in replayable][:1])
            return rules.without_versions(state, {path.name for path in doomed})

        with locked(self._station.flash_lock, wait=False):
            update_state(self._station, rule)
            for path in doomed:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        return bool(doomed)

    def _find(self, state: StationState) -> list[Path]:
        """Engines first, since they can be compiled again."""
        station, in_use = self._station, rules.in_use(state) | self._open_bundles()
        folders = filter(Path.exists, (station.bundles / each for each in in_use))
        graphs = (read_label(folder).files.get(BACKBONE_FP16) for folder in folders)
        wanted = tuple(plan_prefix(sha256) for sha256 in graphs if sha256)
        engines = sorted((station.cache / ENGINES).glob("*.plan"))
        bundles = [station.bundles / each for each in state.bundles if each not in in_use]
        unwanted = [path for path in engines if not path.name.startswith(wanted)]
        return [*unwanted, *filter(Path.exists, bundles)]
