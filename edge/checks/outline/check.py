"""The outline check of a tile."""

import numpy as np

from edge.checks.check import Check
from edge.checks.part import Part
from edge.checks.sorting.model import StoneModel
from edge.checks.specification import Specification
from edge.checks.verdict import OK, Finding
from edge.core.arrays import Array, Arrays
from edge.core.errors import STATION_FAULT

_SIZE_TOLERANCE = 0.2  # Of a side's logarithm; two tiles in a row differ by 0.69


class OutlineCheck(Check):
    """Whether one whole tile is in view, of a size that was taught."""

    name = "outline"
    model: StoneModel

    def measure(self, part: Part) -> Arrays:
        location = part.location
        long_px, short_px = location.outline.size_px
        values = {
            "lamp": part.calibration and part.calibration.lamps[0],
            "drift": location.drift,
            "absent": location.absent,
            "fault": location.fault,
            "flaw": location.flaw,
            "size_mm": location.size_mm,
            "aspect": long_px / short_px if location.on_belt else None,
        }
        return {name: np.asarray(value) for name, value in values.items() if value is not None}

    def judge(self, measurement: Arrays, specification: Specification) -> Finding:
        seen = measurement
        figures = {"drift": {str(seen["lamp"]): float(seen["drift"])}} if "drift" in seen else {}
        if "absent" in seen:
            code = STATION_FAULT if seen["fault"] else "no_part"
            return Finding("uninspected", code, str(seen["absent"]), figures)
        if "flaw" in seen:
            return Finding("review", "not_whole", str(seen["flaw"]), figures, casts_doubt=True)
        if unlike := self._untaught_size(seen):
            reason = f"touching or broken tiles: none was taught {unlike}"
            return Finding("review", "wrong_size", reason, figures, casts_doubt=True)
        return Finding("pass", OK, "", figures)

    def _untaught_size(self, seen: Arrays) -> str | None:
        """Tiles that touch along a whole side look like one, but of another size."""
        manifest = self.model.manifest
        if "size_mm" in seen and manifest.sizes_mm:
            if not _among(seen["size_mm"], np.array(manifest.sizes_mm)):
                return "near {:.0f} x {:.0f} mm".format(*seen["size_mm"])
        elif "aspect" in seen and not _among(seen["aspect"], np.array(manifest.aspects)[:, None]):
            return f"with sides of {seen['aspect']:.1f} to 1"
        return None


def _among(sides: Array, taught: Array) -> bool:
    return bool((np.abs(np.log(sides / taught)) < _SIZE_TOLERANCE).all(axis=1).any())
