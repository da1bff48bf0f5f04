"""From a frame's grid to normalised channels, in which a perfect white is 1 everywhere."""

from dataclasses import dataclass, field, fields, replace

import cv2
import numpy as np

from edge.calibration.references import Drift, References, mean_colour
from edge.calibration.scene import Scene
from edge.core.arrays import Array, Arrays
from edge.imaging.grid import Cells

NO_DRIFT = Drift(np.ones(3))


@dataclass(frozen=True, eq=False)
class Response:
    """The camera under one lamp: level * ((mean - dark) * flat - offset) ** exponent.

    `dark` and `flat` are grids, or (1, 1, 3) where they were not measured.
    """

    dark: Array = field(default_factory=lambda: np.zeros((1, 1, 3), np.float32))
    flat: Array = field(default_factory=lambda: np.ones((1, 1, 3), np.float32))  # 0: never lit
    offset: Array = field(default_factory=lambda: np.zeros(3))
    exponent: Array = field(default_factory=lambda: np.ones(()))
    level: Array = field(default_factory=lambda: np.ones(3))
    # A grid less the dark frame, as it was at calibration, where the scene has references.
    baseline: Array = field(default_factory=lambda: np.zeros((0, 0, 3), np.float32))

    def references(self, scene: Scene, cells: Cells) -> References | None:
        if scene.white is None:
            return None
        white = cells.inside(scene.white)
        black = cells.inside(scene.black) if scene.black else None
        black_signal = mean_colour(self.baseline[black]) if black else np.zeros(3)
        return References(white, self.baseline[white].reshape(-1, 3), black, black_signal)

    def of_cells(self, rows: Array, columns: Array) -> "Response":
        """For (cells, n, 3) values, n from each of these cells."""
        dark, flat = (
            each[rows, columns, None] if each.size > 3 else each for each in (self.dark, self.flat)
        )
        return replace(self, dark=dark, flat=flat)

    def signal(self, mean: Array) -> Array:
        return mean - self.dark if self.dark.size > 3 else mean

    def channels(self, signal: Array, drift: Drift = NO_DRIFT) -> Array:
        """`signal` is a whole grid less the dark frame."""
        if drift is not NO_DRIFT:
            signal = _scaled(signal, 1 / drift.gain, -drift.offset / drift.gain)
        return self.toned(signal * self.flat if self.flat.size > 3 else signal)

    def toned(self, even: Array) -> Array:
        """For (rows, columns, 3) values that are already flat-fielded."""
        if self.exponent == 1:
            return _scaled(even, self.level, -self.offset * self.level)
        above = _scaled(even, np.ones(3), -self.offset)
        return _scaled(np.copysign(np.abs(above) ** float(self.exponent), above), self.level)

    def typical_signal(self, channels: Array) -> Array:
        """The inverse of `channels`, for one colour in an averagely lit cell."""
        even = (np.maximum(channels, 0) / self.level) ** (1 / self.exponent) + self.offset
        return np.asarray(even / np.median(self.flat.reshape(-1, 3), axis=0))

    def to_arrays(self, prefix: str) -> Arrays:
        return {prefix + item.name: getattr(self, item.name) for item in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> "Response":
        return cls(**{item.name: arrays[prefix + item.name] for item in fields(cls)})


def _scaled(cells: Array, gain: Array, offset: Array | float = 0.0) -> Array:
    """By OpenCV: numpy is slow to broadcast along an axis of three."""
    matrix = np.empty((3, 4))
    matrix[:, :3], matrix[:, 3] = np.diag(gain), offset
    return cv2.transform(cells, matrix)
