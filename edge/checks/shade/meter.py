"""From channels of any colour to Lab, by the calibration's own maps."""

import cv2
import numpy as np

from edge.calibration.model import Calibration
from edge.colour.difference import ciede2000
from edge.colour.spaces import (
    SRGB_TO_XYZ,
    SRGB_WHITE,
    srgb_bytes,
    srgb_decode,
    srgb_encode,
    xyz_to_lab,
)
from edge.colour.spectra import Viewing, weights, white_of
from edge.core.arrays import Array
from edge.imaging.frames import LAMPS

BAND_NM = 10


class Meter:
    """A colorimeter. Near a standard, `Reference` is the better one."""

    def __init__(self, calibration: Calibration, viewing: Viewing) -> None:
        self._calibration = calibration
        daylight = viewing.model_copy(update={"illuminant": LAMPS[0]})
        self._weights = weights(viewing) / white_of(viewing)
        self._to_xyz = calibration.map_for(viewing.illuminant) @ self._weights
        # A cell is too noisy to fuse, so cells are seen by the first lamp alone.
        self.cell_to_xyz = calibration.single_map @ (weights(daylight) / white_of(daylight))

    def labs(self, channels: Array) -> Array:
        """(n, 3) from (n, channels)."""
        return xyz_to_lab(channels @ self._to_xyz, 1.0)

    def sensitivities(self, channels: Array) -> tuple[float, float, float]:
        """The dE00 for each unit of gain, of added reflectance, and for each nanometre of shift."""
        gain, offset = 0.01, 0.0002
        labs = self.labs(np.array([channels, channels * (1 + gain), channels + offset]))
        by_gain, by_offset = ciede2000(labs[0], labs[1:]).tolist()
        spectrum = channels @ self._calibration.map_for(LAMPS[0])
        pair = np.array([spectrum, spectrum + np.gradient(spectrum) / BAND_NM])
        by_shift = float(ciede2000(*xyz_to_lab(pair @ self._weights, 1.0)))
        return by_gain / gain, by_offset / offset, by_shift

    def picture(self, cells: Array) -> Array:
        to_rgb = np.linalg.inv(SRGB_TO_XYZ) @ (self.cell_to_xyz * SRGB_WHITE).T
        return srgb_bytes(cv2.transform(cells, to_rgb))

    def one_count_de00(self, channels: Array, full_scale: int) -> float:
        """How far one count more in every channel moves this colour."""
        calibration = self._calibration
        response = calibration.responses[calibration.lamps[0]]
        signal = response.typical_signal(channels[:3])
        step: Array | float = 1 / full_scale
        if calibration.pixel_format.encoding == "srgb":
            level = srgb_encode(signal + np.median(response.dark))
            step = srgb_decode(level + step) - srgb_decode(level)
        even = np.array([[signal, signal + step]]) * np.median(response.flat.reshape(-1, 3), axis=0)
        return float(ciede2000(*xyz_to_lab(response.toned(even)[0] @ self.cell_to_xyz, 1.0)))
