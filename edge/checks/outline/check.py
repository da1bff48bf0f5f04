"""The outline check."""

from typing import Protocol

import numpy as np

from edge.calibration.belt import NO_PART
from edge.checks.check import Check
from edge.checks.outline.rules import judge_outline
from edge.checks.outline.taught import TaughtOutline
from edge.checks.part import Part, Sensed
from edge.checks.silhouette import Silhouette
from edge.checks.specification import Specification
from edge.checks.verdict import OK, Finding
from edge.core.arrays import Arrays


class Outlined(Protocol):
    @property
    def outline(self) -> TaughtOutline: ...


class OutlineCheck(Check):
    """Whether one whole part is in view, of the shape and size that were taught."""

    name = "outline"
    takes_grey = True
    model: Outlined

    def measure(self, part: Part) -> Arrays:
        arrays = part.traced[0].to_arrays() if part.traced else {}
        return {**arrays, "on_belt": np.asarray(part.on_belt)}

    def judge(self, measurement: Arrays, specification: Specification) -> Finding:
        if not measurement.get("on_belt"):  # All of a photograph is part.
            return Finding("pass", OK, "")
        edge, sensed = Silhouette.from_arrays(measurement), Sensed.from_arrays(measurement)
        if edge is None:
            return Finding("uninspected", "no_part", NO_PART)
        return judge_outline(edge, self.model.outline, sensed, specification)
