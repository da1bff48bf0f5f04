"""The amounts that give a colour, and the correction for a lot that came out off shade."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from edge.colour.difference import ciede2000
from edge.core.arrays import Array
from edge.core.blas import single_threaded_blas
from edge.core.errors import InputError
from edge.files.table_cells import name_key
from edge.recipe.combinations import MOST_TRIED, any_combinations, spectral_combinations
from edge.recipe.descent import Aim, descend
from edge.recipe.model import RecipeModel, listed

REACH_DE00 = 0.5  # The limit of grade 1
USUAL_DYES = 3
OTHER_ILLUMINANTS = ("A", "TL84")

_FIRST_STEPS, _FINALISTS = 5, 60
# What each counts beside the difference, among recipes that match about equally
_UNCERTAINTY_WEIGHT, _DYE_WEIGHT, _METAMERISM_WEIGHT = 0.05, 0.05, 0.5
_LEAST_SLOPE_ERROR = 0.1
_FEW_INPUTS = 12
_MOST_OFFSET_DE00 = 12.0  # More than a camera's error and the model's together

Bounds = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Match:
    amounts: Array  # In the order of the model's inputs
    lab: Array  # What they should give
    target: Array
    de00: float
    uncertainty: float  # Of a correction: of the change alone
    outside: list[str]
    metamerism: dict[str, float]  # By illuminant. Empty unless target and model have spectra

    @property
    def reachable(self) -> bool:
        return self.de00 <= REACH_DE00


def input_index(model: RecipeModel, name: str) -> int:
    inputs = model.manifest.inputs
    alike = [each for each in inputs if name_key(each) == name_key(name)]
    if name not in inputs and len(alike) != 1:
        raise InputError(f"the model has no input {name!r}; use {listed(inputs)}")
    return inputs.index(name if name in inputs else alike[0])


def match(model: RecipeModel, target: ArrayLike, bounds: Bounds | None = None) -> Match:
    """The nearest that the model can come. Inputs without bounds stay within what was taught."""
    return matches(model, target, bounds)[0]


def matches(
    model: RecipeModel,
    target: ArrayLike,
    bounds: Bounds | None = None,
    spectrum: Array | None = None,
    most_dyes: int = USUAL_DYES,
    illuminants: Sequence[str] = OTHER_ILLUMINANTS,
) -> list[Match]:
    """The best first, each of other dyes. An input that cannot be 0 is not counted as a dye."""
    spectral, (low, high) = model.manifest.spectral, _limits(model, bounds)
    others = tuple(illuminants) if spectral and spectrum is not None else ()
    aim = Aim(model, np.asarray(target, dtype=float), spectrum, others)
    dyes, always = (
        np.flatnonzero((low == 0) & (high > 0)),
        np.flatnonzero((low != 0) & (high > low)),
    )
    count = min(most_dyes, len(dyes))
    library = spectral and math.comb(len(dyes), count) > MOST_TRIED
    with single_threaded_blas():
        starts, chosen = (spectral_combinations if library else any_combinations)(
            aim, dyes, count, low, high
        )
        free = np.hstack([chosen, np.tile(always, (len(chosen), 1))])
        if len(starts) > _FINALISTS and free.size:
            starts, misses = descend(aim, starts, free, low, high, _FIRST_STEPS)
            best = np.argsort(misses)[:_FINALISTS]
            starts, free = starts[best], free[best]
        found = descend(aim, starts, free, low, high)[0] if free.size else starts
        return _ranked(aim, np.vstack([found, _simpler(aim, found, free, low, high)]), low, high)


def _simpler(aim: Aim, found: Array, free: Array, low: Array, high: Array) -> Array:
    """The same recipes without their weakest dye, since a dyer wants few."""
    optional = (low[free] == 0) & (high[free] > 0)
    if optional.sum(axis=1).min() < 2:
        return found[:0]
    shares = np.take_along_axis(found, free, axis=1) / np.maximum(high[free], 1e-12)
    order = np.take_along_axis(free, np.argsort(np.where(optional, shares, np.inf)), axis=1)
    starts = found.copy()
    np.put_along_axis(starts, order[:, :1], 0, axis=1)
    return descend(aim, starts, order[:, 1:], low, high, 2 * _FIRST_STEPS)[0]


def correct(
    model: RecipeModel,
    used: ArrayLike,
    measured: ArrayLike,
    standard: ArrayLike,
    bounds: Bounds | None = None,
    top_up: bool = False,
) -> Match:
    """A small change to the `used` amounts, which gave `measured`, so that they give `standard`.

    Only the difference of the two colours counts, so an offset in the camera or the model cancels.
    With `top_up`, no amount goes down.
    """
    start, (low, high) = np.array([used], dtype=float), _limits(model, bounds, used)
    if top_up:
        low, high = np.maximum(low, start[0]), np.maximum(high, start[0])
    before = model.predict(start).lab[0]
    if (apart := float(ciede2000(before, measured))) > _MOST_OFFSET_DE00:
        raise InputError(
            f"the lot is {apart:.0f} dE00 from what that recipe gives, so no correction holds; "
            "check the amounts, and that it is this lot's recipe"
        )
    offset = np.asarray(measured, dtype=float) - before
    aim, start = Aim(model, np.asarray(standard, dtype=float) - offset), start.clip(low, high)
    # Another dye is brought in only if those of the recipe cannot do it.
    own, others = np.flatnonzero(start), np.flatnonzero(start == 0)
    tries = [own[None], np.column_stack([np.tile(own, (len(others), 1)), others])]
    tries += [np.arange(len(low))[None]] * (len(low) <= _FEW_INPUTS)
    found = _ranked(aim, start, low, high)[0]
    for free in (each for each in tries if each.size):
        amounts = descend(aim, start.repeat(len(free), axis=0), free, low, high)[0]
        found = _ranked(aim, amounts, low, high)[0]
        if found.reachable:
            break
    return replace(
        found,
        lab=found.lab + offset,
        target=aim.lab + offset,
        de00=float(ciede2000(aim.lab + offset, found.lab + offset)),
        uncertainty=_change_uncertainty(model, np.asarray(used, float), found),
    )


def _change_uncertainty(model: RecipeModel, used: Array, found: Match) -> float:
    """The model's error is taken to be in each dye's strength, so a change has its share of it."""
    lab, changed = found.lab, np.flatnonzero(found.amounts != used)
    each_alone = np.tile(found.amounts, (len(changed), 1))
    each_alone[np.arange(len(changed)), changed] = used[changed]
    moves = ciede2000(lab, model.predictor.predict(each_alone)) if len(changed) else np.zeros(1)
    weaker = ciede2000(lab, model.predictor.predict(0.9 * found.amounts[None]))[0] / 0.1
    share = np.clip(2 * found.uncertainty / (weaker + 1e-9), _LEAST_SLOPE_ERROR, 1)
    return float(min(share * np.linalg.norm(moves), math.sqrt(2) * found.uncertainty))


def _limits(model: RecipeModel, bounds: Bounds | None, used: ArrayLike | None = None) -> Array:
    limits = model.limits.copy()
    if used is not None:
        limits = np.array([np.minimum(limits[0], used), np.maximum(limits[1], used)])
    for name, (least, most) in (bounds or {}).items():
        if least > most:
            raise InputError(f"the bounds of {name} are {least:g} to {most:g}; put the lower first")
        index = input_index(model, name)
        if least < 0 <= model.limits[0, index]:
            raise InputError(f"{name} cannot go below zero; raise its lower bound")
        limits[:, index] = least, most
    return limits


def _ranked(aim: Aim, found: Array, low: Array, high: Array) -> list[Match]:
    """One for each set of dyes. Each is predicted for its amounts as they are printed."""
    amounts = found.copy()
    amounts[found != 0] = [float(f"{each:.4g}") for each in found[found != 0]]
    amounts = amounts.clip(low, high)
    predicted = aim.model.predict(amounts)
    de00, indices = ciede2000(aim.lab, predicted.lab), ciede2000(aim.labs, aim.seen(amounts))[1:]
    cost = (
        de00
        + _UNCERTAINTY_WEIGHT * predicted.uncertainty
        + _METAMERISM_WEIGHT * indices.sum(axis=0)
    )
    cost += _DYE_WEIGHT * np.count_nonzero(amounts, axis=1) / len(aim.labs)
    order = np.lexsort((cost, np.maximum(de00, REACH_DE00)))
    firsts = np.unique(amounts[order] != 0, axis=0, return_index=True)[1]
    return [
        Match(
            amounts[at],
            predicted.lab[at],
            aim.lab,
            float(de00[at]),
            float(predicted.uncertainty[at]),
            predicted.outside[at],
            dict(zip(aim.others, indices[:, at].tolist(), strict=True)),
        )
        for at in order[np.sort(firsts)]
    ]
