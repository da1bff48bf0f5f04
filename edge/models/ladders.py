"""Dyes that were each measured alone at several strengths. In a mixture their K/S add up."""

from dataclasses import dataclass

import numpy as np

from edge.colour.spaces import xyz_to_lab
from edge.colour.spectra import body_reflectance
from edge.core.arrays import Array


@dataclass(frozen=True)
class Ladders:
    """Each dye's K/S on a close grid of amounts, between which it is taken to be straight."""

    amounts: Array  # (dyes, steps), from 0 upwards
    absorptions: Array  # (dyes, steps, 31)
    cloth: Array  # (31,) K/S of the undyed cloth
    to_xyz: Array  # (31, 3) for the model's illuminant and observer

    def reflectance(self, amounts: Array) -> Array:
        rows, dyes = np.nonzero(amounts > 0)
        used, grid = amounts[rows, dyes], self.amounts[dyes]
        step = (grid[:, 1:-1] < used[:, None]).sum(axis=1)
        low, high = (self.amounts[dyes, step + side] for side in (0, 1))
        first, second = (self.absorptions[dyes, step + side] for side in (0, 1))
        added = first + (second - first) * ((used - low) / (high - low))[:, None]
        total = np.tile(self.cloth, (len(amounts), 1))
        dyed, starts = np.unique(rows, return_index=True)
        total[dyed] += np.add.reduceat(np.maximum(added, 0), starts) if len(rows) else 0
        return body_reflectance(total)

    def predict(self, amounts: Array) -> Array:
        return xyz_to_lab(self.reflectance(amounts) @ self.to_xyz, self.to_xyz.sum(axis=0))
