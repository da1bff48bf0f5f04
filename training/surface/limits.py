"""Limits from good parts alone, by the statistics of extremes (Gumbel 1958).

A part's highest response follows Gumbel's law, whose median moves with the logarithm of the area.
So a few parts, cut into blocks, give the limit for a part of any size and a rare false alarm.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from edge.checks.surface.detectors import LEVELS
from edge.checks.surface.limits import Limits, evidence
from edge.checks.surface.maps import BAND, COLOUR, DETECTORS, TONE
from edge.core.arrays import Array
from training.surface.samples import ENOUGH_BLOCKS, FINEST_CUT, Sample

FALSE_ALARMS = 0.01  # For each part

_EXCESS_PER_SCALE = 0.59  # Gumbel's mean excess over the median
_SPREAD_PER_SCALE = 1.77
_BOUNDED_SCALE = 1.11  # Makes up for the tail that is cut off
# A long shape counts for more than a speck, which good cloth has more of than a few parts show.
_LONG = np.array([pooled > 2 for pooled in DETECTORS.values()])
_WEIGHTS = np.tile(np.where(_LONG, 1.8, 1.0), (LEVELS, 1))
_WEIGHTS[:, [COLOUR, TONE]] = 2.5  # Each stands alone, where brightness has many.
_WEIGHTS[0, list(DETECTORS).index("dark line")] = 2.5  # A hairline crack shows here alone.
_LEAST_SPREAD, _WIDE_SPREAD = np.where(_LONG, 0.06, 0.12), 0.2  # As shares of the median
_LEAST_SPREAD[BAND] = 0.1
_LEAST_USUAL = np.where(np.arange(len(DETECTORS)) == BAND, 3.0, 1.0)
_LEAST_THRESHOLD = 2.5
_UNSEEN_PARTS = 1.5  # Added for what one part cannot show of the next; it falls with their number.
_CONTRAST_ROOM = np.log([2.0, 2.5, 2.5, 10, 10])
_FINE_LEVELS = 3
_UNTAUGHT = 1e6
_TRUSTED_SHARE, _ODD_SCORE = 0.75, 1.35
_FOLDS, _LEAST_UPPER = 8, 5
_PATTERN_SPREAD = 0.2  # Of what a bold pattern adds to a peak, which moves with its phase and turn


@dataclass(frozen=True, eq=False)
class Block:
    """Some of a good part: every detector's response, at each place where one is highest."""

    sample: int
    area_px: float
    values: Array  # (places, levels, detectors)


def fit_limits(samples: Sequence[Sample]) -> tuple[Limits, list[int]]:
    """Also returns the samples that have a flaw, which was not taught."""
    contrasts, usual_contrast = _contrasts(samples)
    chosen = np.flatnonzero(usual_contrast).tolist()
    blocks = [block for at in chosen for block in _blocks(samples[at], at, len(samples))]
    kept = _without_flaws(blocks)
    limits, parts = _fitted(kept), sorted({block.sample for block in kept})
    varied = [
        np.median(_peaks([block for each in same for block in _blocks(each, 0, len(samples))]), 0)
        for same in zip(
            *(samples[at].variants for at in parts if samples[at].variants), strict=True
        )
    ]
    shifted = [
        np.median(_peaks(_blocks(each, 0, 1)), 0) for at in parts for each in samples[at].shifted
    ]
    usual = np.max([limits.usual, *varied, *shifted], axis=0)
    spread = limits.spread * usual / limits.usual
    good = [samples[at] for at in parts]
    patterned = 2 * sum(each.mottle > 0 for each in good) >= len(good)
    if varied and patterned:  # The last variant is noise.
        spread = np.maximum(spread, _PATTERN_SPREAD * (usual - varied[-1]))
    middle = np.median(contrasts[chosen], axis=0)
    seen_room = 1.5 * np.abs(contrasts[chosen] - middle).max(axis=0)
    varied_good = [each for own in good for each in (own, *own.variants[:-1], *own.shifted)]
    room = np.maximum(_CONTRAST_ROOM[: len(middle)], seen_room)
    room[_FINE_LEVELS:] = _coarse_room(varied_good, middle)[_FINE_LEVELS:] if patterned else np.inf
    limits = replace(
        limits,
        usual=usual,
        spread=spread,
        threshold=limits.threshold + _UNSEEN_PARTS / np.sqrt(len(parts)),
        part_px=np.median([samples[at].area_px for at in chosen]),
        contrasts=middle,
        contrast_room=room,
        mottle=np.asarray(max(each.mottle for each in varied_good) * patterned),
    )
    dropped = {block.sample for block in blocks if block not in kept}
    flawed = [
        at
        for at, sample in enumerate(samples)
        if at not in chosen or (at in dropped and score_of(sample, limits) > 1)
    ]
    return limits, flawed


def score_of(sample: Sample, limits: Limits) -> float:
    return float(limits.scores(limits.excess(sample.whole, sample.area_px)).max())


