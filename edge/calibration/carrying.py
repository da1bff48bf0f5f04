"""What one calibration's camera would read, of a colour that another's has read."""

from dataclasses import dataclass

import numpy as np

from edge.calibration.dyed import Spectrum, draws
from edge.calibration.model import Calibration
from edge.calibration.sensitivities import fit_sensitivities
from edge.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Carried:
    channels: Array
    errors: Array  # (n, channels): random draws of how far it may be out


def carry(channels: Array, spectrum: Spectrum, source: Calibration, target: Calibration) -> Carried:
    """Only the change between the two charts is fitted, so what is mere noise changes nothing."""
    same_lamp = np.equal.outer(np.array(source.lamps), np.array(target.lamps))
    same = np.kron(same_lamp, np.eye(3))
    other_chart = (target.reflectances - source.reflectances) @ source.sensitivities.mean[:-1]
    change = fit_sensitivities(
        target.chart - (source.chart + other_chart) @ same, target.reflectances
    )
    known, slopes = np.append(spectrum.reflectance, 1), change.mean[:-1]
    doubt = change.doubt(np.outer(known, known)) + slopes.T @ spectrum.covariance @ slopes
    return Carried(channels @ same + known @ change.mean, draws(doubt))
