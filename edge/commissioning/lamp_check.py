"""Whether each lamp lights, is the lamp that it should be, and is as it was calibrated."""

from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from edge.calibration.model import Calibration
from edge.calibration.scene import Scene
from edge.commissioning.diagnosis import Diagnosis
from edge.commissioning.levels import Levels, levels_of
from edge.core.arrays import Array
from edge.imaging.frames import LAMPS, Exposure, PixelFormat
from edge.imaging.imager import open_imager

LEAST_SIGNAL = 0.002  # Of full scale; a black belt gives five times this
MAX_CLIPPED = 0.01
MAX_STRAY_SHARE = 0.03


def check_lamps(
    lit: Mapping[str, Exposure],
    dark: Exposure,
    pixel_format: PixelFormat,
    scene: Scene,
    calibration: Calibration | None,
    drift_warning: float,
) -> Iterator[Diagnosis]:
    """`calibration` must fit the frames."""
    imager = open_imager("cpu")
    unlit = levels_of(dark.pixels, pixel_format, scene, imager)
    signals = {}
    for lamp, frame in lit.items():
        name, level = f"lamp {lamp}", levels_of(frame.pixels, pixel_format, scene, imager)
        signal = _brightest(level) - _brightest(unlit)
        if signal.max() < LEAST_SIGNAL:
            remedy = "check its power and wiring, the lens cap, and lamps.fitted"
            yield Diagnosis(name, "failed", "the picture is no brighter with it on", remedy)
            continue
        signals[lamp] = signal
        detail = f"peak {level.peak:.0%} of full scale"
        if level.clipped > MAX_CLIPPED:
            remedy = "shorten camera.exposure_us or dim the lamp, then calibrate"
            yield Diagnosis(name, "failed", f"{level.clipped:.0%} of the picture clips", remedy)
        elif calibration and calibration.scene.white and lamp in calibration.lamps:
            grid = imager.reduce(frame.pixels, pixel_format)
            drift = calibration.normalise(lamp, grid.mean, grid.clipped)[1]
            detail += f", {drift.share:+.1%} since the calibration"
            if drift.fault:
                yield Diagnosis.failure(name, drift.fault, "calibrate again")
            elif abs(drift.share) > drift_warning:
                yield Diagnosis(name, "warning", detail, "let it warm up, or calibrate again")
            else:
                yield Diagnosis(name, "ok", detail)
        else:
            yield Diagnosis(name, "ok", detail)
    if not pixel_format.mono:
        yield from _check_order(signals)
    yield from _check_stray_light(unlit, signals)


def _brightest(level: Levels) -> Array:
    return level.mean if level.white is None else level.white


def _check_order(signals: Mapping[str, Array]) -> Iterator[Diagnosis]:
    """From D65 to A each lamp is warmer than the last, whatever the camera and the surface."""
    for cooler, warmer in pairwise(lamp for lamp in LAMPS if lamp in signals):
        (cool_red, _, cool_blue), (warm_red, _, warm_blue) = signals[cooler], signals[warmer]
        if warm_red * cool_blue < 1.03 * cool_red * warm_blue:
            detail = f"lamp {warmer} is no warmer than lamp {cooler}"
            yield Diagnosis("lamp order", "failed", detail, "wire each lamp to its own output")
            return


def _check_stray_light(unlit: Levels, signals: Mapping[str, Array]) -> Iterator[Diagnosis]:
    """In the dark, only light from outside can make the white reference outshine the belt."""
    if unlit.white is None or not signals:
        return
    share = np.max(unlit.white - unlit.mean) / min(signal.max() for signal in signals.values())
    if share > MAX_STRAY_SHARE:
        detail = f"with the lamps off, {share:.0%} of their light remains"
        yield Diagnosis("stray light", "failed", detail, "close the hood")
