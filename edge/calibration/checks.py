"""Reasons to refuse a calibration, each with its likely cause."""

import numpy as np

from edge.calibration.patches import GREYS, NAMES, Patches, patch_name
from edge.calibration.tone import grey_power
from edge.colour.spectra import band_reflectances
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.imaging.frames import PixelFormat

MAX_CLIPPED = 0.02
MAX_DIFFERENCE_ERROR = 0.3  # Of a difference of 1 dE00; with more, nothing could pass.
_STRAY_DE00 = 8.0
_STRAY_RATIO = 6.0
_POWER_RANGE = (0.6, 1.7)
_WRONG_COLOURS = "check that this is a colour camera, a white light and the right chart"
_MISPLACED = "check that all of the chart shows, and --corners if you gave them"


class MixedUpError(InputError):
    """The channels do not follow the chart's red, green and blue."""


def check_exposure(patches: Patches, lamp: str) -> None:
    worst = int(patches.clipped.argmax())
    if patches.clipped[worst] > MAX_CLIPPED:
        raise InputError(
            f"{patch_name(worst)} is clipped under lamp {lamp}; lower the exposure or any glare"
        )
    level = patches.mean.mean(axis=1)
    uneven = patches.spread > 0.2 * level + 0.01 * level.max()
    if uneven.sum() > 2:
        raise InputError(f"the chart is misplaced: patches straddle their edges; {_MISPLACED}")
    if uneven.any():
        raise InputError(
            f"{patch_name(int(uneven.argmax()))} is uneven under lamp {lamp}; clean or uncover it"
        )


def check_layout(seen: Array, reflectances: Array, form: PixelFormat, lamp: str) -> None:
    """`seen` is (24, 3), flat-fielded."""
    greys, bands = seen[GREYS], band_reflectances(reflectances)
    falling = np.diff(greys.mean(axis=1)) < 0
    if falling.sum() < len(falling) - 1:
        raise InputError(f"the chart is misplaced: its greys are out of order; {_MISPLACED}")
    if not falling.all():
        first = NAMES.index("white") + int(falling.argmin())
        raise InputError(
            f"{patch_name(first)} is no lighter than {patch_name(first + 1)} under lamp {lamp}; "
            "clean or uncover them"
        )
    balanced = (seen - greys[-1]) / np.maximum(np.ptp(greys, axis=0), 1e-9)
    chroma, wanted = (v - v.mean(axis=1, keepdims=True) for v in (balanced, bands))
    likeness = chroma.T @ wanted / (np.linalg.norm(chroma, axis=0) + 1e-12)[:, None]
    likeness /= np.linalg.norm(wanted, axis=0)
    if (likeness.diagonal() < 0.3).any():
        swapped = not form.bayer and (likeness[::-1].diagonal() >= 0.3).all()
        raise MixedUpError(
            f"red, green and blue are mixed up under lamp {lamp}; "
            + ("red and blue were saved the wrong way round" if swapped else _WRONG_COLOURS)
        )
    power = grey_power(greys, bands[GREYS])
    if not _POWER_RANGE[0] < power < _POWER_RANGE[1]:
        likely = "linear" if power > 1 else "srgb"
        remedy = f"try --encoding {likely}" if likely != form.encoding else "turn the gamma off"
        raise InputError(
            f"the greys do not fit the {form.encoding} encoding; {remedy}, or light the chart "
            "evenly and without reflections"
        )


def check_patches(errors: Array, lamp: str) -> None:
    """`errors` is each patch's held-out dE00."""
    worst = int(errors.argmax())
    if errors[worst] > max(_STRAY_DE00, _STRAY_RATIO * np.median(errors)):
        raise InputError(
            f"{patch_name(worst)} is {errors[worst]:.0f} dE00 off under lamp {lamp}; "
            "clean or uncover it, or give this chart's own --reference"
        )


def check_fit(difference_error: float, held_out_de00: float) -> None:
    """A camera grades differences, so its error in absolute colour alone refuses nothing."""
    if not difference_error < MAX_DIFFERENCE_ERROR:
        raise InputError(
            f"the fit is bad: a difference of 1 dE00 would be {difference_error:.2f} out, and the "
            f"patches are {held_out_de00:.1f} off; light the chart evenly or add a white shot, and "
            "turn the camera's own colour processing off"
        )
