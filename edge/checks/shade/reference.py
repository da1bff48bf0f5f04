"""One colour of a standard: the Lab of what is near it, and how sure a difference from it is."""

import math
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np

from edge.calibration.dyed import (
    ZONE_CAUTION,
    Trials,
    difference_error,
    estimate_spectrum,
    local_map,
    trial_dyeings,
)
from edge.calibration.model import Calibration
from edge.colour.difference import ciede2000
from edge.colour.spaces import xyz_to_lab
from edge.colour.spectra import Viewing, weights
from edge.core.arrays import Array
from edge.core.settings import Settings

_LEAST_DE00 = 0.03  # What the references and the flat field leave over
_ZONE_NOISE = 1.5  # A quarter's, beside that of two wholes
_CLEAR_OF_NOISE_DE00 = 0.4  # From the whole to a zone
_UNKNOWN_CAMERA = 0.07  # A share of a difference: what one lamp's 3x3 usually gets wrong


class Hitch(Settings):
    """A customer's digital standard, and the spectrophotometer's reading of the taught swatch."""

    name: str
    standard: tuple[float, ...]
    swatch: tuple[float, ...]


@dataclass(frozen=True)
class Uncertainty:
    """The standard deviation of a measured difference, in dE00."""

    fixed: float
    share: float  # Of the distance from the colour that was taught


class Reference:
    """`local`: by a map that is fitted for this shade. Otherwise by the calibration's own."""

    def __init__(
        self,
        calibration: Calibration,
        channels: Array,
        observer: int,
        local: bool = True,
        hitch: Hitch | None = None,
    ) -> None:
        self.channels, self._calibration, self._hitch = channels, calibration, hitch
        self._observer = observer
        self._maps: tuple[Array, Array] | None = None  # For the whole, and from it to a zone
        self._spectrum = np.array(hitch.swatch) if hitch else None
        if local and calibration.is_measured:
            if self._spectrum is None:
                self._spectrum = estimate_spectrum(calibration, channels).reflectance
            near = partial(local_map, calibration, channels, self._spectrum)
            self._maps = near(), near(ZONE_CAUTION)
        self._under, self.uncertainty = cache(self._tables), cache(self._uncertainty)

    def labs(self, channels: Array, illuminants: tuple[str, ...]) -> Array:
        """(illuminants, n, 3) from (n, channels)."""
        to_xyz, _, own_xyz, _ = self._under(illuminants)
        return xyz_to_lab((channels - self.channels) @ to_xyz + own_xyz, 1.0)

    def zone_labs(self, means: Array, illuminants: tuple[str, ...]) -> Array:
        """The same, for the whole of a piece and then its zones."""
        to_xyz, to_zone, own_xyz, _ = self._under(illuminants)
        whole = (means[:1] - self.channels) @ to_xyz + own_xyz
        wary, bold = (xyz_to_lab(whole + (means - means[0]) @ e, 1.0) for e in (to_zone, to_xyz))
        # The wary map understates a zone that is truly off, and is only needed against noise.
        off = ciede2000(wary[0, 0], wary[0])[:, None] ** 2
        return np.asarray(wary + (bold - wary) * off / (off + _CLEAR_OF_NOISE_DE00**2))

    def standard_labs(self, illuminants: tuple[str, ...]) -> Array:
        """(illuminants, 1, 3): of the digital standard, if there is one."""
        return self._under(illuminants)[-1]

    @cached_property
    def swatch_de00(self) -> float:
        """From the digital standard to the colour that the camera was taught."""
        under = ("D65",)
        return float(ciede2000(self.standard_labs(under), self.labs(self.channels, under))[0, 0])

    def reflectance(self, illuminant: str = "D65") -> Array:
        if self._spectrum is not None:
            return self._spectrum
        return np.asarray(self.channels @ self._calibration.map_for(illuminant))

    def _tables(self, illuminants: tuple[str, ...]) -> tuple[Array, Array, Array, Array]:
        tables = np.stack([*map(self._weights, illuminants)])
        own_xyz = np.stack([*map(self.reflectance, illuminants)])[:, None] @ tables
        standard_xyz = np.array([self._hitch.standard]) @ tables if self._hitch else own_xyz
        to_xyz, to_zone = np.stack([*map(self._maps_for, illuminants)], axis=1) @ tables
        return to_xyz, to_zone, own_xyz, xyz_to_lab(standard_xyz, 1.0)

    def _weights(self, illuminant: str) -> Array:
        table = weights(
            Viewing.model_validate({"illuminant": illuminant, "observer": self._observer})
        )
        return np.asarray(table / table.sum(axis=0))

    def _maps_for(self, illuminant: str) -> Array:
        return np.array(self._maps or [self._calibration.map_for(illuminant)] * 2)

    @cached_property
    def _trials(self) -> Trials:
        return trial_dyeings(self._calibration, self.channels, self.reflectance())

    def _uncertainty(self, illuminant: str) -> Uncertainty:
        """From random dyeings, measured as this station would measure them."""
        own, table = self.reflectance(illuminant), self._weights(illuminant)
        (noise, share), (in_zone, _) = (
            difference_error(self._trials, own, each, table) for each in self._maps_for(illuminant)
        )
        if not self._calibration.is_measured:
            return Uncertainty(_LEAST_DE00, math.hypot(share, _UNKNOWN_CAMERA))
        return Uncertainty(math.hypot(noise, _ZONE_NOISE * in_zone, _LEAST_DE00), share)
