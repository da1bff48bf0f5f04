"""From the places that score high to separate flaws, each with its extent."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.checks.specification import LEAST_FLAW_LIMIT
from edge.checks.surface.detectors import Level, Responses
from edge.checks.surface.filters import middle_and_spread, quantile
from edge.checks.surface.maps import DETECTORS
from edge.core.arrays import Array

MOST_REGIONS = 32

_POOLED = np.array(list(DETECTORS.values()))
_REGION_SHARE = 0.4  # Of the response at its highest place
_CLEAR_SPREADS = 6.0
_MOST_WINDOW_PX = 400_000
_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])


@dataclass(frozen=True, eq=False)
class Region:
    """Where one flaw lies."""

    hull_px: Array  # (n, 2) float32 x and y
    score: float
    excess: Array  # At its highest place
    exact: bool  # Its outline was seen in the picture, and not only in a detector's map.
    contrast: float  # Against its surroundings, as a logarithm; 0 if they are as dark or bright

    @property
    def bounds_px(self) -> tuple[Array, Array]:
        return self.hull_px.min(axis=0), self.hull_px.max(axis=0)


def find_regions(
    responses: Responses, places_px: Array, excess: Array, scores: Array, factors: Array
) -> tuple[list[Region], float]:
    """The worst first, and the highest score that none of them explains.

    A factor under 1 pardons a whole region by its highest place, since its flanks vary.
    """
    levels, detectors = np.divmod(excess.argmax(axis=1), len(DETECTORS))
    levels = np.minimum(levels, len(responses.levels) - 1)
    cell_px, step_px = np.array([(each.cell_px, each.step_px) for each in responses.levels])[
        levels
    ].T
    reach_px = (_POOLED[detectors] / 2 + 1) * cell_px + 5 * step_px
    regions: list[Region] = []
    left, in_reach = scores * np.maximum(factors, 1), np.zeros(len(scores), bool)
    for _ in range(MOST_REGIONS):
        if left[worst := left.argmax()] < LEAST_FLAW_LIMIT:
            left[in_reach] = 0
            break
        hull_px, contrast, exact = _extent(
            responses, places_px[worst], excess[worst], reach_px[worst]
        )
        score = float(left[worst] * min(factors[worst], 1))
        region = Region(hull_px, score, excess[worst], exact, contrast)
        low, high = region.bounds_px
        away_px = np.maximum(low - places_px, places_px - high).max(axis=1)
        # Near a worse flaw it may be that one's echo, unless it has an outline of its own.
        was_in_reach = in_reach[worst]
        if exact or not was_in_reach:
            regions = _joined(regions, region, 2 * responses.levels[0].cell_px)
            in_reach |= away_px <= reach_px
        echoes = (levels == levels[worst]) & (detectors == detectors[worst]) & was_in_reach
        left[(away_px <= 2 * cell_px) | (echoes & in_reach)] = left[worst] = 0
    return sorted(regions, key=lambda region: -region.score), float(left.max())


def _joined(regions: list[Region], new: Region, gap_px: float) -> list[Region]:
    low, high = new.bounds_px
    for index, old in enumerate(regions):
        if np.maximum(low - old.bounds_px[1], old.bounds_px[0] - high).max() <= gap_px:
            beyond = np.maximum(old.bounds_px[0] - low, high - old.bounds_px[1]).max() > 2 * gap_px
            if beyond and new.score > old.score:  # No flaw hides behind a pardoned mark.
                continue
            both = replace(old, hull_px=_hull(np.vstack([old.hull_px, new.hull_px])))
            return [*regions[:index], both, *regions[index + 1 :]]
    return [*regions, new]


def _extent(
    responses: Responses, place_px: Array, excess: Array, reach_px: float
) -> tuple[Array, float, bool]:
    """Its hull, its contrast, and whether it is exact."""
    by_level = excess.reshape(-1, len(DETECTORS))[: len(responses.levels)]
    preferred = by_level * np.where(_POOLED == 1, 2, 1)  # Pooling smears a flaw.
    index, detector = np.divmod(preferred.argmax(), len(DETECTORS))
    level = responses.levels[index]
    (row,), (column,) = level.cells_at(place_px[None])
    heights = level.maps[detector]
    high = heights >= 1 + _REGION_SHARE * (heights[row, column] - 1)
    high[row, column] = True
    cells = _component(high, row, column, 3)
    hull_px = _outline(level.centres_px(cells[:, 1], cells[:, 0]), level.cell_px)
    strongest = 0.0
    for finer in responses.levels[max(index - 3, 0) : index + 1]:
        exact_px, contrast = _by_contrast(finer, hull_px, place_px + [[-reach_px], [reach_px]])
        if exact_px is not None:
            return exact_px, contrast, True
        strongest = max(strongest, contrast, key=abs)
    middle, sides, angle_deg = cv2.minAreaRect(hull_px)
    smear_px = min(_POOLED[detector] - 1, 3) * level.cell_px
    sides_px = np.maximum(np.subtract(sides, smear_px), level.cell_px).tolist()
    return cv2.boxPoints((middle, sides_px, angle_deg)), strongest, False


def _smoothing(hull_px: Array) -> Array:
    """A small blur, drawn out along a flaw that is long."""
    short, long = sides_of(hull_px)
    drawn_out = np.hypot(*long) > 1.5 * np.hypot(*short)
    y, x = np.indices((13, 13)) - 6
    turned = (x + 1j * y) * np.exp(-1j * np.arctan2(long[1], long[0]))
    kernel = np.exp(-((turned.real / (4 if drawn_out else 1.1)) ** 2) - (turned.imag / 1.1) ** 2)
    return np.asarray(kernel / kernel.sum())[(slice(0, 13) if drawn_out else slice(4, 9),) * 2]


def sides_of(hull_px: Array) -> list[Array]:
    """Of the least rectangle round it, as vectors, the shorter first."""
    corners = cv2.boxPoints(cv2.minAreaRect(hull_px))
    return sorted(np.diff(corners[:3], axis=0), key=lambda side: np.hypot(*side))


def _by_contrast(level: Level, hull_px: Array, near_px: Array) -> tuple[Array | None, float]:
    """Its outline at half its height, if it stands clear of the texture; and its contrast.

    Its top is sought between the corners `near_px`, or a line could be taken for a speck on it.
    """
    low, high = (
        np.rint(each / level.step_px).astype(int) for each in (hull_px.min(0), hull_px.max(0))
    )
    margin = 8 + 3 * (high - low).min() // 2
    start = np.maximum(low - margin, 0)
    window = slice(start[1], high[1] + margin), slice(start[0], high[0] + margin)
    inside, kernel = level.inside[window] > 0, _smoothing(hull_px)
    if inside.size > _MOST_WINDOW_PX or not inside.any():
        return None, 0.0
    values = level.plane[window]
    # What is off the part counts as the part's mean, so that the belt leaks into nothing.
    smooth = cv2.filter2D(np.where(inside, values, values[inside].mean()), -1, kernel)
    values = smooth[inside]
    values = values[:: (len(values) // 4000) | 1]
    middle, spread = middle_and_spread(values)
    away = (smooth - middle) * inside
    first, last = np.clip(near_px // level.step_px, low, high).astype(int)
    (left, top), (right, bottom) = np.maximum(first - start, 0), np.maximum(last - start, 0) + 1
    within = np.abs(away[top:bottom, left:right])
    row, column = np.add(np.divmod(within.argmax(), within.shape[1]), (top, left))
    contrast = float(away[row, column])
    if abs(contrast) <= _CLEAR_SPREADS * spread:
        usual_most = quantile((values - middle) * np.sign(contrast), 0.9)
        return None, contrast if abs(contrast) > usual_most + 0.4 else 0.0
    pixels = _component(away / contrast >= 0.45, row, column, 5)
    return _outline((pixels + start) * level.step_px + 0.5, level.step_px), contrast


def _component(mask: Array, row: int, column: int, bridge: int) -> Array:
    """(n, 2) x and y of what is joined to one place, across gaps narrower than `bridge`."""
    joined = cv2.dilate(mask.view(np.uint8), np.ones((bridge, bridge), np.uint8))
    cv2.floodFill(joined, None, (int(column), int(row)), 2, flags=8)
    return _hull(cv2.findNonZero(((joined == 2) & mask).view(np.uint8)).reshape(-1, 2)).astype(int)


def _outline(centres_px: Array, side_px: float) -> Array:
    return _hull((centres_px[:, None] + side_px * _CORNERS).reshape(-1, 2))


def _hull(points: Array) -> Array:
    return cv2.convexHull(points.astype(np.float32)).reshape(-1, 2)
