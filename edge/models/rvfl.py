"""The random vector functional link network (Pao, Park and Sobajic 1994)."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from edge.core.arrays import Array, Arrays

ACTIVATIONS: dict[str, Callable[[Array], Array]] = {
    "sig": lambda z: 0.5 + 0.5 * np.tanh(0.5 * z),  # The logistic function, free of overflow
    "sin": lambda z: np.sin(z, dtype=np.float32),  # Vectorised, unlike double precision
    "hardlim": lambda z: (z >= 0).astype(z.dtype),
    "tribas": lambda z: np.maximum(1 - np.abs(z), 0),
    "radbas": lambda z: np.exp(-(z**2)),
    "sign": np.sign,
}
_PARTS = ("weights", "biases", "readout", "links", "intercept")


@dataclass(frozen=True, eq=False)
class Rvfl:
    """One hidden layer, and direct links from the inputs to the outputs."""

    weights: Array  # (inputs, hidden)
    biases: Array  # (hidden,)
    readout: Array  # (hidden, outputs)
    links: Array  # (inputs, outputs)
    intercept: Array  # (outputs,)
    activation: str = "sig"

    def __call__(self, inputs: Array) -> Array:
        """(n, inputs) to (n, outputs)."""
        hidden = ACTIVATIONS[self.activation](inputs @ self.weights + self.biases)
        outputs: Array = hidden @ self.readout + inputs @ self.links + self.intercept
        return outputs

    def for_raw_inputs(self, centre: Array, scale: Array) -> "Rvfl":
        """Fold in the scaling of a network that was fitted to (inputs - centre) / scale."""
        weights, links = self.weights / scale[:, None], self.links / scale[:, None]
        biases, intercept = self.biases - centre @ weights, self.intercept - centre @ links
        return Rvfl(weights, biases, self.readout, links, intercept, self.activation)

    def to_arrays(self, prefix: str) -> Arrays:
        return {prefix + name: np.asarray(getattr(self, name)) for name in (*_PARTS, "activation")}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], prefix: str) -> "Rvfl":
        parts = {name: arrays[prefix + name] for name in _PARTS}
        return cls(**parts, activation=str(arrays[prefix + "activation"]))
