"""GWO-HGS-RVFL with the paper's settings on 1,120 x 6, against mealpy with a pseudo-inverse RVFL.

Install mealpy as benchmarks/optimisers.py says, then:

    PYTHONPATH=.tools/mealpy python -m benchmarks.rvfl_speed [FOLDS]

Both sides fit each candidate to 840 of the 1,120 rows. mealpy scores it on the other 280, and we
on all 1,120. Accuracy is on 280 further rows that neither saw.
"""

import os
import sys
import time

import numpy as np
from sklearn.model_selection import StratifiedKFold
from threadpoolctl import threadpool_limits

from benchmarks.optimisers import mealpy_search
from training.estimators import RVFLClassifier
from training.reproduce.fabric_data import simulate

HIDDEN, POPULATION, ITERATIONS = 80, 40, 60


def expand(inputs, position):
    layer = position.reshape(-1, HIDDEN)
    return np.hstack([1 / (1 + np.exp(-(inputs @ layer[:-1] + layer[-1]))), inputs])


def accuracy(position, inputs, labels, test_inputs, test_labels):
    readout = np.linalg.pinv(expand(inputs, position)) @ np.eye(5)[labels]
    return np.mean((expand(test_inputs, position) @ readout).argmax(axis=1) == test_labels)


def peer(inputs, labels, test_inputs, test_labels, seed, iterations=ITERATIONS):
    centre, spread = inputs.mean(axis=0), inputs.std(axis=0)
    inputs, test_inputs = (inputs - centre) / spread, (test_inputs - centre) / spread
    fitted, checked = np.split(np.random.default_rng(seed).permutation(len(labels)), [840])
    inner = inputs[fitted], labels[fitted], inputs[checked], labels[checked]
    bound = np.ones(HIDDEN * (inputs.shape[1] + 1))
    position, _, _ = mealpy_search(
        "gwo-hgs", lambda x: 1 - accuracy(x, *inner), -bound, bound, POPULATION, iterations, seed
    )
    return accuracy(position, inputs, labels, test_inputs, test_labels)


def ours(inputs, labels, test_inputs, test_labels, seed, device):
    model = RVFLClassifier(HIDDEN, "gwo-hgs", POPULATION, ITERATIONS, seed, device=device)
    return model.fit(inputs, labels).score(test_inputs, test_labels)


def timed(call, *arguments):
    began = time.perf_counter()
    result = call(*arguments)
    return time.perf_counter() - began, result


def best_thread_count(split):
    def seconds(threads):
        with threadpool_limits(threads):
            return timed(peer, *split, 0, 2)[0]

    return min([n for n in (1, 2, 4, 8) if n <= os.cpu_count()], key=seconds)


def devices():
    try:
        import torch
    except ModuleNotFoundError:
        return ["cpu"]
    return ["cpu", "cuda"] if torch.cuda.is_available() else ["cpu"]


def ratios(count=None):
    """How many times faster than mealpy each device is, over this many folds."""
    inputs, grades = simulate(seed=0)
    folds = StratifiedKFold(5, shuffle=True, random_state=0).split(inputs, grades)
    splits = [(inputs[a], grades[a] - 1, inputs[b], grades[b] - 1) for a, b in folds]
    threads, runs = best_thread_count(splits[0]), {name: [] for name in ("mealpy", *devices())}
    for device in devices():
        ours(*splits[0], 0, device)
    for seed, split in enumerate(splits[:count]):
        with threadpool_limits(threads):
            runs["mealpy"].append(timed(peer, *split, seed))
        for device in devices():
            runs[device].append(timed(ours, *split, seed, device))
    print(f"mealpy is fastest on {threads} BLAS thread(s)")
    found = {}
    for name, results in runs.items():
        seconds, accuracies = np.transpose(results)
        ratio = found[name] = np.median(runs["mealpy"], axis=0)[0] / np.median(seconds)
        print(
            f"{name:7}{np.median(seconds):7.2f} s{ratio:7.1f}x   held-out accuracy "
            f"{accuracies.mean():.3f}, by fold {accuracies.round(3)}"
        )
    return found


if __name__ == "__main__":
    ratios(*map(int, sys.argv[1:]))
