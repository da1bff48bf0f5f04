"""From image files to features, through the station's own code."""

import hashlib
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.calibration.model import Calibration
from edge.checks.outline.rules import judge_outline
from edge.checks.outline.taught import TaughtOutline
from edge.checks.part import Part, PartReader
from edge.checks.silhouette import Silhouette
from edge.checks.sorting.tone import tile_lab
from edge.checks.specification import Specification
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.images import read_sample
from edge.imaging.imager import open_imager
from training.stone.copies import fingerprint

MAX_AREA_PX = 448 * 256
_STEP_PX, _LEAST_SIDE_PX = 32, 96
_SIZING_IMAGES = 15

Describe = Callable[[Array, str], Array]  # From a tile's picture and its digest to its views
Progress = Callable[[int, int], None]  # Images done, and of how many


_ANY_TILE = TaughtOutline(edge_mm=8.0)  # Chipped tiles still teach their class.


@dataclass(frozen=True)
class Tile:
    path: Path
    views: Array  # (views, features)
    digest: str
    fingerprint: Array
    clipped: float
    aspect: float
    edge: Silhouette | None
    lab: Array
    bits: int | None = None  # Of a 16-bit file that does not state them


@dataclass(frozen=True)
class Skipped:
    """A frame that the station would not grade either."""

    path: Path
    reason: str


class TileReader:
    def __init__(self, calibration: Calibration | None = None, bits: int | None = None) -> None:
        self._calibration, self._bits = calibration, bits
        self._local = threading.local()

    def input_size_px(self, paths: Sequence[Path]) -> tuple[int, int]:
        """The usual tile's own shape, reduced to the area that the backbone has time for."""
        spread = paths[:: max(1, len(paths) // _SIZING_IMAGES)]
        located = [(part.location, _unusable(part)) for part in map(self.part, spread)]
        whole = [each for each, flaw in located if not flaw] or [each for each, _ in located]
        size = np.median([each.outline.size_px for each in whole], axis=0)
        size *= min(1, np.sqrt(MAX_AREA_PX / size.prod()))
        if size[0] < 1.1 * size[1]:
            size[:] = size.mean()
        height, width = np.maximum(np.round(size / _STEP_PX) * _STEP_PX, _LEAST_SIDE_PX)
        return int(height), int(width)

    def picture(self, path: Path, size_px: tuple[int, int]) -> Array:
        return self.part(path).straightened(size_px)

    def read(
        self,
        paths: Sequence[Path],
        size_px: tuple[int, int],
        describe: Describe,
        progress: Progress = lambda done, total: None,
    ) -> list[Tile | Skipped]:
        """A thread per core. Only the features are kept, so memory grows slowly."""

        def read_one(path: Path) -> Tile | Skipped:
            part = self.part(path)
            location = part.location
            if reason := _unusable(part):
                return Skipped(path, reason)
            picture = part.straightened(size_px)
            digest = digest_of(picture)
            long_px, short_px = location.outline.size_px
            shape = (
                long_px / short_px,
                part.traced[0] if part.traced else None,
                tile_lab(part, picture),
                part.unstated_bits,
            )
            views = describe(picture, digest)
            return Tile(path, views, digest, fingerprint(picture), location.clipped, *shape)

        tiles = []
        with ThreadPoolExecutor(os.cpu_count()) as workers:
            for tile in workers.map(read_one, paths):
                tiles.append(tile)
                progress(len(tiles), len(paths))
        return tiles

    def part(self, path: Path) -> Part:
        if not hasattr(self._local, "reader"):
            imager = open_imager("cpu")
            self._local.reader = PartReader(
                self._calibration, imager, all_lamps=False, strict=False, bits=self._bits
            )
        reader: PartReader = self._local.reader
        frames = read_sample(path)
        try:
            return reader.read(frames)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error


def digest_of(picture: Array) -> str:
    return hashlib.sha256(picture.data).hexdigest()[:32]


def _unusable(part: Part) -> str | None:
    if part.traced is None:
        return part.location.absent or part.location.flaw
    finding = judge_outline(part.traced[0], _ANY_TILE, None, Specification())
    return part.location.absent or finding.reason
