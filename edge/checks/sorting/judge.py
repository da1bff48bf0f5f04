"""From a tile's measurement to its verdict."""

from dataclasses import replace

import numpy as np

from edge.checks.locating import Sighting
from edge.checks.sorting.model import StoneManifest, StoneModel
from edge.checks.verdict import Verdict
from edge.core.arrays import Array, Arrays

_SIZE_TOLERANCE = 0.2  # Of a side's logarithm; two tiles in a row differ by 0.69


def describe(sighting: Sighting, lamp: str) -> Arrays:
    """All that `judge` needs besides the features. What was not seen is left out."""
    long_px, short_px = sighting.outline.size_px
    values = {
        "lamp": lamp,
        "drift": sighting.drift,
        "absent": sighting.absent,
        "fault": sighting.fault,
        "flaw": sighting.flaw,
        "clipped": sighting.clipped,
        "size_mm": sighting.size_mm,
        "aspect": long_px / short_px if sighting.on_belt else None,
    }
    return {name: np.asarray(value) for name, value in values.items() if value is not None}


def judge(model: StoneModel, seen: Arrays) -> Verdict:
    drift = {str(seen["lamp"]): float(seen["drift"])} if "drift" in seen else {}
    if "absent" in seen:
        reason = str(seen["absent"])
        return Verdict("uninspected", reason, reason if seen["fault"] else None, drift)
    verdict = replace(classify(model, seen["features"]), drift=drift)
    doubt = _doubt(model.manifest, seen)
    if doubt is None or verdict.outcome == "uninspected":
        return verdict
    return replace(verdict, outcome="review", reason=doubt, gate=None)


def classify(model: StoneModel, features: Array) -> Verdict:
    """The verdict on a whole, well-lit tile."""
    with np.errstate(invalid="ignore", over="ignore"):
        scores = model.elm.scores(features[None])[0]
        strangeness = float(model.novelty.strangeness(features[None])[0])
    if not np.isfinite([*scores, strangeness]).all():
        return Verdict("uninspected", "the network gave values that are not numbers (NaN)")
    if strangeness > 1:
        return Verdict("review", "unknown stone: it is unlike every class that was taught")
    names = list(model.manifest.classes)
    best, second = np.argsort(-scores)[:2]
    label, action = names[best], model.manifest.classes[names[best]]
    verdict = Verdict("pass", label, label=label, confidence=float(np.clip(scores[best], 0, 1)))
    if scores[best] - scores[second] < model.manifest.close_call:
        reason = f"a close call between {label} and {names[second]}"
        return replace(verdict, outcome="review", reason=reason)
    if action == "reject":
        return replace(verdict, outcome="reject", reason=f"{label} is not wanted")
    if action == "pass":
        return replace(verdict, reason=f"{label} is wanted")
    return replace(verdict, reason=f"{label} goes to gate {action}", gate=action)


def _doubt(manifest: StoneManifest, seen: Arrays) -> str | None:
    if "flaw" in seen:
        return str(seen["flaw"])
    # Tiles that touch along a whole side look like one, but of another size.
    if "size_mm" in seen and manifest.sizes_mm:
        if not _among(seen["size_mm"], np.array(manifest.sizes_mm)):
            long_mm, short_mm = seen["size_mm"]
            return (
                f"touching or broken tiles: none was taught near {long_mm:.0f} x {short_mm:.0f} mm"
            )
    elif "aspect" in seen and not _among(seen["aspect"], np.array(manifest.aspects)[:, None]):
        return f"touching or broken tiles: none was taught with sides of {seen['aspect']:.1f} to 1"
    if seen["clipped"] > manifest.most_clipped:
        return (
            f"glare: {seen['clipped']:.0%} of the tile is clipped, "
            f"and this job allows {manifest.most_clipped:.0%}"
        )
    return None


def _among(sides: Array, taught: Array) -> bool:
    return bool((np.abs(np.log(sides / taught)) < _SIZE_TOLERANCE).all(axis=1).any())
