"""Which few dyes are worth trying for a colour, and from what amounts."""

import itertools
import math

import numpy as np

from edge.colour.difference import ciede2000
from edge.colour.spaces import lab_to_xyz, xyz_to_lab
from edge.colour.spectra import absorption_of, body_reflectance, chart_reflectances
from edge.core.arrays import Array
from edge.recipe.descent import METAMERISM_WEIGHT, Aim

MOST_TRIED = 220  # All the threes of twelve dyes
SHORTLIST = 1500

_NEAREST, _RANDOM_TRIES, _FEW_STARTS = 128, 512, 8
_STRENGTHS = np.geomspace(1e-4, 1, 17)  # As shares of each dye's most
_SPECTRUM_WEIGHT = 0.05
_MOST_PAIRS = 20_000  # All those of 200 dyes
_SLACK = 1.2  # The linear model may overstate an amount.


def any_combinations(
    aim: Aim, dyes: Array, count: int, low: Array, high: Array
) -> tuple[Array, Array]:
    """Starts and their dyes, for a model of any kind: taught recipes nearby, and random amounts."""
    model, rng = aim.model, np.random.default_rng(0)
    known = model.taught[np.argsort(ciede2000(aim.lab, model.taught_lab))[:_NEAREST]].clip(
        low, high
    )
    shares = known[:, dyes] / np.maximum(high[dyes], 1e-12) + 1e-9 * rng.random(
        (len(known), len(dyes))
    )
    strongest = np.sort(dyes[np.argsort(-shares)[:, :count]])
    if math.comb(len(dyes), count) <= MOST_TRIED:
        others = np.array([*itertools.combinations(dyes, count)], np.intp)
    else:
        others = np.sort([rng.choice(dyes, count, replace=False) for _ in range(MOST_TRIED)])
    others = np.repeat(others, max(_RANDOM_TRIES // len(others) // 4, _FEW_STARTS), axis=0)
    # Cubed, so that pale shades are tried as often as deep ones.
    starts = np.vstack([known, low + rng.random((len(others), len(low))) ** 3 * (high - low)])
    chosen = np.vstack([strongest, others])
    left_out = np.zeros(starts.shape, bool)
    left_out[:, dyes] = True
    np.put_along_axis(left_out, chosen, False, axis=1)
    starts[left_out] = 0
    order = np.argsort(np.linalg.norm(aim.misses(starts), axis=1))
    best_of_each = np.unique(chosen[order], axis=0, return_index=True)[1]
    kept = order[np.union1d(best_of_each, np.arange(_FEW_STARTS))]
    return starts[kept], chosen[kept]


def spectral_combinations(
    aim: Aim, dyes: Array, count: int, low: Array, high: Array
) -> tuple[Array, Array]:
    """The same from a whole library. Near the target colour is linear in K/S, so every combination
    of up to three is solved in closed form; more dyes are added to the best, one at a time."""
    reflectance = aim.model.predictor.reflectance
    spectrum = _likely_spectrum(aim) if aim.spectrum is None else aim.spectrum
    base, target = absorption_of(reflectance(low[None])), absorption_of(spectrum)
    alone = np.tile(low, (len(dyes), len(_STRENGTHS), 1))
    alone[np.arange(len(dyes)), :, dyes] = np.outer(high[dyes], _STRENGTHS)
    added = absorption_of(reflectance(alone.reshape(-1, len(low)))) - base
    to_misses = _linear_misses(aim, target)
    effects, wanted = (
        (added @ to_misses).reshape(*alone.shape[:2], -1),
        (target - base[0]) @ to_misses,
    )
    # A dye's hue moves with its strength. Take each at the most that the target has room for.
    room = (added.reshape(*alone.shape[:2], -1) < 0.8 * (target - base[0]) + 0.1 * target).all(
        axis=2
    )
    shapes = effects[np.arange(len(dyes)), np.maximum(room.sum(axis=1) - 1, 0)]
    shapes /= np.linalg.norm(shapes, axis=1, keepdims=True) + 1e-12
    reach = np.maximum.accumulate(np.einsum("dsk,dk->ds", effects, shapes), axis=1)
    chosen, sizes = _best_sets(shapes, wanted, reach[:, -1], count)
    starts = np.tile(low, (len(chosen), 1))
    for dye in np.unique(chosen):
        rows, places = np.nonzero(chosen == dye)
        starts[rows, dyes[dye]] = high[dyes[dye]] * np.interp(
            sizes[rows, places], reach[dye], _STRENGTHS
        )
    return starts, dyes[chosen]


def _best_sets(shapes: Array, wanted: Array, most: Array, count: int) -> tuple[Array, Array]:
    """(sets, count) of rows of `shapes` whose positive sum is nearest `wanted`; and their sizes."""
    gram, along = shapes @ shapes.T + 1e-9 * np.eye(len(shapes)), shapes @ wanted
    every = np.arange(len(shapes))
    sets = every[:, None]
    for size in range(2, count + 1):
        gains = _gains_by_one_more(sets, gram, along, _SLACK * most)
        # Up to three, each set is made once, in order. Later ones grow from a shortlist.
        repeats = every <= sets[:, -1:] if size <= 3 else (every == sets[..., None]).any(axis=1)
        gains = np.where(repeats, -np.inf, gains).ravel()
        kept = min(_MOST_PAIRS if size < min(count, 3) else SHORTLIST, np.isfinite(gains).sum())
        rows, further = np.divmod(np.argpartition(-gains, kept - 1)[:kept], len(shapes))
        sets = np.unique(np.sort(np.column_stack([sets[rows], further])), axis=0)
    sizes = np.linalg.solve(gram[sets[:, :, None], sets[:, None]], along[sets][..., None])[..., 0]
    return sets, sizes.clip(0, most[sets])


def _gains_by_one_more(sets: Array, gram: Array, along: Array, most: Array) -> Array:
    """(sets, dyes): how much of the target each set explains with each further dye (Schur)."""
    inverse, links = np.linalg.inv(gram[sets[:, :, None], sets[:, None]]), gram[sets]
    sizes, through = (inverse @ along[sets][..., None])[..., 0], inverse @ links
    left = along - np.einsum("sk,skd->sd", sizes, links)
    extra = left / np.maximum(gram.diagonal() - np.einsum("skd,skd->sd", links, through), 1e-9)
    others = sizes[..., None] - through * extra[:, None]
    gains = (sizes * along[sets]).sum(axis=1)[:, None] + extra * left
    usable = (extra > 0) & (extra < most) & ((others > 0) & (others < most[sets, None])).all(axis=1)
    last = -1 / (1 + np.abs(gains))  # After all that can be dyed
    return np.asarray(np.where(usable, gains, last))


def _linear_misses(aim: Aim, absorption: Array) -> Array:
    """(31, misses): what a unit of K/S at each wavelength does, near this spectrum."""
    step = 1e-4 * absorption
    spectra = body_reflectance(np.vstack([absorption, absorption + np.diag(step)]))
    labs = xyz_to_lab(spectra @ aim.tables, 1.0)
    slopes = (labs[:, 1:] - labs[:, :1]) / step[:, None]
    slopes[1:] = METAMERISM_WEIGHT * (slopes[1:] - slopes[0])
    lightness = 116 * np.cbrt(spectra)
    by_wavelength = _SPECTRUM_WEIGHT * (lightness[1:] - lightness[0]) / step[:, None]
    return np.hstack([*slopes, by_wavelength])


def _likely_spectrum(aim: Aim) -> Array:
    """A smooth one of the target's colour, shaped like a chart's."""
    table, wanted = aim.tables[0], lab_to_xyz(aim.lab, np.ones(3))
    usual = np.log(absorption_of(chart_reflectances()))
    depth, spread = np.log(absorption_of(np.full(len(table), wanted[1]))), usual.T @ usual
    for _ in range(12):
        spectrum = body_reflectance(np.exp(depth))
        slopes = -(spectrum * (1 - spectrum) / (1 + spectrum))[:, None] * table
        step = (
            spread
            @ slopes
            @ np.linalg.lstsq(slopes.T @ spread @ slopes, wanted - spectrum @ table, rcond=None)[0]
        )
        depth = np.clip(depth + step / max(np.abs(step).max(), 1), -7, 5)
    return body_reflectance(np.exp(depth))
