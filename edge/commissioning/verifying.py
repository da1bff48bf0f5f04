"""Proving a station by measuring a product's own standard swatch, which should read the same."""

import time
from contextlib import closing

from edge.calibration.model import required_calibration
from edge.checks.shade.check import part_reader
from edge.checks.shade.judge import FROM_SWATCH
from edge.commissioning.standard import ShadeProduct
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.imaging.frames import Frames
from edge.imaging.imager import open_imager
from edge.products.loading import load_for_station
from edge.station.watch.frame import read_belt
from edge.station.watch.optics import Baseline, References
from edge.station.watch.verification import Verification

PASS_SHARE = 0.5  # Of the error at which grading stops: the references may add as much again.


def verify(station: StationFolder, product: ShadeProduct, frames: Frames) -> Verification:
    """The result is saved, and a running station follows it. One that fails stops the grading."""
    calibration = required_calibration(station)
    with closing(load_for_station(station, product.bundle_id, "cpu").inspector) as inspector:
        verdict, sensitivity = (
            inspector.inspect(frames),
            inspector.sensitivity(product.specification),
        )
    if verdict.de00 is None or sensitivity is None:
        raise InputError(f"the swatch was not measured: {verdict.reason}")
    error_de00 = verdict.checks["shade"].figures.get(FROM_SWATCH, verdict.de00)
    baseline = Baseline()
    if calibration.shows_belt:
        references = References(calibration, baseline)
        first = part_reader(calibration).read(frames).frames[0]
        references.see(read_belt(first.pixels, calibration, open_imager("cpu")))
        baseline = references.as_baseline()
    result = Verification(
        calibration_id=calibration.id,
        time_s=time.time(),
        product=product.name,
        error_de00=error_de00,
        passed=error_de00 <= PASS_SHARE * sensitivity.limit,
        baseline=baseline,
    )
    result.save(station)
    return result
