"""Learn a pattern from good cloth: which colours it has, and how far its means stray."""

from collections.abc import Callable, Sequence
from itertools import combinations, product

import cv2
import numpy as np

from edge.checks.shade.cloth import Cloth
from edge.checks.shade.pattern import (
    WHOLE,
    Colour,
    Pattern,
    Region,
    Subcells,
    clear_of_others,
    nearest,
    region_means,
    roots_of,
)
from edge.core.arrays import Array

Difference = Callable[[Array, Array], Array]  # Between channels, in the product's formula

_TRIED_COLOURS = 8
_LEAST_STEP = 0.02  # Between two colours' roots: about 2 in L*
_VALLEY = 0.42  # The most that may lie between two colours, beside them. A sine wave has 0.6.
_ZONE_ERROR = 0.12  # The standard error at which a colour is graded
_MOST_ERROR = 0.2  # Of a colour over the whole cloth, for it to be taught
_DEVIATIONS, _ABSORBED = 3.5, 0.4  # An allowance is so many, less what plain cloth has too.


def _find_colours(subcells: Subcells, difference: Difference) -> tuple[tuple[Colour, ...], int]:
    """Those that can be measured alone, if the cloth has two or more; and their margin."""
    centres = _separate_colours(roots_of(subcells.channels[0]), subcells.counted)
    if len(centres) < 2:
        return (), 1
    labels = nearest(roots_of(subcells.channels[0]), centres)
    masks = [(labels == number) & (subcells.counted > 0) for number in range(len(centres))]
    if not all(map(is_scattered, masks)):
        return (), 1  # A stain, or two cloths
    wide, narrow = (_measured(subcells, centres, margin, difference) for margin in (2, 1))
    colours, margin = (wide, 2) if _graded(wide) >= _graded(narrow) else (narrow, 1)
    return tuple(sorted(colours, key=lambda each: -each.share)) if _graded(colours) else (), margin


def is_scattered(mask: Array) -> bool:
    """Whether it lies all over, as a pattern does and a stain does not."""
    runs = max(np.diff(mask, axis=axis).sum(axis=axis).mean() / 2 for axis in (0, 1))
    return _ninths(mask) >= 6 and (runs > 1.4 or _pieces(mask) >= 5)


