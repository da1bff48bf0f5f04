"""How much the channels of a piece's mean vary from one pass to the next."""

import numpy as np

from edge.calibration.model import Calibration, Repeatability
from edge.core.arrays import Array

_UNMEASURED = Repeatability(source="chart", channel=1e-3, lamp=3e-3)
_LEAST = 1e-4
_SWATCH_LEVEL = 0.25
# A mosaic's red and blue see different threads. Whether each lamp's frame has the same ones depends
# on the belt's speed, which need not be the swatch's.
_THREADS = 3e-4 * np.array([1, 0, -1])


def channel_noise(calibration: Calibration, channels: Array) -> Array:
    """(channels, channels) covariance, for cloth of this colour."""
    measured, lamps = calibration.manifest.repeatability or _UNMEASURED, len(calibration.lamps)
    apart = np.array(measured.apart or measured.channel**2 * np.eye(3) + measured.lamp**2)
    shared = np.array(measured.shared or np.zeros((3, 3)))
    photons = max(np.linalg.eigvalsh(apart)[0], _LEAST**2)
    if calibration.pixel_format.bayer:
        apart = apart + np.outer(_THREADS, _THREADS)
    shares = np.kron(np.eye(lamps), apart) + np.kron(np.ones((lamps, lamps)), shared)
    level = np.maximum(channels, 1e-3)
    return np.asarray(shares * np.outer(level, level) + np.diag(photons * _SWATCH_LEVEL * level))
