"""The white and black references beside the belt: they cancel flicker and small drift."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.core.arrays import Array

MAX_LEVEL_DRIFT = 0.15
MAX_COLOUR_DRIFT = 0.05
MAX_BLACK_DRIFT = 0.02  # As a share of the white reference's signal
MAX_UNEVENNESS = 0.04
_DARK_LAMP = 0.1

Window = tuple[slice, slice]


@dataclass(frozen=True)
class Drift:
    """A frame is `offset + gain * (the same scene at calibration)`, both less the dark frame."""

    gain: Array  # (3,)
    offset: float = 0.0
    fault: str | None = None

    @property
    def share(self) -> float:
        """The largest change of a channel, signed."""
        return float(max(self.gain - 1, key=abs))


@dataclass(frozen=True, eq=False)
class References:
    """The strips under one lamp. All signals are a grid's means less the dark frame."""

    white_cells: Window
    white: Array  # (n, 3) at calibration
    black_cells: Window | None
    black: Array  # (3,) at calibration

    @cached_property
    def _white_mean(self) -> Array:
        return mean_colour(self.white)

    def compare(self, lamp: str, signal: Array, clipped: Array) -> Drift:
        white = signal[self.white_cells].reshape(-1, 3)
        now, then = mean_colour(white), self._white_mean
        offset = 0.0
        if self.black_cells is not None:
            # One offset for all channels: three would add the black's noise to dark shades.
            change = mean_colour(signal[self.black_cells]) - self.black * now / then
            offset = float(change.sum() / (1 - self.black / then).sum())
        gain = (now - offset) / then
        level = gain.sum() / 3
        changes = ((white[:, 1] - offset) / self.white[:, 1] - gain[1]) / max(level, _DARK_LAMP)
        if not level > _DARK_LAMP:
            fault = f"lamp {lamp} is dark; check the lamp and its wiring"
        elif clipped[self.white_cells].max() > 0.1:
            fault = f"the white reference is clipped under lamp {lamp}; check for stray light"
        elif _uneven(changes):
            fault = f"the white reference is dirty or covered (lamp {lamp}); clean it"
        elif max(gain) - min(gain) > 2 * MAX_COLOUR_DRIFT * level:
            fault = f"lamp {lamp} is the wrong colour; check the lamps' wiring, or calibrate again"
        elif abs(level - 1) > MAX_LEVEL_DRIFT:
            fault = f"lamp {lamp} has drifted by {level - 1:+.0%}; check it and calibrate again"
        elif abs(offset) > MAX_BLACK_DRIFT * then[1]:
            fault = f"the black reference is dirty or in stray light (lamp {lamp}); clean it"
        else:
            fault = None
        return Drift(gain, offset, fault)


def _uneven(changes: Array) -> bool:
    """Small cells are noisy; steps between neighbours measure that, and dirt hardly moves them."""
    worst = np.abs(changes).max()
    return bool(worst > MAX_UNEVENNESS and worst > 6 * np.median(np.abs(np.diff(changes))))


def mean_colour(cells: Array) -> Array:
    """Over all but the last axis. A product, which is several times quicker than `mean` here."""
    colours = cells.reshape(-1, cells.shape[-1])
    return np.asarray(np.ones(len(colours)) @ colours / len(colours))
