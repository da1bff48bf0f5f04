"""The paper's own head: a 20-bit genome for k, l, m and a neuron count, and one 70/30 split.

A kernel ELM has no hidden neurons, so the count is read as the number of kernel centres.
"""

from collections.abc import Sequence
from dataclasses import astuple, dataclass
from functools import cache

import numpy as np

from edge.core.arrays import Array
from training.optimisers.search import minimise
from training.stone.elm import Hyperparameters, Samples
from training.stone.tuning import read_bits
from training.validation.folds import stratified_folds

SIZE_PX = (224, 224)
PENALTY = 0.01  # The paper neither states nor tunes it.
_BITS = (4, 4, 4, 8)
_INNER_FOLDS = 3

Split = tuple[Array, Array]


@dataclass(frozen=True)
class Genome:
    k: int
    l: int  # noqa: E741 (the paper's name)
    m: int
    centres: int

    @property
    def hyperparameters(self) -> Hyperparameters:
        return Hyperparameters(self.k / self.l, self.m, PENALTY)

    def scores(self, samples: Samples, split: Split) -> Array:
        return samples.scores(*split, self.hyperparameters, self.centres)

    def __str__(self) -> str:
        return "k {}, l {}, m {}, {} centres".format(*astuple(self))


def decode(bits: Array) -> Genome:
    *kernel, count = read_bits(bits, _BITS)
    return Genome(*(1 + value for value in kernel), centres=5 + count)  # type: ignore[misc]


def split_70_30(labels: Array, groups: Array, seed: int = 0) -> Split:
    folds = stratified_folds(labels, groups, seed)
    test = folds < max(1, round(0.3 * (folds.max() + 1)))
    return np.flatnonzero(~test), np.flatnonzero(test)


def inner_splits(labels: Array, groups: Array, rows: Array, seed: int = 0) -> list[Split]:
    folds = stratified_folds(labels[rows], groups[rows], seed, _INNER_FOLDS)
    if folds.max() == 0:
        return [(rows, rows)]
    return [(rows[folds != fold], rows[folds == fold]) for fold in range(folds.max() + 1)]


def evolve(
    samples: Samples,
    splits: Sequence[Split],
    seed: int = 0,
    method: str = "binary-ga",
    generations: int = 10,
) -> Genome:
    """The genome that makes the fewest mistakes on the test side of `splits`."""

    @cache
    def mistakes(genome: Genome) -> int:
        wrong = (genome.scores(samples, s).argmax(axis=1) != samples.labels[s[1]] for s in splits)
        return sum(int(each.sum()) for each in wrong)

    best = minimise(
        lambda genomes: np.array([mistakes(decode(bits.round())) for bits in genomes]),
        np.zeros(sum(_BITS)), 1, method=method, population=20, iterations=generations, seed=seed,
    )  # fmt: skip
    return decode(best.position.round())
