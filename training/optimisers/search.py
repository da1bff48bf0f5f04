"""The loop that runs every optimiser."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from edge.core.arrays import Array
from edge.core.errors import InputError
from training.optimisers import rules
from training.optimisers.local import descend
from training.optimisers.swarm import Fitness, Rule, Swarm

# Each method's stages, run in turn on one swarm. None is the local method.
METHODS: dict[str, tuple[Rule | None, ...]] = {
    "gwo-hgs": (rules.grey_wolves, rules.hunger_games),
    "gwo": (rules.grey_wolves,),
    "hgs": (rules.hunger_games,),
    "hho": (rules.harris_hawks,),
    "sca": (rules.sine_cosine,),
    "woa": (rules.whales,),
    "ga": (rules.real_genetic,),
    "binary-ga": (rules.binary_genetic,),
    "pso": (rules.particle_swarm,),
    "local": (None,),
    "pso-local": (rules.particle_swarm, None),
    "random": (rules.random_search,),
}


@dataclass(frozen=True)
class Optimum:
    position: Array
    value: float
    evaluations: int
    history: Array  # The best value after each call of the fitness
    spent: Array  # The evaluations made by then


def minimise(
    fitness: Fitness,
    lower: ArrayLike,
    upper: ArrayLike,
    *,
    method: str = "gwo-hgs",
    population: int = 40,
    iterations: int = 60,
    seed: int | np.random.Generator | None = 0,
    start: ArrayLike | None = None,
) -> Optimum:
    """Search a box for the lowest fitness.

    The first population costs `population` evaluations, and each stage of the method at most
    `population * iterations` more. `start` holds positions that take the first places in it, so
    the result is no worse than they are. "local" descends from the best of `start` where given.
    "binary-ga" sets each gene to its lower or its upper bound.
    """
    if method not in METHODS:
        raise InputError(f"there is no optimiser {method!r}; choose from {', '.join(METHODS)}")
    if population < 1 or iterations < 0:
        raise InputError("an optimiser needs a population of 1 or more and 0 or more iterations")
    low, high = _bounds(lower, upper)
    rng = np.random.default_rng(seed)
    first = rng.uniform(low, high, (population, len(low)))
    if start is not None:
        given = np.asarray(start, dtype=float).reshape(-1, len(low))
        first = given if method == "local" else np.vstack([given, first[len(given) :]])
    if method == "binary-ga":
        first = np.where(first > (low + high) / 2, high, low)

    swarm = Swarm(fitness, low, high, first, rng)
    for rule in METHODS[method]:
        if rule is None:
            descend(swarm, population * iterations)
            continue
        candidates = rule(swarm)
        for iteration in range(iterations):
            swarm.progress = (iteration + 0.5) / iterations
            swarm.consider(next(candidates))
    spent, history = (np.array(column) for column in zip(*swarm.history, strict=True))
    return Optimum(swarm.best, swarm.best_value, swarm.evaluations, history, spent)


def _bounds(lower: ArrayLike, upper: ArrayLike) -> tuple[Array, Array]:
    low, high = np.array(np.broadcast_arrays(np.atleast_1d(lower), upper), dtype=float)
    if low.ndim != 1 or not (np.isfinite(high - low).all() and (low <= high).all()):
        raise InputError("give each dimension a finite lower bound, at most its upper bound")
    return low, high
