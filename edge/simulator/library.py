"""Measured spectra from the colour-science package, on the product's wavelengths."""

from functools import cache

import numpy as np

from edge.colour.spectra import Viewing, colour_science, resample, weights
from edge.core.arrays import Array, Arrays

# The CIE's typical white LEDs at 6600, 5100 and 2700 K.
LED_FOR_LAMP = {"D65": "LED-B5", "D50": "LED-B4", "A": "LED-V1"}


@cache
def led_lamps() -> Arrays:
    illuminants = colour_science().SDS_ILLUMINANTS
    return {lamp: resample(illuminants[led]) for lamp, led in LED_FOR_LAMP.items()}


@cache
def camera_sensitivities() -> Array:
    """(31, 3): a Nikon D5100's sensor, as the National Physical Laboratory measured it."""
    camera = colour_science().MSDS_CAMERA_SENSITIVITIES["Nikon 5100 (NPL)"]
    return np.stack([resample(channel) for channel in camera.to_sds()], axis=1)


@cache
def srgb_response() -> Array:
    """(31, 3): reflectance to linear sRGB under D65. A perfect white gives (1, 1, 1)."""
    to_rgb = colour_science().RGB_COLOURSPACES["sRGB"].matrix_XYZ_to_RGB
    response: Array = weights(Viewing(illuminant="D65", observer=2)) @ to_rgb.T
    return np.asarray(response / response.sum(axis=0))


@cache
def shades() -> Array:
    """(n, 31) reflectances for standards: colour rendering samples, none of them on the chart."""
    samples = colour_science().quality.SDS_VS["NIST CQS 9.0"]
    return np.array([resample(sample) for sample in samples.values()])
