"""The recipe paper's experiment: every size of network, weighted in every way, on one split."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from edge.core.arrays import Array
from edge.models.tanh_network import forward
from training.optimisers.search import Optimum, minimise
from training.recipe import network
from training.recipe.dyeings import Dyeings

BACK_PROPAGATION = "bp"
SEARCHES = (*network.OPTIMISERS, "random")
RANDOM_START_LIMIT = 5.0


@dataclass(frozen=True)
class Split:
    train: Array
    validation: Array
    test: Array


@dataclass(frozen=True)
class Trial:
    coordinate: int
    neurons: int
    weighting: str  # BACK_PROPAGATION, or one of SEARCHES
    from_random: bool  # Else the search began at back-propagation's weights.
    train_mse: float
    validation_mse: float
    test_mse: float
    predicted: Array  # For the test rows
    progress: tuple[Array, Array] | None  # A search's evaluations, and its training MSE by then


def run_trials(
    dyeings: Dyeings,
    split: Split,
    neurons: Sequence[int],
    runs: int,
    random_starts: bool,
    rng: np.random.Generator,
) -> list[Trial]:
    inputs, _, _ = network.scaled(dyeings.amounts)
    outputs, centre, half_span = network.scaled(dyeings.lab)
    trials = []
    for coordinate, unit in enumerate(half_span):
        groups = [network.Rows(inputs[r], outputs[r, coordinate]) for r in vars(split).values()]
        for count in neurons:
            for weighting, from_random, weights, search in _weightings(
                count, groups[0], groups[1], runs, random_starts, rng
            ):
                train, validation, test = (float(g.mse(weights[None])[0] * unit**2) for g in groups)
                predicted = (
                    forward(weights[None], groups[2].inputs)[0][0] * unit + centre[coordinate]
                )
                progress = (search.spent, search.history * unit**2) if search else None
                kind = coordinate, count, weighting, from_random
                trials.append(Trial(*kind, train, validation, test, predicted, progress))
    return trials


def _weightings(
    neurons: int,
    train: network.Rows,
    validation: network.Rows,
    runs: int,
    random_starts: bool,
    rng: np.random.Generator,
) -> Iterator[tuple[str, bool, Array, Optimum | None]]:
    """Each search is the best of its runs on the training rows."""
    trained = network.back_propagate(neurons, train, validation, rng)
    yield BACK_PROPAGATION, False, trained, None
    for name in SEARCHES:
        for from_random in (False, True)[: 1 + random_starts]:
            results = [
                _from_random(neurons, train, name, rng)
                if from_random
                else network.refine(trained, train, name, rng)
                for _ in range(runs)
            ]
            best = min(results, key=lambda result: result.value)
            yield name, from_random, best.position, best


def _from_random(neurons: int, train: network.Rows, name: str, rng: np.random.Generator) -> Optimum:
    start = network.random_weights(train.inputs.shape[1], neurons, network.POPULATION, rng)
    limit = np.full(start.shape[1], RANDOM_START_LIMIT)
    return minimise(train.mse, -limit, limit, method=name, seed=rng, start=start)
