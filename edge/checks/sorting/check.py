"""The class check: from a tile's picture to its class, and from the class to its route."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from edge.checks.check import Check, Placement
from edge.checks.part import Part, PartReader
from edge.checks.sorting.model import StoneModel
from edge.checks.specification import Specification
from edge.checks.verdict import OK, Finding
from edge.core.arrays import Array, Arrays
from edge.core.errors import NOT_A_NUMBER, InputError
from edge.inference.choice import open_runner

# FP16 moves the features by about a thousandth of their length; a wrong engine, by tenths.
FEATURE_TOLERANCE = 0.02
_SCORE_TOLERANCE = 0.05


class ClassCheck(Check):
    """Which type or grade of stone a tile is, and whether that is wanted."""

    name = "class"
    model: StoneModel

    def __init__(self, model: StoneModel, placement: Placement) -> None:
        super().__init__(model, placement)
        backbone = model.backbone
        if isinstance(backbone, Path):
            backbone = open_runner(backbone, placement.runner, placement.cache)
        self._backbone, self.runner = backbone, backbone.name

    def measure(self, part: Part) -> Arrays:
        """`tile` is for `picture` alone: `judge` works without it."""
        tile = part.straightened(self.model.manifest.size_px)
        measurement = {"tile": tile, "clipped": np.asarray(part.location.clipped)}
        if part.location.absent is None:
            measurement["features"] = self._backbone.run(tile[None])[0]
        return measurement

    def judge(self, measurement: Arrays, specification: Specification) -> Finding:
        if "features" not in measurement:
            return Finding("uninspected", "no_part", "there is no tile to classify")
        finding = classify(self.model, measurement["features"], specification)
        clipped, allowed = measurement["clipped"], self.model.manifest.most_clipped
        if clipped > allowed and finding.outcome != "uninspected":
            reason = f"glare: {clipped:.0%} of the tile is clipped, and {allowed:.0%} is allowed"
            return replace(finding, outcome="review", code="glare", reason=reason)
        return finding

    def picture(self, measurement: Arrays) -> Array:
        """Exactly what the backbone saw, so it can be sorted into a class and trained on."""
        return measurement["tile"]

    def self_test(self, reader: PartReader, specification: Specification) -> None:
        tile, expected = self.model.sample_tile, self.model.sample_features[None]
        size_px = self.model.manifest.size_px
        photograph = PartReader(None, reader.imager, all_lamps=False, strict=False).read(tile)
        if not np.array_equal(photograph.straightened(size_px), tile):
            raise InputError("the stored tile is sampled wrongly here; choose the cpu runner")
        found, scores = self._backbone.run(tile[None]), self.model.elm.scores
        if not (
            found.shape == expected.shape
            and np.linalg.norm(found - expected) <= FEATURE_TOLERANCE * np.linalg.norm(expected)
            and np.allclose(scores(found), scores(expected), atol=_SCORE_TOLERANCE)
        ):
            raise InputError(
                f"its stored tile gives another result on {self.runner}; "
                "train the model again, or choose the cpu runner"
            )
        for part in reader.plain_parts():
            part.straightened(size_px)

    def close(self) -> None:
        self._backbone.close()


def classify(model: StoneModel, features: Array, specification: Specification) -> Finding:
    """The finding on a whole, well-lit tile."""
    with np.errstate(invalid="ignore", over="ignore"):
        scores = model.elm.scores(features[None])[0]
        novelty = float(model.novelty.score(features[None])[0])
    if not np.isfinite([*scores, novelty]).all():
        reason = "the network gave values that are not numbers (NaN)"
        return Finding("uninspected", NOT_A_NUMBER, reason)
    if novelty > 1:
        reason = "unknown stone: it is unlike every class that was taught"
        return Finding("review", "unknown_class", reason)
    best, second = np.argsort(-scores)[:2]
    label, runner_up = model.manifest.classes[best], model.manifest.classes[second]
    figures = {"label": label, "confidence": float(np.clip(scores[best], 0, 1))}
    if scores[best] - scores[second] < (specification.close_call or 0):
        reason = f"a close call between {label} and {runner_up}"
        return Finding("review", "close_call", reason, figures)
    route = (specification.routes or {}).get(label)
    if route is None:
        reason = f"{label} has no route yet; give it one with shadeline product set"
        return Finding("review", "no_route", reason, figures)
    if route == "reject":
        return Finding("reject", "unwanted_class", f"{label} is not wanted", figures)
    if route == "pass":
        return Finding("pass", OK, f"{label} is wanted", figures)
    return Finding("pass", OK, f"{label} goes to gate {route}", {**figures, "gate": route})
