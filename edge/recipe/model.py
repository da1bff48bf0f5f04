"""A trained recipe model: its folder, its predictions, and what it was never taught."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from edge.bundle.opening import model_folder
from edge.colour.difference import ciede2000
from edge.colour.spectra import Viewing
from edge.core import store
from edge.core.arrays import Array, Arrays
from edge.core.errors import InputError
from edge.files.table_conditions import Gloss
from edge.models.gaussian_process import GaussianProcess
from edge.models.kubelka_munk import KubelkaMunk
from edge.models.ladders import Ladders
from edge.models.tanh_network import Linear, TanhNetworks

Method = Literal["gp", "kubelka-munk", "ladders", "network", "linear"]
Part = Ladders | GaussianProcess | KubelkaMunk | TanhNetworks | Linear

# What each method adds up. Kubelka-Munk's process learns what the theory leaves over.
PARTS: dict[Method, tuple[type[Part], ...]] = {
    "gp": (GaussianProcess,),
    "kubelka-munk": (KubelkaMunk, GaussianProcess),
    "ladders": (Ladders,),
    "network": (TanhNetworks,),
    "linear": (Linear,),
}
COVERAGE = 0.95
SELF_TEST_ROWS = 8
_LISTED = 12


def listed(names: Sequence[str]) -> str:
    """For a message."""
    more = f" and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(names[:_LISTED]) + more


@dataclass(frozen=True)
class Predictor:
    parts: tuple[Part, ...]
    guide: GaussianProcess | None  # It knows where the rows were thin. Ladders need none.

    def predict(self, amounts: Array) -> Array:
        return np.asarray(sum(part.predict(amounts) for part in self.parts))

    def reflectance(self, amounts: Array) -> Array:
        """Only for a model that is `spectral`."""
        assert isinstance(self.parts[0], KubelkaMunk | Ladders)
        return self.parts[0].reflectance(amounts)

    def doubt(self, amounts: Array, lab: Array) -> Array:
        """Proportional to the likely error in dE00; cross-validation finds the factor."""
        if self.guide is None:
            return np.ones(len(amounts))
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
            for field in (fields(part) if part else ())
        }

    @classmethod
    def from_arrays(cls, method: Method, arrays: Arrays) -> "Predictor":
        def part(index: int, kind: Any) -> Any:
            return kind(*(arrays[f"{index}_{field.name}"] for field in fields(kind)))

        parts = tuple(part(index, kind) for index, kind in enumerate(PARTS[method], 1))
        return cls(parts, None if method == "ladders" else part(0, GaussianProcess))


class RecipeManifest(store.Manifest):
    kind: Literal["recipe"] = "recipe"
    inputs: tuple[str, ...]
    viewing: Viewing
    method: Method
    cv_de00: float
    uncertainty_factor: float  # From `Predictor.doubt` to the dE00 that covers COVERAGE
    greatest_doubt: float  # Past this, a recipe is unlike any that was taught.
    spectral: bool = False  # It predicts spectra, and learnt from measured ones.
    gloss: Gloss | None = None  # As the dyeings were measured, where their table said
    seed: int | None = None  # Earlier models did not record it.


@dataclass(frozen=True)
class Predictions:
    lab: Array  # (rows, 3)
    uncertainty: Array  # (rows,) the dE00 within which COVERAGE of dyeings should land
    outside: list[list[str]]  # For each row, how it goes beyond what was taught


@dataclass(frozen=True)
class RecipeModel:
    manifest: RecipeManifest
    predictor: Predictor
    taught: Array  # (recipes, inputs), distinct
    taught_lab: Array  # As predicted when it was trained

    @classmethod
    def open(cls, path: str | os.PathLike[str]) -> "RecipeModel":
        """From a model folder or a bundle, which must still give its stored predictions."""
        with model_folder(Path(path)) as folder:
            manifest = store.read_manifest(folder, RecipeManifest)
            arrays = store.read_arrays(folder)
        try:
            predictor = Predictor.from_arrays(manifest.method, arrays)
            model = cls(manifest, predictor, arrays["taught"], arrays["taught_lab"])
            again = model.predict(model.taught[:SELF_TEST_ROWS]).lab
            whole = np.allclose(again, model.taught_lab[:SELF_TEST_ROWS], atol=1e-3)
        except (KeyError, ValueError):
            whole = False
        if not whole:
            raise InputError(f"{path} is a damaged recipe model; copy or train it again")
        return model

    def save(self, folder: Path) -> None:
        taught = {"taught": self.taught, "taught_lab": self.taught_lab}
        store.save(folder, self.manifest, self.predictor.to_arrays() | taught)

    @cached_property
    def limits(self) -> Array:
        """(2, inputs): the least and the most that was taught."""
        return np.array([self.taught.min(axis=0), self.taught.max(axis=0)])

    @cached_property
    def _never_mixed(self) -> Array:
        taught = (self.taught != 0).astype(np.float32)
        return np.asarray(np.triu(taught.T @ taught == 0, 1) & np.outer(*[taught.any(axis=0)] * 2))

    def predict(self, amounts: ArrayLike) -> Predictions:
        """For (rows, inputs) amounts, in the order of `manifest.inputs`."""
        rows, names = np.atleast_2d(np.asarray(amounts, dtype=float)), self.manifest.inputs
        if rows.shape[1:] != (len(names),) or not np.isfinite(rows).all():
            raise InputError(f"give a number for each of {listed(names)}")
        lab = self.predictor.predict(rows)
        doubt = self.predictor.doubt(rows, lab)
        outside = self._outside(rows)
        for row in np.flatnonzero(doubt > self.manifest.greatest_doubt):
            outside[row] = outside[row] or ["no taught recipe is near this one"]
        return Predictions(lab, doubt * self.manifest.uncertainty_factor, outside)

    def _outside(self, rows: Array) -> list[list[str]]:
        names, (low, high) = self.manifest.inputs, self.limits
        found: list[list[str]] = [[] for _ in rows]
        for row, column in np.argwhere((rows < low) | (rows > high)).tolist():
            found[row].append(
                f"{names[column]} {rows[row, column]:g} is outside the taught "
                f"{low[column]:g} to {high[column]:g}"
            )
        used, never_mixed = rows != 0, self._never_mixed
        for row in np.flatnonzero((used @ never_mixed & used).any(axis=1)).tolist():
            first, second = np.argwhere(never_mixed & np.outer(used[row], used[row]))[0]
            found[row].append(f"{names[first]} and {names[second]} were never taught together")
        return found