def is_fine(cloth: Cloth) -> bool:
    """Whether most of its unevenness is on a scale under a quarter of its size."""
    left, top, width, height = cv2.boundingRect(cloth.counted.view(np.uint8))
    box, size = (
        (slice(top, top + height), slice(left, left + width)),
        (width // 4 + 1, height // 4 + 1),
    )
    cells, counted = cloth.view.channels[0][box], cloth.counted[box]
    away = (cells - cells[counted].mean(axis=0)) * counted[..., None]
    return bool((away - cv2.blur(away, size))[counted].std() > 0.5 * away[counted].std())


def learn_pattern(cloth: Cloth, subcells: Subcells, difference: Difference) -> Pattern:
    colours, margin = _find_colours(subcells, difference)
    allowances = {tapered: _allowances(cloth, tapered, difference) for tapered in (False, True)}
    # A taper suits a repeat. Random texture averages out better without one.
    tapered = bool(colours) or sum(allowances[True]) < sum(allowances[False])
    return Pattern(colours=colours, margin=margin, tapered=tapered, allowances=allowances[tapered])


def _allowances(cloth: Cloth, tapered: bool, difference: Difference) -> tuple[float, float]:
    """From windows that slide over the cloth. A steady slope is shading, and earns none."""
    whole = region_means(cloth, tapered, [(WHOLE, WHOLE)])[0]

    def stray(regions: list[Region], sloping: bool) -> float:
        means = region_means(cloth, tapered, regions)
        if sloping:
            places = np.mean(regions, axis=2) - 0.5
            means -= places @ np.linalg.lstsq(places, means - whole, rcond=None)[0]
        return float(np.sqrt(np.mean(difference(whole, means) ** 2)))

    quarters = [(start, start + 0.25) for start in np.linspace(0, 0.75, 13).tolist()]
    strips = max(
        stray([(span, WHOLE) for span in quarters], True),
        stray([(WHOLE, span) for span in quarters], True),
    )
    # Squares are many, so they tell of random texture more surely; but they overstate a repeat.
    squares = stray(list(product(quarters[::2], quarters[::2])), True) / 2
    zone = np.clip(squares, strips, 2 * strips)
    wide = [(0.0, 0.7), (0.15, 0.85), (0.3, 1.0)]
    most = stray(list(product(wide, wide)), False)
    deviations = np.array([min(most, 0.7 * zone), zone])
    if not tapered:  # A border may cut a thin stripe off, at a phase that this sample lacks.
        cut = _worst_line(cloth, whole, difference) / _DEVIATIONS
        deviations = np.maximum(deviations, [cut / 4, cut])
    first, second = np.maximum(_DEVIATIONS * deviations - _ABSORBED, 0).tolist()
    return first, second


def _worst_line(cloth: Cloth, whole: Array, difference: Difference) -> float:
    """How far one row or column of cells moves a quarter of the cloth."""
    away = (np.dstack(cloth.view.channels) - whole) * cloth.counted[..., None]
    lines = np.vstack([away.sum(axis=0), away.sum(axis=1)]) / (cloth.counted.sum() / 4)
    return float(difference(whole, whole + lines).max())


def merge_patterns(patterns: Sequence[Pattern]) -> Pattern:
    """Of several samples: each colour's mean, and the widest allowances."""
    usual = sorted(patterns, key=lambda each: len(each.colours))[len(patterns) // 2]
    alike = [each.channels for each in patterns if len(each.colours) == len(usual.colours)]
    colours = []
    for colour in usual.colours:
        same = [own[np.abs(own - colour.channels).sum(axis=1).argmin()] for own in alike]
        colours.append(
            colour.model_copy(update={"channels": tuple(np.mean(same, axis=0).tolist())})
        )
    allowances = tuple(np.max([each.allowances for each in patterns], axis=0).tolist())
    return usual.model_copy(update={"colours": tuple(colours), "allowances": allowances})


def _separate_colours(roots: Array, counted: Array) -> Array:
    """(n, 3) channels. Clusters are joined until each two have a valley between them."""
    slopes = cv2.morphologyEx(roots, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8)).sum(axis=2)
    points, slopes = roots[counted > 0], slopes[counted > 0]
    flat = points[slopes <= 2 * np.quantile(slopes, 0.25)]
    flat = flat[:: len(flat) // 8000 + 1]
    if len(flat) < 10 * _TRIED_COLOURS:
        return np.empty((0, 3))
    cv2.setRNGSeed(0)
    stop = (cv2.TERM_CRITERIA_MAX_ITER, 10, 0.0)
    labels = cv2.kmeans(flat, _TRIED_COLOURS, None, stop, 1, cv2.KMEANS_PP_CENTERS)[1].ravel()
    groups = [flat[labels == number] for number in np.unique(labels)]
    groups = [group for group in groups if len(group) > 0.003 * len(flat)]
    while len(groups) > 1:
        centres = np.array([np.median(group, axis=0) for group in groups])
        labels = nearest(points, centres**2)
        pairs = sorted(
            combinations(range(len(groups)), 2),
            key=lambda pair: float(np.linalg.norm(centres[pair[0]] - centres[pair[1]])),
        )
        joined = (p for p in pairs if not _apart(points[np.isin(labels, p)], *centres[list(p)]))
        if (pair := next(joined, None)) is None:
            return np.asarray(centres**2)
        groups[pair[0]] = np.vstack([groups[pair[0]], groups.pop(pair[1])])
    return np.empty((0, 3))


def _apart(points: Array, first: Array, second: Array) -> bool:
    """Moiré and a melange fill the way from one shade to the other; a print's edges hardly do."""
    step = second - first
    if np.linalg.norm(step) < _LEAST_STEP:
        return False
    shares = (points - first) @ step / (step @ step)
    near = [np.count_nonzero(np.abs(shares - at) < 0.15) for at in (0, 0.5, 1)]
    # Of a small motif there is more edge than inside, but far less of either than ground.
    return bool(near[1] < _VALLEY * np.sqrt(near[0] * near[2]) and near[1] < 1.5 * min(near[::2]))


def _measured(
    subcells: Subcells, centres: Array, margin: int, difference: Difference
) -> list[Colour]:
    means, shares = np.tile(centres, len(subcells.channels)), np.ones(len(centres))
    first_masks = clear_of_others(subcells.channels[0], centres, subcells.counted, margin)
    for lamp, channels in enumerate(subcells.channels):
        own = means[:, 3 * lamp : 3 * lamp + 3]
        for _ in range(3):  # Under another lamp the colours lie a little elsewhere.
            masks = clear_of_others(channels, own, subcells.counted, margin)
            for number in np.flatnonzero([mask.any() for mask in masks]):
                own[number] = cv2.mean(channels, masks[number])[:3]
        shares = np.minimum(shares, [mask.sum() / subcells.counted.sum() for mask in masks])
    colours, smooth = [], cv2.blur(subcells.channels[0], (3, 3))
    for mean, share, mask in zip(means, shares, first_masks, strict=True):
        seen = smooth[mask > 0][:: np.count_nonzero(mask) // 2000 + 1]
        # The first lamp's scatter, as a share, stands for the others'.
        level = np.copysign(np.maximum(np.abs(mean[:3]), 1e-4), mean[:3])  # Negative outside sRGB
        scaled = np.tile(seen / level, len(subcells.channels)) * mean
        variance = 9 * np.mean(difference(mean, scaled) ** 2) if len(seen) else np.inf
        usable = max(variance / _MOST_ERROR**2, 100) < share * subcells.counted.sum()
        least = max(variance / _ZONE_ERROR**2, 50) if usable else 0
        colours.append(
            Colour(channels=mean.tolist(), share=share * usable, least_subcells=int(least))
        )
    return colours


def _graded(colours: Sequence[Colour]) -> int:
    return sum(colour.share > 0 for colour in colours)


def _ninths(mask: Array) -> int:
    """How many ninths of the picture hold a fair share of it."""
    shares = cv2.resize(mask.astype(np.float32), (3, 3), interpolation=cv2.INTER_AREA)
    return int(np.count_nonzero(shares > 0.2 * shares.mean()))


def _pieces(mask: Array) -> int:
    areas = cv2.connectedComponentsWithStats(mask.view(np.uint8))[2][1:, cv2.CC_STAT_AREA]
    return int(np.count_nonzero(areas > 0.1 * areas.max(initial=0)))
