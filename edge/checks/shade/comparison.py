"""Samples beside their standard, and the features that the graders read from them."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.colour.spaces import srgb_encode
from edge.core.arrays import Array

_TINY = 1e-9


@dataclass(frozen=True, eq=False)
class Comparison:
    """Some samples beside their standard, whose arrays may be one row for all."""

    standard_lab: Array
    sample_lab: Array  # (n, 3)
    standard_channels: Array
    sample_channels: Array  # (n, 3 * lamps) linear RGB with white at 1, the first lamp first

    def __len__(self) -> int:
        return len(self.sample_lab)

    def take(self, rows: Array) -> "Comparison":
        return Comparison(
            np.broadcast_to(self.standard_lab, self.sample_lab.shape)[rows],
            self.sample_lab[rows],
            np.broadcast_to(self.standard_channels, self.sample_channels.shape)[rows],
            self.sample_channels[rows],
        )


def features(comparison: Comparison) -> Array:
    """The paper's six differences, one for each channel of each lamp, then the standard's Lab.

    Differences are sample less standard, all scaled to about the size of a Lab unit.
    """
    count, width = comparison.sample_channels.shape
    channels = np.empty((2, count, width))
    channels[0], channels[1] = comparison.standard_channels, comparison.sample_channels
    encoded = srgb_encode(channels)
    rgb = encoded[..., :3].astype(np.float32)
    standard, sample = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV)

    values = np.empty((count, 6 + width + 3))
    values[:, :3] = 100 * (sample - standard)
    # The chord across the hue circle: it wraps, and vanishes towards grey, where hue is noise.
    turn = ((sample[:, 0] - standard[:, 0] + 180) % 360 - 180) * (np.pi / 360)
    values[:, 0] = 100 * np.sqrt(standard[:, 1] * sample[:, 1]) * np.sin(turn)
    values[:, 3:6] = comparison.sample_lab - comparison.standard_lab
    values[:, 6:-3] = 100 * (encoded[1] - encoded[0])
    values[:, -3:] = comparison.standard_lab
    return values


def paper_features(comparison: Comparison) -> Array:
    """dH, dS, dV (of HSV under the first lamp), dL*, da*, db*."""
    return features(comparison)[:, :6]


def at_standard(values: Array) -> Array:
    """The features that each sample would have if it equalled its standard."""
    same = values.copy()
    same[:, :-3] = 0
    return same


def direction_features(values: Array, score: Array) -> Array:
    """Which way a sample differs, apart from how far: what an eye's sensitivity depends on."""
    unit = values[:, :-3] / (np.hypot.reduce(values[:, 3:6], axis=1, keepdims=True) + _TINY)
    middle = values[:, -2] + values[:, 4] / 2 + 1j * (values[:, -1] + values[:, 5] / 2)
    chroma = np.abs(middle)
    turned = (unit[:, 4] + 1j * unit[:, 5]) * middle.conj() * (1 / (chroma + _TINY))
    light, vivid, hue = unit[:, 3], turned.real, turned.imag
    # Products are the terms of a tolerance ellipsoid, and are alike for a change and its reverse.
    ellipsoid = (light**2, vivid**2, hue**2, vivid * hue, light * vivid, light * hue)
    derived = np.array([*ellipsoid, np.log(score + 0.1), np.sqrt(chroma) / 10]).T
    return np.concatenate([derived, values[:, -3:] / 100, np.tanh(unit / 2)], axis=1)
