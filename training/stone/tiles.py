"""From image files to features, through the station's own cutter."""

import hashlib
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.calibration.model import Calibration
from edge.checks.locating import Cutter, Sighting
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.images import read_sample
from training.stone.copies import fingerprint

MAX_AREA_PX = 448 * 256
_STEP_PX, _LEAST_SIDE_PX = 32, 96
_SIZING_IMAGES = 15

Describe = Callable[[Array, str], Array]  # From a tile's picture and its digest to its features
Progress = Callable[[int, int], None]  # Images done, and of how many


@dataclass(frozen=True)
class Tile:
    path: Path
    features: Array
    digest: str
    fingerprint: Array
    clipped: float
    aspect: float
    size_mm: Array | None


@dataclass(frozen=True)
class Skipped:
    """A frame that the station would not grade either."""

    path: Path
    reason: str


class TileReader:
    def __init__(self, calibration: Calibration | None = None) -> None:
        self._calibration = calibration
        self._local = threading.local()

    def input_size_px(self, paths: Sequence[Path]) -> tuple[int, int]:
        """The usual tile's own shape, reduced to the area that the backbone has time for."""
        spread = paths[:: max(1, len(paths) // _SIZING_IMAGES)]
        sizes = np.array(
            [(*s.outline.size_px, bool(_unusable(s))) for s in map(self._find, spread)]
        )
        size = np.median(sizes[sizes[:, 2] == sizes[:, 2].min(), :2], axis=0)
        size *= min(1, np.sqrt(MAX_AREA_PX / size.prod()))
        if size[0] < 1.1 * size[1]:
            size[:] = size.mean()
        height, width = np.maximum(np.round(size / _STEP_PX) * _STEP_PX, _LEAST_SIDE_PX)
        return int(height), int(width)

    def picture(self, path: Path, size_px: tuple[int, int]) -> Array:
        return self._cutter.cut(self._find(path), size_px)

    def read(
        self,
        paths: Sequence[Path],
        size_px: tuple[int, int],
        describe: Describe,
        progress: Progress = lambda done, total: None,
    ) -> list[Tile | Skipped]:
        """A thread per core. Only the features are kept, so memory grows slowly."""

        def read_one(path: Path) -> Tile | Skipped:
            sighting = self._find(path)
            if reason := _unusable(sighting):
                return Skipped(path, reason)
            picture = self._cutter.cut(sighting, size_px)
            digest = digest_of(picture)
            long_px, short_px = sighting.outline.size_px
            shape = long_px / short_px, sighting.size_mm
            features = describe(picture, digest)
            return Tile(path, features, digest, fingerprint(picture), sighting.clipped, *shape)

        tiles = []
        with ThreadPoolExecutor(os.cpu_count()) as workers:
            for tile in workers.map(read_one, paths):
                tiles.append(tile)
                progress(len(tiles), len(paths))
        return tiles

    @property
    def _cutter(self) -> Cutter:
        if not hasattr(self._local, "cutter"):
            self._local.cutter = Cutter(self._calibration, "cpu")
        cutter: Cutter = self._local.cutter
        return cutter

    def _find(self, path: Path) -> Sighting:
        frames = read_sample(path)
        try:
            return self._cutter.find(frames)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


def digest_of(picture: Array) -> str:
    return hashlib.sha256(picture.data).hexdigest()[:32]


def _unusable(sighting: Sighting) -> str | None:
    return sighting.absent or sighting.flaw
