"""What one calibration's camera would read, of a colour that another's has read.

The change between their charts is a Gaussian process, whose parts are the things that can change:
each channel's gain and black, each lamp's spectrum, and the sensor's. The charts say how much there
is of each, so mere noise changes nothing.
"""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.optimize import minimize

from edge.calibration.dyed import Spectrum, draws
from edge.calibration.model import Calibration
from edge.calibration.sensitivities import smooth_kernel
from edge.core.arrays import Array
from edge.core.blas import single_threaded_blas

_LAMP_NM, _SENSOR_NM = 15.0, 30.0  # Over which each changes
_FIRST_SIZE, _SIZES = 3e-3, (1e-6, 3.0)
_LEAST_NOISE = 5e-5
_SHADE_SHARE = 0.05  # Real shades' spectra stray far less than the estimate's wide prior allows.


@dataclass(frozen=True, eq=False)
class Carried:
    channels: Array
    errors: Array  # (n, channels): random draws of how far it may be out


class Carrier:
    """From one calibration to another."""

    def __init__(self, source: Calibration, target: Calibration) -> None:
        self._same = np.kron(
            np.equal.outer(np.array(source.lamps), np.array(target.lamps)), np.eye(3)
        )
        other_chart = (target.reflectances - source.reflectances) @ source.sensitivities.mean[:-1]
        change = (target.chart - (source.chart + other_chart) @ self._same).T.ravel()
        self._parts = _parts(target.sensitivities.mean[:-1])
        spectra = np.column_stack([target.reflectances, np.ones(len(target.chart))])
        self._seen = np.kron(np.eye(target.chart.shape[1]), spectra)
        level = np.maximum(target.chart.T.ravel(), 0.01)
        terms = [self._seen @ part @ self._seen.T for part in self._parts]
        with single_threaded_blas():
            *sizes, noise = _likeliest([*terms, np.diag(level * (level + 0.2))], change)
            prior = np.tensordot(sizes, self._parts, 1)
            spread = self._seen @ prior @ self._seen.T + noise * np.diag(level * (level + 0.2))
            gain = np.linalg.solve(spread, self._seen @ prior)
            self._change = (change @ gain).reshape(-1, spectra.shape[1]).T
            self._doubt = prior - prior @ self._seen.T @ gain

    def carry(self, channels: Array, spectrum: Spectrum) -> Carried:
        known, slopes = np.append(spectrum.reflectance, 1), self._change[:-1]
        seen = np.kron(np.eye(slopes.shape[1]), known)
        doubt = seen @ self._doubt @ seen.T + _SHADE_SHARE * slopes.T @ spectrum.covariance @ slopes
        return Carried(channels @ self._same + known @ self._change, draws(doubt))


def _parts(sensitivities: Array) -> Array:
    """Covariances of a change in the sensitivities, channel after channel, each with its black."""
    bands, count = sensitivities.shape
    lamp, colour = np.divmod(np.arange(count), 3)
    own = np.vstack([sensitivities, np.zeros(count)]).T.ravel()
    alone, black = np.eye(count), np.diag(np.eye(bands + 1)[-1])

    def smooth(length_nm: float) -> Array:
        return np.pad(smooth_kernel(length_nm), (0, 1))

    shares = [
        np.kron(alone, np.ones_like(black)),
        np.kron(np.equal.outer(lamp, lamp), smooth(_LAMP_NM)),
        np.kron(np.equal.outer(colour, colour), smooth(_SENSOR_NM)),
    ]
    anything = np.kron(alone, smooth(_SENSOR_NM)) / bands**2
    return np.array(
        [*(each * np.outer(own, own) for each in shares), np.kron(alone, black), anything]
    )


def _likeliest(terms: list[Array], seen: Array) -> Array:
    """The variance of each term, the last being noise, under which `seen` is most likely."""

    def cost(logs: Array) -> tuple[float, Array]:
        factor = cho_factor(np.tensordot(np.exp(logs), terms, 1))
        inverse = cho_solve(factor, np.eye(len(seen)))
        slope = inverse - np.outer(*[inverse @ seen] * 2)
        value = seen @ inverse @ seen + 2 * np.log(factor[0].diagonal()).sum()
        return value, np.exp(logs) * np.tensordot(terms, slope)

    bounds = 2 * np.log([*[_SIZES] * (len(terms) - 1), (_LEAST_NOISE, 1.0)])
    first = np.full(len(terms), 2 * np.log(_FIRST_SIZE))
    return np.asarray(np.exp(minimize(cost, first, jac=True, bounds=bounds, tol=1e-5).x))
