"""From many starting recipes at once to the nearest that each can come to a colour."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from edge.colour.difference import cie76, ciede2000
from edge.colour.spaces import xyz_to_lab
from edge.colour.spectra import Viewing, weights
from edge.core.arrays import Array
from edge.recipe.model import RecipeModel

CLOSE_DE00 = 0.005
MAX_STEPS = 40
METAMERISM_WEIGHT = 0.25  # Beside the difference under the model's own illuminant


@dataclass(frozen=True, eq=False)
class Aim:
    """A colour to match. With a spectrum, a spectral model minds other illuminants too."""

    model: RecipeModel
    lab: Array
    spectrum: Array | None = None
    others: tuple[str, ...] = ()

    @cached_property
    def tables(self) -> Array:
        """(illuminants, 31, 3), the model's own first. White is 1."""
        own = self.model.manifest.viewing
        viewings = [Viewing(illuminant=name, observer=own.observer) for name in self.others]
        tables = np.array([weights(each) for each in (own, *viewings)])
        return np.asarray(tables / tables.sum(axis=1, keepdims=True))

    @cached_property
    def labs(self) -> Array:
        """(illuminants, 1, 3)."""
        if self.spectrum is None or not self.others:
            return self.lab.reshape(1, 1, 3)
        return xyz_to_lab(self.spectrum[None] @ self.tables, 1.0)

    def seen(self, amounts: Array) -> Array:
        """(illuminants, rows, 3). The others are less the first's error, as in the CIE's index."""
        predictor = self.model.predictor
        if len(self.labs) == 1:
            return predictor.predict(amounts)[None]
        labs = xyz_to_lab(predictor.reflectance(amounts) @ self.tables, 1.0)
        labs[1:] -= labs[0] - self.labs[0]
        if len(predictor.parts) > 1:
            labs[0] = predictor.predict(amounts)
        return labs

    def misses(self, amounts: Array) -> Array:
        """(rows, 3 * illuminants): differences in Lab, as long as CIEDE2000 makes them."""
        labs = self.seen(amounts)
        shrink = ciede2000(self.labs, labs) / np.maximum(cie76(self.labs, labs), 1e-12)
        shrink[1:] *= METAMERISM_WEIGHT
        return np.hstack(list((labs - self.labs) * shrink[..., None]))


def descend(
    aim: Aim, starts: Array, free: Array, low: Array, high: Array, steps: int = MAX_STEPS
) -> tuple[Array, Array]:
    """Levenberg-Marquardt within bounds. `free` is (starts, k): the inputs that each may change.

    Returns the amounts, and how far each misses.
    """
    amounts, damping, miss = starts.copy(), np.full(len(starts), 1.0), aim.misses(starts)
    floor, probes = 0.02 * np.maximum(high - low, 1e-9), np.arange(free.shape[1])
    if aim.model.manifest.spectral:  # A dye's useful amounts span decades.
        floor /= 20
    for _ in range(steps):
        size = np.linalg.norm(miss, axis=1)
        if not len(going := np.flatnonzero((size >= CLOSE_DE00) & (damping <= 1e7))):
            break
        columns, rows = free[going], np.arange(len(going))[:, None]
        own, least, most = amounts[going[:, None], columns], low[columns], high[columns]
        # Steps are in proportion to each amount, and probe away from the upper bound.
        unit = (np.abs(own) + floor[columns]) * np.where(own >= most, -1, 1)
        tried = np.repeat(amounts[going, None], len(probes), axis=1)
        tried[rows, probes, columns] += 1e-5 * unit
        probed = aim.misses(tried.reshape(-1, len(low))).reshape(*own.shape, -1)
        slopes, now = (probed - miss[going, None]) / 1e-5, miss[going, :, None]
        downhill = -(slopes @ now)[..., 0] * unit
        slopes[((own <= least) & (downhill <= 0)) | ((own >= most) & (downhill >= 0))] = 0
        curvature = slopes @ slopes.swapaxes(1, 2) + damping[going, None, None] * np.eye(
            len(probes)
        )
        trial = amounts[going]
        step = -np.linalg.solve(curvature, slopes @ now)[..., 0]
        trial[rows, columns] = (own + step * unit).clip(least, most)
        trial_miss = aim.misses(trial)
        better = np.linalg.norm(trial_miss, axis=1) < size[going] - 1e-5
        amounts[going[better]], miss[going[better]] = trial[better], trial_miss[better]
        damping[going] = np.maximum(damping[going] * np.where(better, 0.25, 8), 1e-4)
    return amounts, np.linalg.norm(miss, axis=1)
