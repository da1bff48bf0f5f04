"""What was learnt of good surfaces, in any kind of model; and the model that holds nothing else."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from edge.calibration.model import TAUGHT_WITH, Calibration
from edge.checks.check import TaughtManifest
from edge.checks.outline.taught import TaughtOutline
from edge.checks.surface.detectors import detect
from edge.checks.surface.limits import Limits
from edge.core import store
from edge.core.arrays import Array, Arrays
from edge.core.errors import InputError
from edge.imaging.frames import PixelFormat
from edge.imaging.imager import Kernels
from edge.imaging.planes import Planes, read_planes
from edge.models.kernel_elm import KernelELM

_PREFIX = "surface_"


@dataclass(frozen=True, eq=False)
class Surface:
    """The surface check's share of a model."""

    limits: list[Limits]  # One, or one for each class of stone
    sample: Array  # Some of a good frame, for the self-test
    sample_format: PixelFormat
    sample_peaks: Array
    marks: KernelELM | None = None
    mm_per_px: float = np.nan  # For pictures that no calibration gives a scale

    @property
    def in_colour(self) -> bool:
        return self.sample.ndim == 3 or self.sample_format.bayer is not None

    def to_arrays(self) -> Arrays:
        arrays = {
            "count": np.array(len(self.limits)),
            "sample": self.sample,
            "sample_format": np.array(self.sample_format.model_dump_json()),
            "sample_peaks": self.sample_peaks,
            "mm_per_px": np.array(self.mm_per_px),
            **(self.marks.to_arrays() if self.marks else {}),
        }
        for index, limits in enumerate(self.limits):
            arrays |= limits.to_arrays(f"{index}_")
        return {_PREFIX + name: values for name, values in arrays.items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Surface | None":
        own = {
            name.removeprefix(_PREFIX): values
            for name, values in arrays.items()
            if name.startswith(_PREFIX)
        }
        if not own:
            return None
        return cls(
            [Limits.from_arrays(own, f"{index}_") for index in range(own["count"])],
            own["sample"],
            PixelFormat.model_validate_json(str(own["sample_format"])),
            own["sample_peaks"],
            KernelELM.from_arrays(own) if "elm_centres" in own else None,
            float(own["mm_per_px"]),
        )


def sample_peaks(pixels: Array, form: PixelFormat, kernels: Kernels) -> Array:
    """Each detector's highest response to a small picture."""
    whole = slice(0, pixels.shape[0]), slice(0, pixels.shape[1])
    responses = detect(Planes(*read_planes(pixels, form, whole, 0.0, kernels.helpers)), kernels)
    return np.array([level.maps.max(axis=(1, 2)) for level in responses.levels])


class SurfaceManifest(TaughtManifest):
    format_version: int = 2
    kind: Literal["surface"] = "surface"
    outline: TaughtOutline | None = None  # Where its samples showed the belt


@dataclass(frozen=True, eq=False)
class SurfaceModel:
    """A product that has no shade or class."""

    manifest: SurfaceManifest
    surface: Surface
    calibration: Calibration | None  # The one that it was taught with

    @property
    def outline(self) -> TaughtOutline:
        return self.manifest.outline or TaughtOutline(shape="varying")

    def surface_limits(self, measured: Arrays) -> Limits:
        return self.surface.limits[0]

    def save(self, folder: Path, files: Mapping[str, bytes]) -> None:
        taught = self.calibration.files(TAUGHT_WITH) if self.calibration else {}
        store.save(folder, self.manifest, self.surface.to_arrays(), {**files, **taught})

    @classmethod
    def open(cls, folder: Path) -> "SurfaceModel":
        manifest = store.read_manifest(folder, SurfaceManifest)
        surface, taught = Surface.from_arrays(store.read_arrays(folder)), folder / TAUGHT_WITH
        if surface is None:
            raise InputError(f"{folder} lacks what it learnt; train the model again")
        return cls(manifest, surface, Calibration.open(taught) if taught.is_dir() else None)
