"""The white, the black and the empty belt, held against each other.

The two strips cancel a change of the lamps. What is left on the belt is an error that the goods
suffer too, and whichever reference has moved that way is the one to clean.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.calibration.model import Calibration
from edge.checks.check import Sensitivity
from edge.core.arrays import Array
from edge.core.settings import Settings
from edge.station.watch.frame import BeltFrame

BLOCKS = (4, 4)
_KEPT = 0.7  # Of the earlier readings, at each frame
_LEAST_CELLS = 12  # Of bare belt in a block
_DEVIATIONS = 3.0  # A block's own noise is not an error.
# Nanometres of shift that each 1% of change in the white's colour may stand for. A lamp that fades
# tilts its spectrum smoothly, which the strip nearly cancels; one that shifts also bends it.
_NM_PER_TILT, _NM_PER_BEND, _NM_PER_LONE_TILT = 0.12, 2.0, 0.7
_TILT_PER_FADE = 0.3

BLACK = "the black reference is dusty, or in stray light; clean it"
WHITE = "the white reference is dusty; clean it"
LIGHTER = "stray light or dust lies on the belt; close the hood, and clean the belt"
DARKER = "the lens is smudged, or the belt is stained; clean both, and leave the view empty"
UNCHECKED = (
    "the references have changed, and no belt is in view; clean them, and run shadeline verify"
)
SHIFTED = "the lamps' colour has changed; let them warm up, or calibrate again"


class Baseline(Settings):
    """The references at a moment when a swatch proved the station right."""

    white: float = 1.0  # Its gain since the calibration
    belt: tuple[float, ...] = (0.0,) * (BLOCKS[0] * BLOCKS[1])  # Each block's change, as a share


@dataclass(frozen=True)
class OpticalError:
    de00: float
    cause: str  # With its remedy


class References:
    """Running means of the three references."""

    def __init__(self, calibration: Calibration, baseline: Baseline) -> None:
        assert calibration.belt is not None
        self._belt, self.baseline = float(calibration.belt[:3].mean()), baseline
        self._level = float(calibration.responses[calibration.lamps[0]].level.mean())
        self._sums, self._cells = np.zeros(BLOCKS), np.zeros(BLOCKS)
        self._scatter = self._black = 0.0
        self._white, self._frames, self._without_belt = 1.0, 0, 0
        self._colours: Array | None = None  # (lamps, 3) log gains

    def see(self, frame: BeltFrame) -> None:
        area = frame.bare.size / self._cells.size
        bare = frame.bare.astype(np.float32)
        change = (frame.light - self._belt) * bare
        cells, sums = (
            area * cv2.resize(each, BLOCKS, interpolation=cv2.INTER_AREA) for each in (bare, change)
        )
        shown = cells >= _LEAST_CELLS
        self._cells[shown] = _KEPT * self._cells[shown] + cells[shown]
        self._sums[shown] = _KEPT * self._sums[shown] + sums[shown]
        self._without_belt = 0 if shown.any() else self._without_belt + 1
        self._frames += 1
        new = max(1 - _KEPT, 1 / self._frames)
        if shown.any():
            self._scatter = float(change[frame.bare].std())
        gain = float(frame.drift.gain.mean())
        self._white += new * (gain - self._white)
        self._black += new * (frame.drift.offset * self._level / gain - self._black)

    def see_white(self, gains: Sequence[float]) -> None:
        """Under every lamp."""
        colours = np.log(np.maximum(np.reshape(gains, (-1, 3)), 1e-3))
        earlier = np.zeros_like(colours) if self._colours is None else self._colours
        if earlier.shape == colours.shape:
            self._colours = earlier + (1 - _KEPT) * (colours - earlier)

    def as_baseline(self) -> Baseline:
        """Dust on the black is left out of it: a light swatch would not show that."""
        cells = np.maximum(self._cells, 1)
        usual = self._sums.sum() / cells.sum()
        local = (self._sums / cells - usual) * (self._cells > 0)
        changes = usual + self._beyond_noise(local, cells)
        shares = (changes - _toward(changes, -self._black)) / self._belt
        return Baseline(white=self._white, belt=shares.ravel().tolist())

    def error(self, sensitivity: Sensitivity) -> OpticalError:
        by_cause = {
            **self._level_errors(sensitivity),
            SHIFTED: sensitivity.shift * self._shift_nm(),
        }
        return OpticalError(sum(by_cause.values()), max(by_cause, key=by_cause.__getitem__))

    def _level_errors(self, sensitivity: Sensitivity) -> dict[str, float]:
        dimmed = self.baseline.white / self._white - 1  # What a dusty white would add to all else
        if self._without_belt > 10 or not self._cells.any():
            return {
                UNCHECKED: sensitivity.gain * abs(dimmed) + sensitivity.offset * abs(self._black)
            }
        sums = self._sums - self._cells * self._belt * np.reshape(self.baseline.belt, BLOCKS)
        cells = np.maximum(np.append(self._cells, self._cells.sum()), 1)
        changes = self._beyond_noise(np.append(sums, sums.sum()) / cells, cells)
        black = _toward(changes, -self._black)
        shares = (changes - black) / self._belt
        white = _toward(shares, dimmed)
        errors = sensitivity.gain * np.abs([white, shares - white])
        errors = np.vstack([errors, sensitivity.offset * np.abs(black)])
        worst = errors.sum(axis=0).argmax()
        causes = WHITE, LIGHTER if shares[worst] > 0 else DARKER, BLACK
        return dict(zip(causes, errors[:, worst].tolist(), strict=True))

    def _beyond_noise(self, changes: Array, cells: Array) -> Array:
        noise = _DEVIATIONS * self._scatter / np.sqrt(cells)
        return np.asarray(changes - np.clip(changes, -noise, noise))

    def _shift_nm(self) -> float:
        if self._colours is None:
            return 0.0
        red, green, blue = 100 * self._colours.T
        tilt, bend = np.abs(red - blue), np.abs(green - (red + blue) / 2)
        lone_tilt = tilt - _TILT_PER_FADE * np.abs(red + green + blue) / 3
        unexplained = np.maximum(_NM_PER_BEND * bend, _NM_PER_LONE_TILT * lone_tilt)
        return float((_NM_PER_TILT * tilt + unexplained).max())


def _toward(changes: Array, suspect: float) -> Array:
    """How much of each change a suspect of this sign and size accounts for."""
    return np.clip(changes, min(suspect, 0), max(suspect, 0))
