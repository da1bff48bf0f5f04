"""Amounts to colour, by whichever kind of model was chosen."""

from dataclasses import dataclass, fields
from typing import Any, Literal

import numpy as np

from edge.colour.difference import ciede2000
from edge.core.arrays import Array, Arrays
from edge.models.gaussian_process import GaussianProcess
from edge.models.kubelka_munk import KubelkaMunk
from edge.models.tanh_network import Linear, TanhNetworks

Method = Literal["gp", "kubelka-munk", "network", "linear"]
Part = GaussianProcess | KubelkaMunk | TanhNetworks | Linear

# What each method adds up. Kubelka-Munk's process learns what the theory leaves over.
PARTS: dict[Method, tuple[type[Part], ...]] = {
    "gp": (GaussianProcess,),
    "kubelka-munk": (KubelkaMunk, GaussianProcess),
    "network": (TanhNetworks,),
    "linear": (Linear,),
}


@dataclass(frozen=True)
class Predictor:
    parts: tuple[Part, ...]
    guide: GaussianProcess  # Whatever the method, this knows where the rows were thin.

    def predict(self, amounts: Array) -> Array:
        return np.asarray(sum(part.predict(amounts) for part in self.parts))

    def doubt(self, amounts: Array, lab: Array) -> Array:
        """Proportional to the likely error in dE00; cross-validation finds the factor."""
        per_unit = ciede2000(lab[:, None], lab[:, None] + 0.5 * np.eye(3)) / 0.5
        deviation = self.guide.deviation(amounts)
        if isinstance(self.parts[0], KubelkaMunk) and isinstance(self.parts[1], GaussianProcess):
            # The guide knows no theory and doubts too much; the leftovers trust it too far.
            deviation = np.sqrt(deviation * self.parts[1].deviation(amounts))
        return np.asarray(np.linalg.norm(per_unit * deviation, axis=1) + 1e-9)

    def to_arrays(self) -> Arrays:
        return {
            f"{index}_{field.name}": np.asarray(getattr(part, field.name))
            for index, part in enumerate((self.guide, *self.parts))
            for field in fields(part)
        }

    @classmethod
    def from_arrays(cls, method: Method, arrays: Arrays) -> "Predictor":
        def part(index: int, kind: Any) -> Any:
            return kind(*(arrays[f"{index}_{field.name}"] for field in fields(kind)))

        parts = tuple(part(index, kind) for index, kind in enumerate(PARTS[method], 1))
        return cls(parts, part(0, GaussianProcess))
