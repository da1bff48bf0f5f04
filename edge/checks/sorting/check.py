"""The class check: from a tile's picture to its class, and from the class to its route."""

from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import Any

import numpy as np

from edge.checks.check import Check, Placement
from edge.checks.part import Part, PartReader
from edge.checks.sorting.model import StoneModel, second_view
from edge.checks.sorting.tone import group_of, tile_lab
from edge.checks.specification import Specification
from edge.checks.verdict import OK, Finding
from edge.core.arrays import Array, Arrays
from edge.core.errors import NOT_A_NUMBER, STATION_FAULT, InputError
from edge.inference.choice import open_runner

# FP16 moves the features by about a thousandth of their length; a wrong engine, by tenths.
FEATURE_TOLERANCE = 0.02
_SCORE_TOLERANCE = 0.05
_SIZE_TOLERANCE = 0.2  # Of a side's logarithm; two tiles in a row differ by 0.69
_CLEAR_LEAD = 0.25  # Of the best class over the next. With more, a second view changes nothing.
_ONE_VIEW = "one_view"
_LOCATED = ("clipped", "drift", "absent", "fault", "flaw", "size_mm")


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
        location = part.location
        long_px, short_px = location.outline.size_px
        values = {
            "lamp": part.calibration and part.calibration.lamps[0],
            "aspect": long_px / short_px if location.on_belt else None,
            **{name: getattr(location, name) for name in _LOCATED},
        }
        measurement = {name: np.asarray(each) for name, each in values.items() if each is not None}
        measurement["tile"] = tile
        if location.absent is None:
            features = self._backbone.run(tile[None])[0]
            measurement[_ONE_VIEW] = np.asarray(is_clear(self.model, features))
            if self.model.first_novelty and not measurement[_ONE_VIEW]:
                features = (features + self._backbone.run(second_view(tile)[None])[0]) / 2
            measurement |= {"features": features, "tile_lab": tile_lab(part, tile)}
        return measurement

    def judge(self, measurement: Arrays, specification: Specification) -> Finding:
        seen = measurement
        drift = {"drift": {str(seen["lamp"]): float(seen["drift"])}} if "drift" in seen else {}
        if "absent" in seen:
            code = STATION_FAULT if seen["fault"] else "no_part"
            return Finding("uninspected", code, str(seen["absent"]), drift)
        finding = classify(
            self.model,
            seen["features"],
            specification,
            seen.get("tile_lab"),
            bool(seen.get(_ONE_VIEW)),
        )
        finding = replace(finding, figures=finding.figures | drift)
        if finding.outcome == "uninspected" or not (doubt := self._doubt(seen, specification)):
            return finding
        return replace(finding, outcome="review", code=doubt[0], reason=doubt[1])

    def _doubt(self, seen: Arrays, specification: Specification) -> tuple[str, str] | None:
        """Why the backbone may not have seen one tile, as it saw the taught ones."""
        manifest = self.model.manifest
        if "flaw" in seen:
            return "not_whole", str(seen["flaw"])
        # Tiles that touch along a whole side look like one. A taught outline tells them exactly.
        if manifest.outline is None and specification.shape != "any":
            touching = "touching or broken tiles: none was taught"
            if "size_mm" in seen and manifest.sizes_mm:
                if not _among(seen["size_mm"], np.array(manifest.sizes_mm)):
                    return "wrong_size", "{} near {:.0f} x {:.0f} mm".format(
                        touching, *seen["size_mm"]
                    )
            elif "aspect" in seen and not _among(
                seen["aspect"], np.array(manifest.aspects)[:, None]
            ):
                return "wrong_size", f"{touching} with sides of {seen['aspect']:.1f} to 1"
        clipped, allowed = seen["clipped"], manifest.most_clipped
        if clipped > allowed:
            return (
                "glare",
                f"glare: {clipped:.0%} of the tile is clipped, and {allowed:.0%} is allowed",
            )
        return None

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


def _among(sides: Array, taught: Array) -> bool:
    return bool((np.abs(np.log(sides / taught)) < _SIZE_TOLERANCE).all(axis=1).any())


def is_clear(model: StoneModel, features: Array) -> bool:
    """Whether the first of two views is enough."""
    if model.first_novelty is None:
        return False
    with np.errstate(invalid="ignore", over="ignore"):
        second, best = np.sort(model.elm.scores(features[None])[0])[-2:]
        return bool(
            best - second > _CLEAR_LEAD and model.first_novelty.score(features[None])[0] < 1
        )


def classify(
    model: StoneModel,
    features: Array,
    specification: Specification,
    lab: Array | None,
    one_view: bool,
) -> Finding:
    """The finding on a whole, well-lit tile. Measurements of format 1 have no colour.

    `one_view`: the first view was clear, which includes that it is of a known stone.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        scores = model.elm.scores(features[None])[0]
        novelty = 0.0 if one_view else float(model.novelty.score(features[None])[0])
    if not np.isfinite([*scores, novelty]).all():
        reason = "the network gave values that are not numbers (NaN)"
        return Finding("uninspected", NOT_A_NUMBER, reason)
    figures: dict[str, Any] = {} if lab is None else {"lab": tuple(lab.tolist())}
    if novelty > 1:
        reason = "unknown stone: it is unlike every class that was taught"
        return Finding("review", "unknown_class", reason, figures)
    best, second = np.argsort(-scores)[:2]
    label, runner_up = model.manifest.classes[best], model.manifest.classes[second]
    if model.colours and lab is not None and model.colours.distance(lab, best) > 1:
        reason = f"unknown stone: it has the grain of {label}, but not its colour"
        return Finding("review", "unknown_class", reason, figures)
    figures |= {"label": label, "confidence": float(np.clip(scores[best], 0, 1))}
    close = compress(
        model.manifest.classes, scores[best] - scores < (specification.close_call or 0)
    )
    finding, rivals = _routed(label, specification, figures), {*close} - {label}
    # Where the tone alone chooses the gate, it does not matter which of them it is.
    gates = {_routed(each, specification, figures).figures.get("gate") for each in (label, *rivals)}
    by_tone = (
        {label, *rivals} <= {*(specification.tones or ())} and len(gates) == 1 and None not in gates
    )
    if rivals and not by_tone:
        return Finding(
            "review", "close_call", f"a close call between {label} and {runner_up}", figures
        )
    return finding


def _routed(label: str, specification: Specification, figures: dict[str, Any]) -> Finding:
    route, named = (specification.routes or {}).get(label), label
    if route is None:
        reason = f"{label} has no route yet; give it one with shadeline product set"
        return Finding("review", "no_route", reason, figures)
    if route == "reject":
        return Finding("reject", "unwanted_class", f"{label} is not wanted", figures)
    if groups := (specification.tones or {}).get(label):
        lightness = figures["lab"][0] if "lab" in figures else np.nan
        if (group := group_of(lightness, groups)) is None:
            reason = (
                f"{label} of L* {lightness:.1f} is outside its tones, {' '.join(map(str, groups))}"
            )
            return Finding("reject", "off_tone", reason, figures)
        route, named = group.gate or route, f"{label} of L* {group.low:g} to {group.high:g}"
    if route == "pass":
        return Finding("pass", OK, f"{named} is wanted", figures)
    return Finding("pass", OK, f"{named} goes to gate {route}", {**figures, "gate": route})
