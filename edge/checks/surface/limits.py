"""How far good parts stand out, and the score that is 1 at that limit."""

from dataclasses import dataclass, fields

import cv2
import numpy as np

from edge.checks.specification import LEAST_FLAW_LIMIT
from edge.checks.surface.detectors import Responses
from edge.core.arrays import Array, Arrays
from edge.models.kernel_elm import KernelELM

AGREEING = 4  # Detectors whose mean is a place's evidence: a flaw shows in several, chance in one.
CONTRAST_LEVELS = 5

_MOTTLE_ROOM = np.log(2.5)
_FAINT_LIKENESS = 0.1  # Pardons nothing
_OFFSET = 2.0  # Keeps a good part's score above zero
_MERE_NOISE = np.log(0.03)  # Contrast that a camera can add to goods that have none
_MOST_PLACES = 250  # Of each level


@dataclass(frozen=True, eq=False)
class Limits:
    """What good parts showed. The first three are of their peaks, as (levels, detectors)."""

    usual: Array  # The median, on a part of `area_px`
    spread: Array
    growth: Array  # Added to the median for each factor of e in area
    area_px: Array
    threshold: Array  # Of the evidence
    contrasts: Array  # Logarithms of the texture's, at the finest levels
    contrast_room: Array
    mottle: Array  # The most within a pattern's tones; 0 if it has none
    part_px: Array  # A good part's area

    def usual_on(self, area_px: float) -> Array:
        return np.asarray(self.usual + self.growth * max(np.log(area_px / self.area_px), 0))

    def excess(self, values: Array, area_px: float) -> Array:
        """(n, levels * detectors), in spreads beyond a good part's highest."""
        return np.asarray(
            ((values - self.usual_on(area_px)) / self.spread).reshape(len(values), -1)
        )

    def scores(self, excess: Array) -> Array:
        return np.asarray(np.maximum(evidence(excess) + _OFFSET, 0.01) / (self.threshold + _OFFSET))

    def suspects_px(self, responses: Responses) -> Array:
        """Each detector's highest place, and whatever else could reach the least score."""
        least = LEAST_FLAW_LIMIT * (self.threshold + _OFFSET) - _OFFSET
        bounds = (self.usual_on(responses.area_px) + least * self.spread).astype(np.float32)
        found = [responses.peaks_px()]
        for level, bound in zip(responses.levels, bounds, strict=False):
            over = level.maps.max(axis=(1, 2)) > bound
            if over.any():
                heights = (level.maps[over] / bound[over, None, None]).max(axis=0)
                found.append(level.centres_px(*_summits(heights)))
        return np.vstack(found)

    def contrast_change(self, responses: Responses, scale_known: bool) -> float:
        """Below -1 the whole texture is fainter than the good parts', and above 1 stronger."""
        own = np.log(responses.contrasts[: len(self.contrasts)])
        # A smaller photograph may be a crop, or the whole reduced, which moves the levels down.
        halvings = 0.0 if scale_known else np.log2(self.part_px / responses.area_px) / 2
        reach = 1 + max(int(np.ceil(halvings - 0.25)), 0)
        taught = [self.contrasts[level : level + reach] for level in range(len(own))]
        least, most = [*map(min, taught)], np.maximum([*map(max, taught)], _MERE_NOISE)
        changes = (own - np.clip(own, least, most)) / self.contrast_room[: len(own)]
        if self.mottle and responses.mottle > self.mottle:  # Marks all over hide one another.
            changes = np.append(changes, np.log(responses.mottle / self.mottle) / _MOTTLE_ROOM)
        return float(changes[np.abs(changes).argmax()])

    def to_arrays(self, prefix: str) -> Arrays:
        return {prefix + item.name: getattr(self, item.name) for item in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> "Limits":
        return cls(*(arrays[prefix + item.name] for item in fields(cls)))


def evidence(excess: Array) -> Array:
    return np.asarray(np.partition(excess, -AGREEING)[..., -AGREEING:].mean(axis=-1))


def mark_factors(excess: Array, marks: KernelELM | None) -> Array:
    """On the scores of places that are like those that a person has ruled on."""
    if marks is None:
        return np.ones(len(excess))
    logs = marks.scores(mark_features(excess))[:, 0]
    return np.asarray(np.exp(np.where(logs < 0, np.minimum(logs + _FAINT_LIKENESS, 0), logs)))


def mark_features(excess: Array) -> Array:
    """Which detectors answer, apart from how strongly; then how strongly."""
    raised = np.maximum(excess + _OFFSET, 0)
    length = np.linalg.norm(raised, axis=1, keepdims=True) + 1e-3
    return np.hstack([raised / length, np.log(length) / 2]).astype(np.float32)


def _summits(heights: Array) -> tuple[Array, Array]:
    """The highest of the cells over 1 that no neighbour tops."""
    tops = np.flatnonzero(heights >= np.maximum(cv2.dilate(heights, np.ones((3, 3), np.uint8)), 1))
    tops = tops[np.argsort(-heights.reshape(-1)[tops], kind="stable")[:_MOST_PLACES]]
    return np.divmod(tops, heights.shape[1])
