"""The amounts that give a colour, and the correction for a lot that came out off shade."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from edge.colour.difference import cie76, ciede2000
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.table_cells import name_key
from edge.recipe.model import RecipeModel

REACH_DE00 = 0.5  # The limit of grade 1
CLOSE_DE00 = 0.005
STARTS, RANDOM_TRIES, MAX_STEPS = 4, 128, 40
UNCERTAINTY_WEIGHT = 0.05  # Among recipes that match about equally, take the surest.

Bounds = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Match:
    amounts: Array  # In the order of the model's inputs
    lab: Array  # What they should give
    target: Array
    de00: float
    uncertainty: float
    outside: list[str]

    @property
    def reachable(self) -> bool:
        return self.de00 <= REACH_DE00


def input_index(model: RecipeModel, name: str) -> int:
    inputs = model.manifest.inputs
    alike = [each for each in inputs if name_key(each) == name_key(name)]
    if name not in inputs and len(alike) != 1:
        raise InputError(f"the model has no input {name!r}; use {', '.join(inputs)}")
    return inputs.index(name if name in inputs else alike[0])


def match(model: RecipeModel, target: ArrayLike, bounds: Bounds | None = None) -> Match:
    """The nearest that the model can come. Inputs without bounds stay within what was taught."""
    aim, (low, high) = np.asarray(target, dtype=float), _limits(model, bounds)
    nearest = np.argsort(ciede2000(aim, model.taught_lab))[:RANDOM_TRIES]
    known = _best(model, aim, model.taught[nearest].clip(low, high))
    # Cubed, so that pale shades are tried as often as deep ones.
    shares = np.random.default_rng(0).random((RANDOM_TRIES, len(low))) ** 3
    starts = np.vstack([known, known, _best(model, aim, low + shares * (high - low))])
    # The first starts keep to the dyes of a known recipe, since a dyer wants few.
    highs = np.tile(high, (len(starts), 1))
    highs[: len(known)][known == 0] = 0
    return _choose(model, aim, _descend(model, aim, starts, low, highs), low, high)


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
    offset = np.asarray(measured, dtype=float) - model.predict(start).lab[0]
    aim, start = np.asarray(standard, dtype=float) - offset, start.clip(low, high)
    # Another dye is brought in only if those of the recipe cannot do it.
    for ceiling in (np.where(start == 0, 0, high), high[None]):
        found = _choose(model, aim, _descend(model, aim, start, low, ceiling), low, high)
        de00 = float(ciede2000(aim + offset, found.lab + offset))
        found = replace(found, lab=found.lab + offset, target=aim + offset, de00=de00)
        if found.reachable:
            break
    return found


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


def _best(model: RecipeModel, aim: Array, tries: Array) -> Array:
    return tries[np.argsort(ciede2000(aim, model.predictor.predict(tries)))[:STARTS]]


def _descend(model: RecipeModel, aim: Array, starts: Array, low: Array, high: Array) -> Array:
    """Levenberg-Marquardt within bounds, from every start at once."""

    def misses(amounts: Array) -> Array:
        """Differences in Lab, with the length that CIEDE2000 gives them."""
        lab = model.predictor.predict(amounts.reshape(-1, len(low)))
        shrink = ciede2000(aim, lab) / np.maximum(cie76(aim, lab), 1e-12)
        return np.asarray((lab - aim) * shrink[:, None]).reshape(*amounts.shape[:-1], 3)

    amounts, damping, miss = starts.copy(), np.full(len(starts), 1.0), misses(starts)
    floor = 0.02 * np.maximum(high.max(axis=0) - low, 1e-9)
    for _ in range(MAX_STEPS):
        size = np.linalg.norm(miss, axis=1)
        if ((size < CLOSE_DE00) | (damping > 1e7)).all():
            break
        # Steps are in proportion to each amount, and probe away from the upper bound.
        unit = (np.abs(amounts) + floor) * np.where(amounts >= high, -1, 1)
        probes = amounts[:, None] + 1e-5 * unit[:, None] * np.eye(len(low))
        slopes = (misses(probes) - miss[:, None]) / 1e-5
        downhill = -(slopes @ miss[..., None])[..., 0] * unit
        slopes[((amounts <= low) & (downhill <= 0)) | ((amounts >= high) & (downhill >= 0))] = 0
        curvature = slopes.transpose(0, 2, 1) @ slopes + damping[:, None, None] * np.eye(3)
        step = -(slopes @ np.linalg.solve(curvature, miss[..., None]))[..., 0]
        trial = (amounts + step * unit).clip(low, high)
        trial_miss = misses(trial)
        better = np.linalg.norm(trial_miss, axis=1) < size - 1e-5
        amounts[better], miss[better] = trial[better], trial_miss[better]
        damping = np.maximum(damping * np.where(better, 0.25, 8), 1e-4)
    return amounts


def _choose(model: RecipeModel, aim: Array, found: Array, low: Array, high: Array) -> Match:
    """What is reported is predicted for the amounts as they are printed."""
    amounts = np.array([[float(f"{each:.4g}") for each in row] for row in found]).clip(low, high)
    predicted = model.predict(amounts)
    de00 = ciede2000(aim, predicted.lab)
    cost = de00 + UNCERTAINTY_WEIGHT * (predicted.uncertainty + np.count_nonzero(amounts, axis=1))
    best = np.lexsort((cost, np.maximum(de00, REACH_DE00)))[0]
    return Match(
        amounts[best],
        predicted.lab[best],
        aim,
        float(de00[best]),
        float(predicted.uncertainty[best]),
        predicted.outside[best],
    )
