"""The test that each candidate hidden layer of a classifier takes."""

from dataclasses import dataclass

import numpy as np

from edge.core.arrays import Array

# Per sample. Below this, a single-precision Gram matrix stops being positive definite.
LEAST_RIDGE = 3e-7


@dataclass(frozen=True, eq=False)
class Trial:
    """A test: fit the readout to the first rows, then count the errors from `first_scored` on."""

    inputs: Array  # (n, d), standardised
    labels: Array  # (n,) from 0 to classes - 1
    classes: int
    fitted: int
    first_scored: int
    hidden: int
    activation: str
    ridge: float = LEAST_RIDGE  # Per fitted sample
    sharpness: float = 1.0  # Weights stay within 1, so the hidden nodes see inputs times this.

    @property
    def genes(self) -> int:
        """A position holds each hidden node's input weights and then its bias."""
        return self.hidden * (int(self.inputs.shape[1]) + 1)

    def hidden_inputs(self) -> Array:
        """(d + 1, n): what a position's weights and biases multiply."""
        return np.vstack([self.sharpness * self.inputs.T, np.ones(len(self.labels))])

    def fixed_rows(self) -> Array:
        """What no candidate changes, a column for each sample: inputs, ones, one-hot labels."""
        one_hot = self.labels == np.arange(self.classes)[:, None]
        return np.vstack([self.inputs.T, np.ones(len(self.labels)), one_hot]).astype(np.float32)
