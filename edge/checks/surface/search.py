"""Search a part for flaws, and again behind the small ones."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.checks.surface.detectors import Responses, detect
from edge.checks.surface.limits import Limits, mark_factors
from edge.checks.surface.regions import Region, find_regions, sides_of
from edge.core.errors import UnmeasuredError
from edge.imaging.imager import Kernels
from edge.imaging.planes import Planes
from edge.models.kernel_elm import KernelELM

_SMALL_PX = 96
_HIDING_SCORE = 2.0  # A fainter mark hides nothing that is past the limit.
_BLUR_PX, _FLANK_PX = 3, 12


@dataclass(frozen=True, eq=False)
class Search:
    """What was found on one part."""

    responses: Responses
    regions: list[Region]  # The worst first
    rest: float  # The highest score that none of them explains


def search(planes: Planes, kernels: Kernels, limits: Limits, marks: KernelELM | None) -> Search:
    """A strong speck may be pardoned, or too small to count, and it outshines what is near it."""
    first = _search_once(planes, kernels, limits, marks)
    specks = [
        each
        for each in first.regions
        if each.exact
        and np.hypot(*sides_of(each.hull_px)[1]) < _SMALL_PX
        and limits.scores(each.excess) > _HIDING_SCORE
    ]
    if not specks or first.rest > 1:
        return first
    try:
        second = _search_once(_without(planes, specks), kernels, limits, marks)
    except UnmeasuredError:  # The specks are most of it.
        return replace(first, rest=max(each.score for each in specks))
    new = [each for each in second.regions if not any(_is_flank(each, r) for r in first.regions)]
    regions = sorted(first.regions + new, key=lambda each: -each.score)
    return Search(first.responses, regions, max(first.rest, second.rest))


def _search_once(
    planes: Planes, kernels: Kernels, limits: Limits, marks: KernelELM | None
) -> Search:
    responses = detect(planes, kernels)
    places_px = limits.suspects_px(responses)
    excess = limits.excess(responses.at(places_px), responses.area_px)
    scores, factors = limits.scores(excess), mark_factors(excess, marks)
    return Search(responses, *find_regions(responses, places_px, excess, scores, factors))


def _margin_px(speck: Region) -> int:
    """Its outline is at half its height."""
    return int(_BLUR_PX + np.hypot(*sides_of(speck.hull_px)[0]) / 3)


def _without(planes: Planes, specks: list[Region]) -> Planes:
    shape = planes.brightness.shape
    mask = np.full(shape, 255, np.uint8) if planes.mask is None else planes.mask.copy()
    for speck in specks:
        polygon = [speck.hull_px.astype(np.int32)]
        cv2.polylines(cv2.fillPoly(mask, polygon, 0), polygon, True, 0, 2 * _margin_px(speck) + 1)
    return replace(planes, mask=mask)


def _is_flank(region: Region, known: Region) -> bool:
    (low, high), (own_low, own_high) = region.bounds_px, known.bounds_px
    near = np.maximum(own_low - low, high - own_high).max() <= _margin_px(known) + _FLANK_PX
    return bool(near and (region.score <= known.score or known.exact))
