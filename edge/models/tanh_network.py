"""The recipe paper's models: a small tanh network for each coordinate, and a straight line."""

from dataclasses import dataclass

import numpy as np

from edge.core.arrays import Array


def weight_count(inputs: int, neurons: int) -> int:
    return neurons * (inputs + 2) + 1


def layers(weights: Array, inputs: int) -> tuple[Array, Array, Array]:
    """Views of (networks, count) vectors: hidden weights and biases, output weights, bias."""
    neurons = weights[:, 1:].reshape(len(weights), -1, inputs + 2)
    return neurons[:, :, :-1], neurons[:, :, -1], weights[:, :1]


def with_ones(values: Array) -> Array:
    return np.column_stack([values, np.ones(len(values))])


def forward(weights: Array, scaled: Array) -> tuple[Array, Array]:
    """Many networks at once: outputs (networks, rows), and hidden (networks, neurons, rows)."""
    hidden_weights, output_weights, bias = layers(weights, scaled.shape[1])
    hidden = np.tanh(hidden_weights @ with_ones(scaled).T)
    return (output_weights[:, None] @ hidden)[:, 0] + bias, hidden


@dataclass(frozen=True)
class TanhNetworks:
    centre: Array  # (inputs,)
    half_span: Array
    weights: Array  # (outputs, count); a smaller network's spare neurons are zeros
    output_centre: Array  # (outputs,)
    output_half_span: Array

    def predict(self, amounts: Array) -> Array:
        outputs, _ = forward(self.weights, (amounts - self.centre) / self.half_span)
        return np.asarray(outputs.T * self.output_half_span + self.output_centre)


@dataclass(frozen=True)
class Linear:
    coefficients: Array  # (inputs + 1, outputs); the intercept is last

    def predict(self, amounts: Array) -> Array:
        return np.asarray(with_ones(amounts) @ self.coefficients)
