"""From good parts to a model that has the surface check alone."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from edge.calibration.model import Calibration
from edge.checks.outline.taught import check_sample, learn_outline
from edge.checks.part import PartReader
from edge.checks.silhouette import Silhouette
from edge.checks.surface.model import SurfaceManifest, SurfaceModel
from edge.core.errors import InputError
from edge.files.images import read_ahead
from edge.imaging.frames import Frames
from edge.imaging.imager import open_imager
from training.surface.teaching import MOST_SAMPLES, SurfaceFit, Teacher


def train_surface(
    good: Sequence[Path],
    calibration: Calibration | None = None,
    mm_per_px: float | None = None,
    seed: int = 0,
    bits: int | None = None,
) -> tuple[SurfaceModel, SurfaceFit]:
    imager, strict = open_imager("cpu"), calibration is not None
    reader = PartReader(
        calibration, imager, all_lamps=False, strict=strict, takes_grey=True, bits=bits
    )
    teacher = Teacher(imager.kernels, seed)
    edges: list[Silhouette] = []
    for name, frames in named_samples(good):
        try:
            part = reader.read(frames)
            bits = bits or part.unstated_bits
            teacher.add(name, part)
            if part.traced and len(edges) < MOST_SAMPLES:
                check_sample(part.traced[0])
                edges.append(part.traced[0])
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    fit = SurfaceFit.of([teacher], mm_per_px)
    outline = learn_outline(edges)[0] if edges else None
    manifest = SurfaceManifest(seed=seed, bits=bits, outline=outline)
    return SurfaceModel(manifest, fit.surface, calibration), fit


def named_samples(paths: Sequence[Path]) -> Iterator[tuple[str, Frames]]:
    """The next are decoded meanwhile."""
    for path, reading in zip(paths, read_ahead(paths), strict=True):
        yield str(path), reading.result()
