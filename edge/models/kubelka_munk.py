"""Single-constant Kubelka-Munk: each dye adds its absorption to the cloth's K/S."""

from dataclasses import dataclass

import numpy as np

from edge.colour.spaces import xyz_to_lab
from edge.colour.spectra import body_reflectance
from edge.core.arrays import Array


def reflectance_of(absorption: Array, surface: Array | float) -> Array:
    """`surface` is the share of light that turns back before it meets any dye."""
    return np.asarray(surface + (1 - surface) * body_reflectance(absorption))


def presence(share: Array, half_effect: Array) -> Array:
    """0 to 1: how fully an input, such as a mordant, has its effect on the others."""
    return np.asarray(share / (share + half_effect))


@dataclass(frozen=True)
class KubelkaMunk:
    largest: Array  # (inputs,) amounts are taken as shares of these
    cloth: Array  # (31,) K/S of the undyed cloth
    dyes: Array  # (inputs, 31) K/S for a unit of uptake
    power: Array  # (inputs,) Freundlich's exponent
    saturation: Array  # (inputs,) Langmuir's constant
    half_effect: Array  # (inputs,)
    influence: Array  # (inputs, inputs) log gain of the row's uptake from the column's presence
    surface: Array
    to_xyz: Array  # (31, 3) for the model's illuminant and observer

    def uptake(self, amounts: Array) -> Array:
        """(rows, inputs): how much of each is on the fibre."""
        share = np.maximum(amounts, 0) / self.largest
        alone = share**self.power * (1 + self.saturation) / (1 + self.saturation * share)
        return np.asarray(alone * np.exp(presence(share, self.half_effect) @ self.influence.T))

    def reflectance(self, amounts: Array) -> Array:
        return reflectance_of(self.cloth + self.uptake(amounts) @ self.dyes, self.surface)

    def predict(self, amounts: Array) -> Array:
        return xyz_to_lab(self.reflectance(amounts) @ self.to_xyz, self.to_xyz.sum(axis=0))
