"""The camera's spectral sensitivity under each lamp, as far as a chart can tell it.

A Gaussian process over wavelength, for each principal direction of the channels. The chart's own
scatter sets how much is believed, so a faded chart gives a doubtful answer and not a wrong one.
"""

from dataclasses import dataclass

import numpy as np

from edge.colour.spectra import WAVELENGTHS_NM
from edge.core.arrays import Array

_SMOOTH_NM = 25.0
_VISIBLE = np.exp(-(((WAVELENGTHS_NM - 545) / 140) ** 6) / 2)
_NOISE_SHARES = np.geomspace(1e-10, 1e2, 73)


def smooth_kernel(length_nm: float) -> Array:
    """Matérn's 3/2, between the wavelengths."""
    apart = np.sqrt(3) * np.abs(WAVELENGTHS_NM[:, None] - WAVELENGTHS_NM) / length_nm
    return np.asarray((1 + apart) * np.exp(-apart))


@dataclass(frozen=True, eq=False)
class Sensitivities:
    """Channels are `[*reflectance, 1] @ mean`. The last row is a black level that was left over."""

    mean: Array  # (32, channels)
    doubts: Array  # (channels, 32, 32): its covariance along each of the directions
    directions: Array  # (channels, channels), orthonormal rows

    def doubt(self, moments: Array) -> Array:
        """The channels' covariance, for spectra whose (32, 32) second moments are these."""
        along = np.einsum("jab,ab->j", self.doubts, moments)
        return np.asarray(self.directions.T * along @ self.directions)


def fit_sensitivities(chart: Array, reflectances: Array) -> Sensitivities:
    """`chart` is (24, channels)."""
    weights = 1 / reflectances.mean(axis=1, keepdims=True).clip(0.01)  # Its errors are relative.
    spectra, seen = np.column_stack([reflectances, np.ones(len(chart))]) * weights, chart * weights
    prior = np.eye(spectra.shape[1])
    prior[:-1, :-1] = smooth_kernel(_SMOOTH_NM) * np.outer(_VISIBLE, _VISIBLE)
    directions = np.linalg.svd(seen, full_matrices=False)[2]
    powers, axes = np.linalg.eigh(spectra @ prior @ spectra.T)
    projected, reach = axes.T @ seen @ directions.T, prior @ spectra.T @ axes
    # For each direction, the share of noise and the scale that make the chart most likely
    totals = powers[:, None] + _NOISE_SHARES * powers.max()
    scales = projected.T**2 @ (1 / totals) / len(chart) + 1e-30
    best = (len(chart) * np.log(scales) + np.log(totals).sum(axis=0)).argmin(axis=1)
    doubts = [
        scales[direction, at] * (prior - reach / totals[:, at] @ reach.T)
        for direction, at in enumerate(best)
    ]
    return Sensitivities(
        reach @ (projected / totals[:, best]) @ directions, np.array(doubts), directions
    )
