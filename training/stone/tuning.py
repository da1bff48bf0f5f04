"""A genetic algorithm picks the kernel and the penalty on inner folds, with no refitting.

With A = (K + penalty I)⁻¹ over all rows, a model fitted without the rows S errs on them by
A[S, S]⁻¹ (A Y)[S], whatever their labels are. So one eigendecomposition of a kernel serves every
penalty, and every pair of an outer and an inner fold.
"""

from functools import cache

import numpy as np

from edge.core.arrays import Array
from training.optimisers.search import minimise
from training.stone.elm import Hyperparameters, Samples

POPULATION, GENERATIONS = 12, 6
_TUNING_ROWS = 500
# Ratio, width and penalty, for distances of about 1: eight bits in all.
_GENES = (
    np.array([0.125, 0.25, 0.5, 1.0]),
    np.array([0.02, 0.08, 0.25, 1, 2, 4, 8, 16]),
    np.geomspace(1e-4, 1, 8),
)
_BITS = (2, 3, 3)
_START = np.array([0, 1, 1, 0, 1, 0, 1, 1])  # Stands where too few samples allow no choice


def read_bits(genome: Array, widths: tuple[int, ...]) -> list[int]:
    """The whole numbers that runs of bits spell, most significant first."""
    runs = np.split(genome, np.cumsum(widths)[:-1])
    return [int(run @ 2 ** np.arange(len(run))[::-1]) for run in runs]


class Tuner:
    def __init__(self, samples: Samples, folds: Array, seed: int = 0) -> None:
        self._samples, self._folds, self._seed = samples, folds, seed
        rows = samples.pool[:_TUNING_ROWS]
        self._distances, self._targets = samples.distances[rows, : len(rows)], samples.targets[rows]
        self._members = [np.flatnonzero(folds[rows] == fold) for fold in range(folds.max() + 1)]
        self._factors = cache(self._factorise)
        self._errors = cache(self._pair_errors)

    def tune(
        self,
        held_out: int | None = None,
        population: int = POPULATION,
        generations: int = GENERATIONS,
    ) -> Hyperparameters:
        """The best by cross-validation on the folds other than `held_out`."""

        def fitness(genomes: Array) -> Array:
            return np.array([self.error(_decode(genome), held_out) for genome in genomes])

        best = minimise(
            fitness, np.zeros(len(_START)), 1, method="binary-ga", population=population,
            iterations=generations, seed=self._seed, start=_START,
        )  # fmt: skip
        return _decode(best.position)

    def nested_scores(self) -> Array:
        """Each row's scores from a model that was tuned and fitted without its fold."""
        scores = np.empty(self._samples.targets.shape)
        for fold in range(len(self._members)):
            train, test = np.flatnonzero(self._folds != fold), np.flatnonzero(self._folds == fold)
            scores[test] = self._samples.scores(train, test, self.tune(fold))
        return scores

    def error(self, chosen: Hyperparameters, held_out: int | None = None) -> float:
        """Squared error, which is far less noisy than a count of mistakes."""
        errors = self._errors(chosen)
        if held_out is None:
            return float(errors.trace())
        return float(np.delete(errors[held_out], held_out).sum())

    def _factorise(self, ratio: float, width: float) -> tuple[Array, Array]:
        return np.linalg.eigh(Hyperparameters(ratio, width, 0).kernel(self._distances))

    def _pair_errors(self, chosen: Hyperparameters) -> Array:
        """[a, b]: the squared error on fold b of a fit to all but folds a and b."""
        values, vectors = self._factors(chosen.ratio, chosen.width)
        errors = np.full((len(self._members),) * 2, np.inf)
        if values[0] < -chosen.penalty / 2:  # Too far from positive definite for this penalty
            return errors
        half = vectors / np.sqrt(values + chosen.penalty)
        inverse = half @ half.T
        weights = inverse @ self._targets
        for a, first in enumerate(self._members):
            for b, second in enumerate(self._members[: a + 1]):
                rows = first if a == b else np.concatenate([first, second])
                missed = np.square(np.linalg.solve(inverse[rows][:, rows], weights[rows]))
                errors[a, b], errors[b, a] = missed[len(first) :].sum(), missed[: len(first)].sum()
        # Rounded, so that settings which the data cannot tell apart tie, and the first one stands.
        return errors.round(6)


def _decode(genome: Array) -> Hyperparameters:
    indices = read_bits(genome, _BITS)
    return Hyperparameters(*(float(gene[at]) for gene, at in zip(_GENES, indices, strict=True)))
