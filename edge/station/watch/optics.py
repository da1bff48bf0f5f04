"""The white, the black and the empty belt, held against each other.

The two strips cancel a change of the lamps. What is left on the belt is an error that the goods
suffer too, and whichever reference has moved that way is the one to clean.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.calibration.belt import LANES, least_contrast
from edge.calibration.model import Calibration
from edge.checks.check import Sensitivity
from edge.core.arrays import Array
from edge.core.settings import Settings
from edge.imaging.grid import Cells
from edge.station.watch.frame import BeltFrame

BLOCKS = (LANES, LANES)
_KEPT = 0.7  # Of the earlier readings, at each frame
_LEAST_CELLS = 12  # Of bare belt in a block
_FRAMES_WITHOUT_BELT = 10
_LEAST_LEVERAGE = 0.15
_DEVIATIONS = 3.0  # A block's own noise is not an error.
# Nanometres of shift that each 1% of change in the white's colour may stand for. A lamp that fades
# tilts its spectrum smoothly, which the strip nearly cancels; one that shifts also bends it.
_NM_PER_TILT, _NM_PER_BEND, _NM_PER_LONE_TILT = 0.12, 2.0, 0.7
_TILT_PER_FADE = 0.3
_COLOUR_NOISE = 0.05  # In the same percent
_UNKNOWN_LANES = 0.005  # What they may differ by, in a calibration that did not measure them
_OF_CONTRAST = 0.5  # The belt may change by this much of what tells a part from it.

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
    share: float  # Of the most that is allowed
    cause: str  # With its remedy


class References:
    """Running means of the three references."""

    def __init__(self, calibration: Calibration, baseline: Baseline) -> None:
        assert calibration.belt is not None
        self._belt, self.baseline = float(calibration.belt[:3].mean()), baseline
        response = calibration.responses[calibration.lamps[0]]
        self._level = float(response.level.mean())
        strips = response.references(calibration.scene, Cells(*calibration.frame_shape or (0, 0)))
        # Dust on the white shows on the belt only as far as the belt is lighter than the black.
        self._leverage = (
            1 - float((strips.black * response.level).mean()) / self._belt if strips else 1
        )
        lanes = calibration.manifest.belt_lanes
        self._lanes = np.array(lanes or np.zeros(LANES)) * self._belt
        self._unknown = 0.0 if lanes else _UNKNOWN_LANES * self._belt
        self._most = _OF_CONTRAST * least_contrast(calibration) * 2 * self._belt**0.5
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
        sums, shown = sums - cells * self._lanes, cells >= _LEAST_CELLS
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

    def error(self, sensitivity: Sensitivity | None) -> OpticalError:
        """Any product, a shade or not, needs the belt to look enough like itself."""
        changes = self._changes()
        drifted = np.abs(sum(changes.values())) / self._most
        for_belt = OpticalError(0.0, float(drifted.max()), _worst(changes, drifted.argmax()))
        if sensitivity is None:
            return for_belt
        errors = {
            cause: np.abs(change)
            * (sensitivity.offset if cause == BLACK else sensitivity.gain / self._belt)
            for cause, change in changes.items()
        }
        totals, by_shift = sum(errors.values()), sensitivity.shift * self._shift_nm()
        by_level, cause = float(np.max(totals)), _worst(errors, np.argmax(totals))
        if not self._shows_belt:
            cause = UNCHECKED
        de00 = math.hypot(by_level, by_shift)
        for_shade = OpticalError(
            de00, de00 / sensitivity.limit, SHIFTED if by_shift > by_level else cause
        )
        return for_shade if for_shade.share >= for_belt.share else replace(for_belt, de00=de00)

    @property
    def _shows_belt(self) -> bool:
        return self._without_belt < _FRAMES_WITHOUT_BELT and bool(self._cells.any())

    def _changes(self) -> dict[str, Array]:
        """Of the belt's reflectance by each cause: in each block, and last in all of them."""
        # What the white would add to all else, if it were dust and not the lamp that dimmed it
        dimmed = (self.baseline.white / self._white - 1) * self._belt
        if not self._shows_belt:  # Then nothing says that it was not.
            return {WHITE: np.array([dimmed]), BLACK: np.array([-self._black])}
        sums = self._sums - self._cells * self._belt * np.reshape(self.baseline.belt, BLOCKS)
        cells = np.maximum(np.append(self._cells, self._cells.sum()), 1)
        changes = self._beyond_noise(np.append(sums, sums.sum()) / cells, cells)
        changes[:-1] -= np.clip(changes[:-1], -self._unknown, self._unknown)
        black = _toward(changes, -self._black)
        # The rest of it is taken for flare, and cancelled with the black's.
        white = _toward(changes - black + self._black, dimmed)
        if self._leverage > _LEAST_LEVERAGE:
            white = _toward(white, (changes - black) / self._leverage)
        rest = changes - black - _toward(changes - black, white)
        return {WHITE: white, BLACK: black, LIGHTER: rest.clip(min=0), DARKER: rest.clip(max=0)}

    def _beyond_noise(self, changes: Array, cells: Array) -> Array:
        noise = _DEVIATIONS * self._scatter / np.sqrt(cells)
        return np.asarray(changes - np.clip(changes, -noise, noise))

    def _shift_nm(self) -> float:
        if self._colours is None:
            return 0.0
        red, green, blue = 100 * self._colours.T
        tilt, bend = np.abs(red - blue), np.abs(green - (red + blue) / 2) - _COLOUR_NOISE
        lone_tilt = tilt - _TILT_PER_FADE * np.abs(red + green + blue) / 3
        unexplained = np.maximum(_NM_PER_BEND * bend, _NM_PER_LONE_TILT * lone_tilt).clip(min=0)
        return float((_NM_PER_TILT * tilt + unexplained).max())


def _toward(changes: Array, suspect: Array | float) -> Array:
    """How much of each change a suspect of this sign and size accounts for."""
    return np.asarray(np.clip(changes, np.minimum(suspect, 0), np.maximum(suspect, 0)))


def _worst(by_cause: dict[str, Array], block: np.intp) -> str:
    return max(by_cause, key=lambda cause: abs(by_cause[cause][block]))
