"""The shade check."""

import cv2
import numpy as np

from edge.calibration.model import Calibration
from edge.checks.check import Check, Placement, Sensitivity
from edge.checks.part import Part, PartReader
from edge.checks.shade.cloth import find_cloth
from edge.checks.shade.model import FabricModel
from edge.checks.shade.pictures import worst_zone
from edge.checks.silhouette import Rim
from edge.checks.specification import Specification
from edge.checks.verdict import Finding, Verdict
from edge.core.arrays import Array, Arrays
from edge.core.errors import InputError
from edge.imaging.imager import open_imager

_PICTURE_ZOOM = 4
_OF_A_ZONE = ("off_shade", "off_limit", "shaded", "borderline")
_LIGHT_SHARE = 0.125  # With the watch's lag, it passes nothing that is 0.3 past a tolerance of 1.


class ShadeCheck(Check):
    """Whether cloth is the standard's colour, all over."""

    name = "shade"
    measures_colour = True
    model: FabricModel

    def __init__(self, model: FabricModel, placement: Placement) -> None:
        super().__init__(model, placement)
        self._judge = model.judge(placement)

    def measure(self, part: Part) -> Arrays:
        return self._judge.measure(part)

    def sensitivity(self, specification: Specification) -> Sensitivity:
        tolerance = specification.shade_limits()[1]
        judge, pattern = self._judge, self._judge.standard.pattern
        colours = [judge.standard_channels, *(pattern.channels if pattern else ())]
        gain, offset, shift = np.max([*map(judge.meter.sensitivities, colours)], axis=0).tolist()
        return Sensitivity(gain, offset, shift, limit=_LIGHT_SHARE * (1 + tolerance))

    def objection(self, specification: Specification) -> str | None:
        return self._judge.objection(specification)

    def judge(self, measurement: Arrays, specification: Specification) -> Finding:
        return self._judge(measurement, specification)

    def picture(self, measurement: Arrays) -> Array:
        calibration = self._judge.calibration
        first = (calibration.lamps[0], measurement["mean"][0], measurement["clipped"][0])
        cells = self._judge.meter.picture(calibration.normalise(*first)[0])
        return cv2.resize(cells, None, fx=_PICTURE_ZOOM, fy=_PICTURE_ZOOM)

    def marked(self, measurement: Arrays, verdict: Verdict) -> Array | None:
        own = verdict.checks[self.name]
        if verdict.flaws or not verdict.zones or own.code not in _OF_A_ZONE:
            return None
        cloth = find_cloth(self._judge.calibration, measurement, {})
        across, along = [zone.score for zone in verdict.zones], list(own.figures["along"])
        return worst_zone(cloth, self._judge.meter, across, along)

    def self_test(self, reader: PartReader, specification: Specification) -> None:
        manifest = self.model.manifest
        taught = Specification(formula=manifest.grader_formula, tolerance=specification.tolerance)
        figures = self.model.judge()(self.model.sample, taught).figures
        found = [*figures.get("lab", [np.nan] * 3), figures.get("score", np.nan)]
        if not np.allclose(found, [*manifest.sample_lab, manifest.sample_score], rtol=0, atol=0.01):
            raise InputError("its stored sample gives another result here; train the model again")
        list(reader.plain_parts())
        speck = np.ones((1, 1), np.uint8)  # The first part must not wait for a compiler.
        rim = Rim(np.nonzero(speck), np.ones((1, 1, 1, 3), np.float32), speck, np.ones(3))
        self._judge.gauge.rim_de00(rim)


def part_reader(calibration: Calibration, bits: int | None = None) -> PartReader:
    """The check's own, for teaching."""
    return PartReader(calibration, open_imager("cpu"), all_lamps=True, strict=True, bits=bits)
