"""A stone model and its folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field, model_validator

from edge.calibration.model import TAUGHT_WITH, Calibration
from edge.checks.check import TaughtManifest
from edge.checks.outline.taught import TaughtOutline
from edge.checks.sorting.tone import ClassColours
from edge.checks.surface.limits import Limits
from edge.checks.surface.model import Surface
from edge.core import store
from edge.core.arrays import Array, Arrays
from edge.core.errors import InputError
from edge.core.settings import Settings
from edge.inference.runner import Runner
from edge.models.kernel_elm import KernelELM
from edge.models.novelty import Novelty

Statistic = Literal["mean", "deviation", "maximum"]
MIDDLE, LOGITS = "middle", "logits"
_FIRST = "first_novelty"


class Backbone(Settings):
    """How a tile becomes features."""

    name: str = "convnext_tiny.fb_in22k"
    # MIDDLE: every activation in the middle of the network. LOGITS: the paper's. Or module names.
    taps: tuple[str, ...] = Field(default=(MIDDLE,), min_length=1)
    statistics: tuple[Statistic, ...] = Field(default=("mean",), min_length=1)
    # Average with a second view, so that the way the veins lean does not matter.
    two_views: bool = True


def second_view(tile: Array) -> Array:
    """Either swaps the diagonals. A square tile can also arrive a quarter turn round."""
    mirrored = tile[:, ::-1]
    return np.ascontiguousarray(mirrored.swapaxes(0, 1) if len(tile) == tile.shape[1] else mirrored)


PAPER_BACKBONE = Backbone(name="resnet50", taps=(LOGITS,), two_views=False)


class StoneManifest(TaughtManifest):
    format_version: int = 2
    kind: Literal["stone"] = "stone"
    classes: tuple[str, ...] = Field(min_length=2)  # In the order of the head's scores
    backbone: Backbone
    size_px: tuple[int, int]  # The backbone's input: height and width
    most_clipped: float  # The share of a tile's values that may be at full scale
    outline: TaughtOutline | None = None  # Where it was taught from frames that show the belt
    # Otherwise, roughly: the tiles' long and short sides (format 1), or their ratios.
    sizes_mm: tuple[tuple[float, float], ...] = ()
    aspects: tuple[float, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, values: Any) -> Any:
        if values.get("format_version") == 1:
            values = {**values, "format_version": 2, "classes": list(values.get("classes", ()))}
            values.pop("close_call", None)
        return values


@dataclass(frozen=True, eq=False)
class StoneModel:
    """What was learnt of some stones."""

    manifest: StoneManifest
    elm: KernelELM
    novelty: Novelty
    sample_tile: Array  # With what it must give, for the self-test
    sample_features: Array
    calibration: Calibration | None  # The one that it was taught with
    backbone: Path | Runner  # The folder that holds its graphs, or what already runs them
    surface: Surface | None = None
    colours: ClassColours | None = None
    # Of the first view alone. None if there is no second, or its graph has both, as in format 1.
    first_novelty: Novelty | None = None

    def surface_limits(self, measured: Arrays) -> Limits:
        """Those of the tile's own class: a vein that is usual in one is a crack in another."""
        assert self.surface is not None
        features = measured.get("features", self.sample_features)
        with np.errstate(invalid="ignore", over="ignore"):
            return self.surface.limits[self.elm.scores(features[None]).argmax()]

    @property
    def outline(self) -> TaughtOutline:
        return self.manifest.outline or TaughtOutline()

    def save(self, folder: Path, files: Mapping[str, bytes]) -> None:
        """`files` holds the backbone's graphs, and anything else to keep with the model."""
        sample = {"sample_tile": self.sample_tile, "sample_features": self.sample_features}
        arrays = {**self.elm.to_arrays(), **self.novelty.to_arrays(), **sample}
        for learnt in (self.surface, self.colours):
            arrays |= learnt.to_arrays() if learnt else {}
        arrays |= self.first_novelty.to_arrays(_FIRST) if self.first_novelty else {}
        taught = self.calibration.files(TAUGHT_WITH) if self.calibration else {}
        store.save(folder, self.manifest, arrays, {**files, **taught})

    @classmethod
    def open(cls, folder: Path) -> "StoneModel":
        manifest, arrays = store.read_manifest(folder, StoneManifest), store.read_arrays(folder)
        try:
            head = KernelELM.from_arrays(arrays), Novelty.from_arrays(arrays)
            sample = arrays["sample_tile"], arrays["sample_features"]
        except KeyError as error:
            raise InputError(f"{folder} lacks the array {error}; train the model again") from error
        if len(head[0].bias) != len(manifest.classes):
            raise InputError(f"{folder} lists other classes than it learnt; train the model again")
        taught = folder / TAUGHT_WITH
        calibration = Calibration.open(taught) if taught.is_dir() else None
        first = Novelty.from_arrays(arrays, _FIRST) if f"{_FIRST}_means" in arrays else None
        surface, colours = Surface.from_arrays(arrays), ClassColours.from_arrays(arrays)
        return cls(
            manifest,
            head[0],
            head[1],
            sample[0],
            sample[1],
            calibration,
            folder,
            surface,
            colours,
            first,
        )
