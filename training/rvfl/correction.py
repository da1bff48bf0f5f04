"""A small RVFL regression whose targets are intervals, tuned by GWO-HGS on inner folds.

The search sets the size of each input's weights and the two penalties, not the weights one by
one: a plant's few dozen samples cannot pin down a thousand numbers.
"""

from dataclasses import dataclass, replace

import numpy as np

from edge.arrays import Array
from edge.models.rvfl import ACTIVATIONS, Rvfl
from training.optimisers.search import minimise

HIDDEN = 64
ACTIVATION = "sin"
POPULATION, ITERATIONS = 10, 6
INNER_FOLDS = 4
MOST_SEARCH_ROWS = 1500
INTERVAL_ROUNDS = 12
MOMENTUM = 0.7
# Each gene is a power of ten: the hidden nodes' penalty, the direct links', then the inputs' sizes.
PENALTY_POWERS = (-4.0, 4.0)
SIZE_POWERS = (-1.5, 0.3)


@dataclass(frozen=True, eq=False)
class Lesson:
    """Outputs should lie from `low` to `high`; an exact target has them equal."""

    inputs: Array  # (n, d)
    origins: Array | None  # Where given, what is fitted is network(inputs) - network(origins).
    low: Array  # (n, outputs)
    high: Array
    weight: Array  # (n,) of each sample's error, before squaring
    groups: Array

    def take(self, rows: Array) -> "Lesson":
        parts = {name: part[rows] for name, part in vars(self).items() if part is not None}
        return replace(self, **parts)


def assign_folds(groups: Array, most: int, rng: np.random.Generator) -> Array:
    """A fold for each sample, keeping groups whole. A lone group is split by sample."""
    _, group = np.unique(groups, return_inverse=True)
    if group.max() == 0:
        group = np.arange(len(group))
    return np.asarray(rng.permutation(group.max() + 1)[group] % most)


def fit_correction(lesson: Lesson, least_spread: Array | float, rng: np.random.Generator) -> Rvfl:
    """`least_spread` keeps an input that hardly varies, such as a job's one standard, small."""
    centre = lesson.inputs.mean(axis=0)
    scale = np.maximum(lesson.inputs.std(axis=0), least_spread)
    lesson = replace(
        lesson,
        inputs=(lesson.inputs - centre) / scale,
        origins=None if lesson.origins is None else (lesson.origins - centre) / scale,
        weight=lesson.weight / np.sqrt(np.mean(lesson.weight**2)),
    )
    weights = rng.standard_normal((len(centre), HIDDEN))
    biases = rng.standard_normal(HIDDEN)
    genome = _search(lesson, weights, biases, rng)

    everything = np.ones((1, len(lesson.weight)), dtype=bool)
    solution = _solve(lesson, weights, biases, genome, everything)[0][0]
    weights = weights * 10 ** genome[2:, None]
    readout, links, intercept = solution[:HIDDEN], solution[HIDDEN:-1], solution[-1]
    network = Rvfl(weights, biases, readout, links * 10 ** genome[2:, None], intercept, ACTIVATION)
    return network.for_raw_inputs(centre, scale)


def _search(lesson: Lesson, weights: Array, biases: Array, rng: np.random.Generator) -> Array:
    lesson = lesson.take(rng.permutation(len(lesson.weight))[:MOST_SEARCH_ROWS])
    folds = assign_folds(lesson.groups, INNER_FOLDS, rng)
    taught = folds != np.unique(folds)[:, None]

    def held_out_error(genome: Array) -> float:
        outputs = _solve(lesson, weights, biases, genome, taught)[1][folds, np.arange(len(folds))]
        miss = (outputs - np.clip(outputs, lesson.low, lesson.high)) * lesson.weight[:, None]
        return float(np.mean(miss**2))

    lower, upper = np.array([PENALTY_POWERS] * 2 + [SIZE_POWERS] * len(weights)).T
    # The search starts from even sizes, with penalties from slight to overwhelming.
    start = np.full((POPULATION, len(lower)), np.mean(SIZE_POWERS))
    start[:, 0] = start[:, 1] = np.linspace(*PENALTY_POWERS, POPULATION)
    start[::2, 0] = PENALTY_POWERS[1]
    return minimise(
        lambda genomes: np.array([held_out_error(genome) for genome in genomes]),
        lower, upper, population=POPULATION, iterations=ITERATIONS, seed=rng, start=start,
    ).position  # fmt: skip


def _solve(
    lesson: Lesson, weights: Array, biases: Array, genome: Array, taught: Array
) -> tuple[Array, Array]:
    """For each row of the mask `taught`, the readout fitted to it and its output on all samples."""

    def expand(inputs: Array) -> Array:
        sized = inputs * 10 ** genome[2:]
        hidden = ACTIVATIONS[ACTIVATION](sized @ weights + biases)
        return np.column_stack([hidden, sized, np.ones(len(inputs))])

    design = expand(lesson.inputs)
    if lesson.origins is not None:
        design -= expand(lesson.origins)
    weighted = design * lesson.weight[:, None]
    penalty = np.repeat([*10 ** genome[:2], 1.0], [HIDDEN, len(weights), 1])
    whole = weighted.T @ weighted + np.diag(penalty)
    grams = np.array([whole - left_out.T @ left_out for left_out in (weighted[~r] for r in taught)])
    inverses = np.linalg.inv(grams)
    kept = (taught * lesson.weight)[:, :, None]

    # Each round aims at the point of the interval nearest to the last round's answer.
    low, high = lesson.low, lesson.high
    targets = nearest = np.where(np.isfinite(high), (low + high) / 2, np.maximum(low, 0))
    for _ in range(1 if np.array_equal(low, high) else INTERVAL_ROUNDS):
        solutions = inverses @ (weighted.T @ (kept * targets))
        outputs = design @ solutions
        before, nearest = nearest, np.clip(outputs, low, high)
        targets = nearest + MOMENTUM * (nearest - before)
    return solutions, outputs
