"""The paper's networks: Levenberg-Marquardt with early stopping, then an optimiser."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.core.arrays import Array
from edge.models.tanh_network import TanhNetworks, forward, layers, weight_count, with_ones
from training.optimisers.search import Optimum, minimise
from training.recipe.gaussian_process import span_of

NEURONS = (1, 2, 3, 4, 5, 6, 7)
OPTIMISERS = ("ga", "pso", "gwo", "local", "pso-local")
FITTING_ROWS = 600  # Plenty for seven neurons
RUNS = 8  # From different random weights, since one run often ends in a poor minimum
VALIDATION_SHARE = 15 / 85  # The paper's 70:15, once its test rows are set aside
# The paper used MATLAB, where training stops after six epochs without a better validation error.
PATIENCE, MAX_EPOCHS = 6, 200
GOAL_MSE = 1e-10
FIRST_DAMPING, MAX_DAMPING = 1e-3, 1e10
POPULATION = 40
SEARCH_RADIUS = 1.0  # Round each weight, for inputs and outputs scaled to -1..1


@dataclass(frozen=True)
class Rows:
    """Inputs and one coordinate, both scaled to -1..1."""

    inputs: Array
    target: Array

    def errors(self, weights: Array) -> Array:
        return np.asarray(forward(weights, self.inputs)[0] - self.target)

    def mse(self, weights: Array) -> Array:
        """For each of (networks, count) weight vectors."""
        return np.asarray((self.errors(weights) ** 2).mean(axis=1))


def scaled(values: Array) -> tuple[Array, Array, Array]:
    """The values in -1..1, and the centre and half span that put them there."""
    half_span = span_of(values) / 2
    centre = values.min(axis=0) + half_span
    return (values - centre) / half_span, centre, half_span


def random_weights(inputs: int, neurons: int, count: int, rng: np.random.Generator) -> Array:
    """Nguyen and Widrow's: the neurons' steep parts are spread over the inputs' range."""
    weights = rng.uniform(-1, 1, (count, weight_count(inputs, neurons)))
    hidden, _, _ = layers(weights, inputs)
    hidden[..., :-1] /= np.linalg.norm(hidden[..., :-1], axis=-1, keepdims=True)
    hidden *= 0.7 * neurons ** (1 / inputs)
    return weights


def jacobian(weights: Array, inputs: Array) -> Array:
    """(networks, count, rows): back-propagation, for each row apart."""
    _, hidden = forward(weights, inputs)
    slope = layers(weights, inputs.shape[1])[1][..., None] * (1 - hidden**2)
    by_neuron = np.concatenate([slope[:, :, None] * with_ones(inputs).T, hidden[:, :, None]], 2)
    by_bias = np.ones((len(weights), 1, len(inputs)))
    return np.concatenate([by_bias, by_neuron.reshape(len(weights), -1, len(inputs))], axis=1)


def back_propagate(neurons: int, train: Rows, validation: Rows, rng: np.random.Generator) -> Array:
    """The weights that did best on the validation rows, over several runs made side by side."""
    weights = random_weights(train.inputs.shape[1], neurons, RUNS, rng)
    best, best_mse = weights.copy(), validation.mse(weights)
    damping, failures = np.full(RUNS, FIRST_DAMPING), np.zeros(RUNS)
    for _ in range(2 * MAX_EPOCHS):  # About every other step is refused.
        live = np.flatnonzero((failures < PATIENCE) & (damping < MAX_DAMPING))
        if not len(live) or best_mse.min() < GOAL_MSE:
            break
        errors, slopes = train.errors(weights[live]), jacobian(weights[live], train.inputs)
        curvature = slopes @ slopes.transpose(0, 2, 1)
        curvature += damping[live, None, None] * np.eye(weights.shape[1])
        trial = weights[live] - np.linalg.solve(curvature, slopes @ errors[..., None])[..., 0]
        taken = train.mse(trial) < (errors**2).mean(axis=1)
        damping[live] = np.maximum(damping[live] * np.where(taken, 0.1, 10), 1e-9)
        weights[live[taken]] = trial[taken]
        mse = validation.mse(trial)
        better = taken & (mse < best_mse[live])
        failures[live] = np.where(better, 0, failures[live] + taken)
        best[live[better]], best_mse[live[better]] = trial[better], mse[better]
    return np.asarray(best[best_mse.argmin()])


def refine(weights: Array, train: Rows, optimiser: str, rng: np.random.Generator) -> Optimum:
    """Lower the training error, starting from the given weights."""
    low, high = weights - SEARCH_RADIUS, weights + SEARCH_RADIUS
    # A population spread over the whole box would never come near a trained network again.
    reach = SEARCH_RADIUS * np.logspace(-3, 0, POPULATION)[:, None]
    start = weights + reach * rng.uniform(-1, 1, (len(reach), len(weights)))
    start[0] = weights
    first = start[:1] if optimiser == "local" else start
    return minimise(train.mse, low, high, method=optimiser, seed=rng, start=first)


def fit_networks(
    amounts: Array,
    targets: Array,
    rng: np.random.Generator,
    neurons: Sequence[Sequence[int]],
    optimiser: str | None,
) -> TanhNetworks:
    """`neurons` holds each output's choices. Validation rows choose, and may refuse a refining."""
    inputs, centre, half_span = scaled(amounts)
    outputs, output_centre, output_half_span = scaled(targets)
    order = rng.permutation(len(inputs))[:FITTING_ROWS]
    held, kept = np.split(order, [max(1, round(VALIDATION_SHARE * len(order)))])
    largest = weight_count(inputs.shape[1], max(map(max, neurons)))
    weights = np.zeros((outputs.shape[1], largest))
    for row, target, choices in zip(weights, outputs.T, neurons, strict=True):
        train, validation = Rows(inputs[kept], target[kept]), Rows(inputs[held], target[held])
        trained = [back_propagate(count, train, validation, rng) for count in choices]
        best = _best_on(validation, trained)
        if optimiser:
            best = _best_on(validation, [best, refine(best, train, optimiser, rng).position])
        row[: len(best)] = best
    return TanhNetworks(centre, half_span, weights, output_centre, output_half_span)


def _best_on(rows: Rows, networks: list[Array]) -> Array:
    return min(networks, key=lambda weights: float(rows.mse(weights[None])[0]))
