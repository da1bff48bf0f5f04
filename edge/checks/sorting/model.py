"""A stone model and its folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import Field

from edge.calibration.model import Calibration
from edge.checks.sorting.settings import Action, Backbone
from edge.core import store
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.models.kernel_elm import KernelELM
from edge.models.novelty import Novelty

CALIBRATION = "calibration"


class StoneManifest(store.Manifest):
    kind: Literal["stone"] = "stone"
    classes: dict[str, Action] = Field(min_length=2)  # In the order of the head's scores
    backbone: Backbone
    size_px: tuple[int, int]  # The backbone's input: height and width
    close_call: float  # The least lead of the best class's score over the next
    most_clipped: float  # The share of a tile's values that may be at full scale
    # The taught tiles' shapes: long and short side where the scale was known, else their ratio.
    sizes_mm: tuple[tuple[float, float], ...] = ()
    aspects: tuple[float, ...] = ()


@dataclass(frozen=True, eq=False)
class StoneModel:
    manifest: StoneManifest
    elm: KernelELM
    novelty: Novelty
    sample_tile: Array  # With what it must give, for the self-test
    sample_features: Array
    calibration: Calibration | None = None  # The one that it was taught with

    def save(self, folder: Path, files: Mapping[str, bytes]) -> None:
        """`files` holds the backbone's graphs, and anything else to keep with the model."""
        sample = {"sample_tile": self.sample_tile, "sample_features": self.sample_features}
        arrays = {**self.elm.to_arrays(), **self.novelty.to_arrays(), **sample}
        taught = self.calibration.files() if self.calibration else {}
        nested = {f"{CALIBRATION}/{name}": data for name, data in taught.items()}
        store.save(folder, self.manifest, arrays, {**files, **nested})

    @classmethod
    def open(cls, folder: Path) -> "StoneModel":
        manifest, arrays = store.read_manifest(folder, StoneManifest), store.read_arrays(folder)
        taught = folder / CALIBRATION
        try:
            head = KernelELM.from_arrays(arrays), Novelty.from_arrays(arrays)
            sample = arrays["sample_tile"], arrays["sample_features"]
        except KeyError as error:
            raise InputError(f"{folder} lacks the array {error}; train the model again") from error
        if len(head[0].bias) != len(manifest.classes):
            raise InputError(f"{folder} lists other classes than it learnt; train the model again")
        return cls(manifest, *head, *sample, Calibration.open(taught) if taught.is_dir() else None)
