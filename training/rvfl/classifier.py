"""The paper's classifier: an RVFL whose input weights and biases an optimiser tunes."""

import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace

import numpy as np

from edge.core.arrays import Array
from edge.core.blas import single_threaded_blas
from edge.core.errors import InputError
from edge.models.rvfl import ACTIVATIONS, Rvfl
from training.optimisers.search import Optimum, minimise
from training.optimisers.swarm import Fitness
from training.rvfl.cpu import cpu_fitness
from training.rvfl.trial import LEAST_RIDGE, Trial

FITTED_SHARE = 0.75
MOST_SEARCH_ROWS = 2500
RIDGES = np.geomspace(LEAST_RIDGE, 0.3, 7)
SHARPNESSES = (0.3, 1.0, 3.0, 9.0, 27.0, 81.0)


@dataclass(frozen=True)
class Tuning:
    """The defaults are the paper's."""

    hidden: int = 80
    activation: str = "sig"
    optimiser: str | None = "gwo-hgs"  # None: one random hidden layer, untuned
    population: int = 40
    iterations: int = 60
    device: str = "auto"


def fit_classifier(
    inputs: Array,
    labels: Array,
    classes: int,
    tuning: Tuning,
    rng: np.random.Generator,
    tune_on: tuple[Array, Array] | None = None,
) -> tuple[Rvfl, Optimum | None]:
    """A network with an output for each label, and the search that found it.

    Candidates are fitted to three quarters of the samples and scored on all of them. Given
    `tune_on`, they are fitted to all and scored on that instead: the paper passes its test set.
    """
    if tuning.activation not in ACTIVATIONS or tuning.hidden < 1:
        raise InputError(f"give 1 or more hidden nodes, and one of {', '.join(ACTIVATIONS)}")
    centre = inputs.mean(axis=0)
    scale = np.where(np.ptp(inputs, axis=0) > 0, inputs.std(axis=0), 1)
    scaled, count = (inputs - centre) / scale, len(labels)
    trial = Trial(scaled, labels, classes, count, 0, tuning.hidden, tuning.activation)
    with single_threaded_blas():
        position, search = rng.uniform(-1, 1, trial.genes), None
        _, ridge, sharpness = min(
            (*_best_ridge(replace(trial, sharpness=sharpness), position), sharpness)
            for sharpness in SHARPNESSES
        )
        trial = replace(trial, ridge=ridge, sharpness=sharpness)
        if tuning.optimiser is not None:
            outside = tune_on and ((tune_on[0] - centre) / scale, tune_on[1])
            with _fitness(_for_search(trial, outside, rng), tuning.device) as fitness:
                search = minimise(
                    fitness, -np.ones(trial.genes), 1, method=tuning.optimiser,
                    population=tuning.population, iterations=tuning.iterations, seed=rng,
                )  # fmt: skip
            position = search.position
        return _network(trial, position).for_raw_inputs(centre, scale), search


def _for_search(
    trial: Trial, outside: tuple[Array, Array] | None, rng: np.random.Generator
) -> Trial:
    if outside is not None:
        inputs = np.vstack([trial.inputs, outside[0]])
        labels = np.concatenate([trial.labels, outside[1]])
        return replace(trial, inputs=inputs, labels=labels, first_scored=trial.fitted)
    rows = rng.permutation(trial.fitted)[:MOST_SEARCH_ROWS]
    fitted = max(1, int(FITTED_SHARE * len(rows)))
    return replace(trial, inputs=trial.inputs[rows], labels=trial.labels[rows], fitted=fitted)


def _fitness(trial: Trial, device: str) -> AbstractContextManager[Fitness]:
    if device == "auto":
        # Loading torch takes longer than the whole search on a CPU, so never load it for this.
        torch = sys.modules.get("torch")
        device = "cuda" if torch and torch.cuda.is_available() else "cpu"
    if device == "cpu":
        return cpu_fitness(trial)
    from training.rvfl.gpu import torch_fitness

    return nullcontext(torch_fitness(trial, device))


def _design(trial: Trial, position: Array) -> Array:
    linked = np.column_stack([trial.inputs, np.ones(len(trial.inputs))])
    hidden = ACTIVATIONS[trial.activation](
        position.reshape(trial.hidden, -1) @ trial.hidden_inputs()
    ).T
    # The search's sigmoid is tanh(z / 2), and the ridge must mean the same here.
    return np.hstack([2 * hidden - 1 if trial.activation == "sig" else hidden, linked])


def _best_ridge(trial: Trial, position: Array) -> tuple[float, float]:
    """The least leave-one-out error, and its ridge. With none, a small set is learnt by heart."""
    design, targets = _design(trial, position), np.eye(trial.classes)[trial.labels]
    strengths, axes = np.linalg.eigh(design.T @ design)
    turned = design @ axes

    def error(ridge: float) -> float:
        weighted = turned / (strengths + ridge * trial.fitted)
        leverage = (weighted * turned).sum(axis=1, keepdims=True)
        residuals = (targets - weighted @ (turned.T @ targets)) / (1 - leverage)
        wrong = (targets - residuals).argmax(axis=1) != trial.labels
        return float(wrong.mean() + np.minimum(residuals**2, 1).mean())

    return min((error(ridge), float(ridge)) for ridge in RIDGES)


def _network(trial: Trial, position: Array) -> Rvfl:
    design, layer = _design(trial, position), position.reshape(trial.hidden, -1).T
    gram = design.T @ design + trial.ridge * trial.fitted * np.eye(design.shape[1])
    solution = np.linalg.solve(gram, design.T @ np.eye(trial.classes)[trial.labels])
    readout, links, intercept = solution[: trial.hidden], solution[trial.hidden : -1], solution[-1]
    if trial.activation == "sig":
        readout, intercept = 2 * readout, intercept - readout.sum(axis=0)
    return Rvfl(
        trial.sharpness * layer[:-1], layer[-1], readout, links, intercept, trial.activation
    )
