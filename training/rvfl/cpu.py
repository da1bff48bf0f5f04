"""A population's error rates on the CPU: single precision, in cache, on every core.

With the labels stacked under the design matrix, one symmetric product gives both sides of the
normal equations, and Cholesky solves them. A pseudo-inverse costs twenty times as much.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
from joblib import cpu_count
from scipy.linalg.lapack import sposv

from edge.core.arrays import Array
from edge.core.blas import single_threaded_blas
from edge.models.rvfl import ACTIVATIONS
from training.optimisers.swarm import Fitness
from training.rvfl.trial import Trial

BATCH_BYTES = 1 << 22
MOST_WORKERS = 8


class _Worker:
    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        fixed = trial.fixed_rows()
        shape = (trial.hidden + len(fixed), len(trial.labels))
        self.batch = max(1, min(64, BATCH_BYTES // (4 * shape[0] * shape[1])))
        self.rows = np.empty((self.batch, *shape), np.float32)
        self.rows[:, trial.hidden :] = fixed
        self.inputs = trial.hidden_inputs().astype(np.float32)
        self.unknowns = shape[0] - trial.classes
        self.penalty = np.eye(shape[0], dtype=np.float32) * np.float32(trial.ridge * trial.fitted)
        self.truth = fixed[-trial.classes :, trial.first_scored :]

    def error_rates(self, positions: Array) -> Array:
        layers = positions.astype(np.float32).reshape(len(positions), self.trial.hidden, -1)
        starts = range(0, len(layers), self.batch)
        return np.concatenate([self._score(layers[at : at + self.batch]) for at in starts])

    def _score(self, layers: Array) -> Array:
        trial, k = self.trial, self.unknowns
        rows = self.rows[: len(layers)]
        self._activate(layers, rows[:, : trial.hidden])
        fitted = rows[:, :, : trial.fitted]
        grams = fitted @ fitted.transpose(0, 2, 1)
        grams += self.penalty
        readouts = np.empty((len(layers), trial.classes, k), np.float32)
        for gram, readout in zip(grams, readouts, strict=True):
            _, solution, failed = sposv(gram[:k, :k].T, gram[k:, :k].T, lower=True)
            readout[:] = 0 if failed else solution.T
        outputs = readouts @ rows[:, :k, trial.first_scored :]
        # A tie is an error, so a failed solve gets every sample wrong.
        own = (outputs * self.truth).sum(axis=1, keepdims=True)
        return np.asarray(((outputs >= own).sum(axis=1, dtype=np.int16) > 1).mean(axis=1))

    def _activate(self, layers: Array, hidden: Array) -> None:
        if self.trial.activation == "sig":
            # Beside a row of ones, tanh(z / 2) spans what the logistic function does, in one pass.
            np.tanh(np.matmul(layers / 2, self.inputs, out=hidden), out=hidden)
        else:
            hidden[:] = ACTIVATIONS[self.trial.activation](layers @ self.inputs)


@contextmanager
def cpu_fitness(trial: Trial) -> Iterator[Fitness]:
    workers = [_Worker(trial) for _ in range(min(cpu_count(), MOST_WORKERS))]

    def error_rates(positions: Array) -> Array:
        own, *shares = np.array_split(positions, min(len(workers), len(positions)))
        jobs = [
            pool.submit(worker.error_rates, share)
            for worker, share in zip(workers[1:], shares, strict=False)
        ]
        return np.concatenate([workers[0].error_rates(own), *(job.result() for job in jobs)])

    with single_threaded_blas(), ThreadPoolExecutor(len(workers)) as pool:
        yield error_rates
