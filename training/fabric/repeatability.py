"""How well the station agrees with itself on one swatch."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.calibration.model import Calibration
from edge.checks.specification import Specification
from edge.checks.verdict import Verdict
from edge.colour.difference import Formula, difference_of
from edge.commissioning.bench import Bench
from edge.core.errors import InputError
from training.fabric.train import train_fabric

# The gauge rule: six deviations may take up 30% of the band, which is twice the tolerance.
DEVIATIONS_IN_TOLERANCE = 10


@dataclass(frozen=True)
class Repeatability:
    passes: int
    spread: float  # Root mean square difference from the mean, in the zone where it is largest
    worst: float  # Of any one zone on any one pass

    @property
    def tightest_tolerance(self) -> float:
        return DEVIATIONS_IN_TOLERANCE * self.spread


def measure_repeatability(
    bench: Bench, calibration: Calibration, passes: int, formula: Formula
) -> Repeatability:
    if calibration.pixel_format.mono:
        raise InputError("a mono camera measures no shade; there is no repeatability to find")
    bench.get_ready(calibration)
    samples = bench.passes("standard", passes, calibration.lamps)
    # Only colours are read, so a wide tolerance keeps an uneven swatch from being refused.
    lenient = Specification(formula=formula, tolerance=5.0)
    inspector = train_fabric(
        samples[0], calibration, lenient, name="the swatch", surface=False
    ).inspector()
    return repeatability_of([inspector.inspect(frames) for frames in samples], formula)


def repeatability_of(verdicts: Sequence[Verdict], formula: Formula) -> Repeatability:
    """By zone, since the worst zone is what a tolerance is held against."""
    for number, verdict in enumerate(verdicts, 1):
        if not verdict.zones:
            raise InputError(f"pass {number} was not measured: {verdict.reason}")
    labs = np.array([[zone.lab for zone in verdict.zones] for verdict in verdicts])
    differences = difference_of(formula)(labs.mean(axis=0), labs)
    spread = np.sqrt((differences**2).sum(axis=0) / (len(labs) - 1)).max()
    return Repeatability(len(labs), float(spread), float(differences.max()))
