"""The simulated station's camera, lamps and layout, and what can go wrong with them."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from edge.calibration.scene import Scene
from edge.colour.spectra import WAVELENGTHS_NM
from edge.core.arrays import Array
from edge.imaging.frames import PixelFormat
from edge.simulator import library

RAIL_SHARE = 0.1  # Of the frame's width, on each side of the belt
WHITE_REFERENCE = 0.85
BLACK_REFERENCE = 0.012


def _dark_green_belt() -> Array:
    return np.asarray(0.012 + 0.012 * np.exp(-(((WAVELENGTHS_NM - 520) / 50) ** 2)))


@dataclass(frozen=True, eq=False)
class Optics:
    """A camera and its lamps. Parts move down, with a white strip left and a black one right."""

    width_px: int = 320
    height_px: int = 256
    pixel_format: PixelFormat = field(
        default_factory=lambda: PixelFormat(bayer="RGGB", encoding="linear", bits=12)
    )
    field_mm: float = 200.0  # The frame's width at the belt
    references: bool = True  # False: the belt fills the frame
    belt: Array = field(default_factory=_dark_green_belt)  # (31,) reflectance
    sensitivities: Array = field(default_factory=library.camera_sensitivities)  # (31, 3)
    lamps: Mapping[str, Array] = field(default_factory=library.led_lamps)  # (31,) each
    white_level: float = 0.85  # Of a perfect white's brightest channel, as a share of full scale
    vignetting: float = 0.25  # Light lost in a corner, roughly; each lamp's is different
    black_level: float = 0.015
    full_well_e: float = 10_000.0  # Sets the shot noise; math.inf for none
    read_noise: float = 3e-4  # As a share of full scale
    fixed_pattern: float = 0.005  # Spread of the pixels' gains
    flicker: float = 0.003  # Spread of a lamp's output from one exposure to the next

    @property
    def mm_per_px(self) -> float:
        return self.field_mm / self.width_px

    @property
    def view_width_mm(self) -> float:
        return self.field_mm * (1 - 2 * RAIL_SHARE * self.references)

    @property
    def view_length_mm(self) -> float:
        return self.height_px * self.mm_per_px

    @property
    def scene(self) -> Scene:
        if not self.references:
            return Scene(mm_per_px=self.mm_per_px)
        return Scene(
            view=(RAIL_SHARE, 0.0, 1 - RAIL_SHARE, 1.0),
            white=(0.01, 0.05, RAIL_SHARE - 0.01, 0.95),
            black=(1.01 - RAIL_SHARE, 0.05, 0.99, 0.95),
            mm_per_px=self.mm_per_px,
        )

    def response(self, lamp: str, shift_nm: float = 0.0) -> Array:
        """(31, 3): reflectance to signal, as a share of full scale, where the lamp is brightest."""
        power = self.lamps[lamp]
        shifted = np.interp(WAVELENGTHS_NM - shift_nm, WAVELENGTHS_NM, power)
        scale = self.white_level / (power @ self.sensitivities).max()
        return np.asarray(shifted[:, None] * self.sensitivities * scale)


def photographic(width_px: int = 640, height_px: int = 512, field_mm: float = 200.0) -> Optics:
    """An evenly lit sRGB camera with one lamp, through which a Picture keeps its own colours."""
    return Optics(
        width_px,
        height_px,
        PixelFormat(),
        field_mm,
        references=False,
        sensitivities=library.srgb_response(),
        lamps={"D65": np.ones(len(WAVELENGTHS_NM))},
        white_level=1.0,
        vignetting=0.0,
        black_level=0.0,
        flicker=0.0,
    )


@dataclass(frozen=True)
class Conditions:
    """The state of the station at one exposure. The default is as it was calibrated."""

    drift: float = 0.0  # Change of every lamp's output, as a share; red moves more, as in hot LEDs
    dead: frozenset[str] = frozenset()  # Lamps that do not light
    miswired: Mapping[str, str] = field(default_factory=dict)  # The lamp asked for: the one lit
    dirt: float = 0.0  # Share of the white reference that lint covers
    defocus_px: float = 0.0
    stray: float = 0.0  # Light on the belt and not on the references, as a share of the lamp's
    white_dust: float = 0.0  # The share of the white reference's light that a film of dust takes
    black_dust: float = 0.0  # The reflectance that it adds to the black one
    smudge: float = 0.0  # The share of the light that a smudge on the lens takes, at its middle
    shift_nm: float = 0.0  # Of every lamp's spectrum


AS_CALIBRATED = Conditions()
