"""From good parts to a model that has the surface check alone."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from edge.calibration.model import Calibration
from edge.checks.outline.taught import check_sample, learn_outline
from edge.checks.part import PartReader
from edge.checks.silhouette import Silhouette
from edge.checks.surface.model import SurfaceManifest, SurfaceModel
from edge.core.errors import InputError
from edge.files.images import read_sample
from edge.imaging.frames import Frames
from edge.imaging.imager import open_imager
from training.stone.dataset import samples_under
from training.surface.teaching import MOST_SAMPLES, SurfaceFit, Teacher


def good_samples(source: Path) -> list[Path]:
    """One sample, or a folder of them; of a data set in the usual layout, its train/good alone."""
    for inner in (source / "train" / "good", source / "good"):
        if inner.is_dir():
            return samples_under(inner)
    return samples_under(source)


def train_surface(
    good: Sequence[Path],
    calibration: Calibration | None = None,
    mm_per_px: float | None = None,
    seed: int = 0,
) -> tuple[SurfaceModel, SurfaceFit]:
    imager, strict = open_imager("cpu"), calibration is not None
    reader = PartReader(calibration, imager, all_lamps=False, strict=strict, takes_grey=True)
    teacher = Teacher(imager.kernels, seed)
    edges: list[Silhouette] = []
    for name, frames in read_ahead(good):
        try:
            part = reader.read(frames)
            teacher.add(name, part)
            if part.traced and len(edges) < MOST_SAMPLES:
                check_sample(part.traced[0])
                edges.append(part.traced[0])
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    fit = SurfaceFit.of([teacher], mm_per_px)
    manifest = SurfaceManifest(outline=learn_outline(edges)[0] if edges else None)
    return SurfaceModel(manifest, fit.surface, calibration), fit


def read_ahead(paths: Sequence[Path]) -> Iterator[tuple[str, Frames]]:
    """Each sample with its name, the next being decoded meanwhile."""
    with ThreadPoolExecutor(1) as pool:
        reads = [pool.submit(read_sample, path) for path in paths[:1]]
        for index, path in enumerate(paths):
            reads += [pool.submit(read_sample, each) for each in paths[index + 1 : index + 2]]
            yield str(path), reads.pop(0).result()