def _contrasts(samples: Sequence[Sample]) -> tuple[Array, Array]:
    """Each sample's, and whether it is usual: not blank, blurred, or of other goods."""
    depth = min(len(sample.contrasts) for sample in samples)
    contrasts = np.array([sample.contrasts[:depth] for sample in samples])
    away = np.abs(contrasts - np.median(contrasts, axis=0))
    room = np.maximum(_CONTRAST_ROOM[:depth], 4 * np.quantile(away, 0.6, axis=0))
    return contrasts, (away <= room).all(axis=1)


def _coarse_room(samples: Sequence[Sample], middle: Array) -> Array:
    """The coarse levels tell one repeat from another."""
    away = np.zeros(len(middle))
    for sample in samples:
        own = np.abs(sample.contrasts[: len(middle)] - middle[: len(sample.contrasts)])
        away[: len(own)] = np.maximum(away[: len(own)], own)
    return np.asarray(np.maximum(2 * away, _CONTRAST_ROOM[0]))


def _blocks(sample: Sample, number: int, samples: int) -> list[Block]:
    """As large as they can be, for there to be enough of them."""
    if samples >= ENOUGH_BLOCKS:
        return [Block(number, sample.area_px, sample.whole)]
    side = 2 if 4 * samples >= ENOUGH_BLOCKS else 1
    numbers = np.arange(FINEST_CUT**2).reshape(-1, side, FINEST_CUT // side, side)
    blocks = []
    for group in numbers.swapaxes(1, 2).reshape(-1, side**2):
        areas, values = zip(*(sample.cut[at] for at in group), strict=True)
        if sum(areas) > 0.3 * sample.area_px * len(group) / FINEST_CUT**2:
            blocks.append(Block(number, sum(areas), np.vstack(values)))
    return blocks


def _without_flaws(blocks: list[Block]) -> list[Block]:
    """From the most ordinary outwards, so that a long tail is kept and a gap ends it."""
    peaks = _peaks(blocks)
    usual, upper = np.quantile(peaks, [0.5, 0.7], axis=0)
    away = (peaks - usual) / (upper - usual + 0.1 * np.abs(usual) + 0.1)
    strangeness = evidence(away.reshape(len(peaks), -1))
    kept = strangeness <= np.quantile(strangeness, _TRUSTED_SHARE)
    while not kept.all():
        limits = _fitted(list(compress(blocks, kept)))
        scores = [limits.scores(limits.excess(each.values, each.area_px)).max() for each in blocks]
        joining = ~kept & (np.array(scores) < _ODD_SCORE)
        if not joining.any():
            break
        kept |= joining
    return list(compress(blocks, kept))


def _fitted(blocks: list[Block]) -> Limits:
    """The threshold comes from blocks that were held out."""
    peaks, areas_px = _peaks(blocks), np.array([block.area_px for block in blocks])
    samples = np.unique([block.sample for block in blocks], return_inverse=True)[1]
    folds = (samples if samples.max() >= 3 else np.arange(len(blocks))) % _FOLDS
    held_out = []
    for fold in np.unique(folds):
        rest = (folds != fold) | (len(blocks) == 1)
        others = _of_peaks(peaks[rest], areas_px[rest])
        for block in compress(blocks, folds == fold):
            held_out.append(evidence(others.excess(block.values, block.area_px)).max())
    # Bounded, or the few faint flaws among them would set the limit.
    half, most = np.quantile(held_out, [0.5, 0.85])
    middle, scale = _gumbel(np.minimum(held_out, half + 1.5 * (most - half)))
    scale = scale * _BOUNDED_SCALE
    # The scale is itself unsure, so the tail is longer: by a tenth from 48 parts, a half from 12.
    upper = max(len(blocks) / 2, _LEAST_UPPER)
    reach = upper * ((np.log(2) / FALSE_ALARMS) ** (1 / upper) - 1)
    threshold = max(middle + scale * reach, _LEAST_THRESHOLD)
    return replace(_of_peaks(peaks, areas_px), threshold=np.asarray(threshold))


def _peaks(blocks: list[Block]) -> Array:
    return np.array([block.values.max(axis=0) for block in blocks])


def _of_peaks(peaks: Array, areas_px: Array) -> Limits:
    usual, scale = _gumbel(peaks)
    # What a grey camera, or a part too small for a level, gave no answer to is not searched.
    taught = (peaks >= 0).mean(axis=0) > 0.9
    usual = np.where(taught, np.maximum(usual, _LEAST_USUAL), _UNTAUGHT)
    spread = np.hypot(_SPREAD_PER_SCALE * scale, _LEAST_SPREAD * usual)
    # Where peaks vary widely, as veins and sparkles do, the tail is longer than Gumbel's.
    spread *= np.maximum(spread / usual / _WIDE_SPREAD, 1) ** 0.4 / _WEIGHTS
    unknown = np.zeros(0)
    return Limits(usual, spread, scale, np.median(areas_px), np.asarray(0.0), *[unknown] * 4)


def _gumbel(values: Array) -> tuple[Array, Array]:
    """The median, and the scale from the upper half alone."""
    middle = np.median(values, axis=0)
    return middle, np.maximum(values - middle, 0).mean(axis=0) / _EXCESS_PER_SCALE
