"""A small RVFL regression whose targets are intervals, tuned by GWO-HGS on inner folds.

The search sets the size of each input's weights and two penalties, not the weights one by one:
a plant's few dozen samples cannot pin down a thousand numbers.
"""

from dataclasses import dataclass, replace

import numpy as np

from edge.core.arrays import Array
from edge.models.rvfl import ACTIVATIONS, Rvfl
from training.optimisers.search import minimise
from training.validation.folds import grouped_folds

SEARCH_NODES = 64
ACTIVATION = "sin"
POPULATION, ITERATIONS = 10, 6
INNER_FOLDS = 4
FULL_GROUP = 50
MOST_SEARCH_ROWS = 1500
INTERVAL_ROUNDS = 12
MOMENTUM = 0.7
PENALTY_POWERS = (-4.0, 4.0)
SIZE_POWERS, START_SIZE_POWER = (-1.5, 0.0), -0.5


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Samples whose outputs should lie from `low` to `high`; an exact target has them equal."""

    inputs: Array  # (n, d)
    origins: Array | None  # Where given, what is fitted is network(inputs) - network(origins).
    low: Array  # (n, outputs)
    high: Array
    weight: Array  # (n,) of each sample's error, before squaring
    groups: Array

    def take(self, rows: Array) -> "TrainingSet":
        parts = {name: part[rows] for name, part in vars(self).items() if part is not None}
        return replace(self, **parts)


def fit_correction(
    examples: TrainingSet, hidden: int, least_spread: Array | float, rng: np.random.Generator
) -> Rvfl:
    """`least_spread` keeps an input that hardly varies, such as a product's one standard, small."""
    centre = examples.inputs.mean(axis=0)
    scale = np.maximum(examples.inputs.std(axis=0), least_spread)
    # A group's samples share its errors, so a large group counts for less than its size.
    _, group, sizes = np.unique(examples.groups, return_inverse=True, return_counts=True)
    weight = examples.weight / np.sqrt(1 + sizes[group] / FULL_GROUP)
    examples = replace(
        examples,
        inputs=(examples.inputs - centre) / scale,
        origins=None if examples.origins is None else (examples.origins - centre) / scale,
        weight=weight / np.sqrt(np.mean(weight**2)),
    )
    layer = rng.standard_normal((len(centre) + 1, hidden))
    genome = _search(examples, layer[:, :SEARCH_NODES], rng)

    everything = np.ones((1, len(examples.weight)), dtype=bool)
    solution = _solve(examples, layer, genome, everything)[0][0]
    readout, links, intercept = np.split(solution, [hidden, -1])
    network = Rvfl(layer[:-1], layer[-1], readout, links, intercept[0], ACTIVATION)
    return network.for_raw_inputs(centre, scale / 10 ** genome[2:])


def _search(examples: TrainingSet, layer: Array, rng: np.random.Generator) -> Array:
    """Powers of ten: the hidden nodes' penalty, the direct links', then each input's size."""
    examples = examples.take(rng.permutation(len(examples.weight))[:MOST_SEARCH_ROWS])
    folds = grouped_folds(examples.groups, INNER_FOLDS, rng)
    taught = folds != np.unique(folds)[:, None]
    own_fold = (~taught).argmax(axis=0), np.arange(len(folds))

    def held_out_error(genome: Array) -> float:
        outputs = _solve(examples, layer, genome, taught)[1][own_fold]
        miss = (outputs - np.clip(outputs, examples.low, examples.high)) * examples.weight[:, None]
        return float(np.mean(miss**2))

    lower, upper = np.array([PENALTY_POWERS] * 2 + [SIZE_POWERS] * (len(layer) - 1)).T
    # The search starts from even sizes, with penalties from slight to overwhelming.
    start = np.full((POPULATION, len(lower)), START_SIZE_POWER)
    start[:, 0] = start[:, 1] = np.linspace(*PENALTY_POWERS, POPULATION)
    start[::2, 0] = PENALTY_POWERS[1]
    return minimise(
        lambda genomes: np.array([held_out_error(genome) for genome in genomes]),
        lower, upper, population=POPULATION, iterations=ITERATIONS, seed=rng, start=start,
    ).position  # fmt: skip


def _solve(
    examples: TrainingSet, layer: Array, genome: Array, taught: Array
) -> tuple[Array, Array]:
    """For each row of the mask `taught`, the readout fitted to it and its output on all samples."""

    def expand(inputs: Array) -> Array:
        linked = np.column_stack([inputs * 10 ** genome[2:], np.ones(len(inputs))])
        return np.hstack([ACTIVATIONS[ACTIVATION](linked @ layer), linked])

    expanded = expand(examples.inputs)
    if examples.origins is not None:
        expanded -= expand(examples.origins)
    weighted = expanded * examples.weight[:, None]
    # A node's penalty grows with their number, so that a genome suits a layer of any width.
    nodes = layer.shape[1]
    penalties = [10 ** genome[0] * nodes / SEARCH_NODES, 10 ** genome[1], 1]
    whole = weighted.T @ weighted + np.diag(np.repeat(penalties, [nodes, len(layer) - 1, 1]))
    left_out = [weighted[~rows] for rows in taught]
    inverses = np.linalg.inv([whole - part.T @ part for part in left_out])
    kept = (taught * examples.weight)[:, :, None]

    # Each round aims at the point of the interval nearest to the last round's answer.
    low, high = examples.low, examples.high
    targets = nearest = np.where(np.isfinite(high), (low + high) / 2, np.maximum(low, 0))
    for _ in range(1 if np.array_equal(low, high) else INTERVAL_ROUNDS):
        solutions = inverses @ (weighted.T @ (kept * targets))
        outputs = expanded @ solutions
        before, nearest = nearest, np.clip(outputs, low, high)
        targets = nearest + MOMENTUM * (nearest - before)
    return solutions, outputs
