"""From a folder per class to a stone model."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from edge.calibration.model import Calibration
from edge.checks.sorting.model import StoneManifest, StoneModel
from edge.checks.sorting.settings import Action, Backbone
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.models.kernel_elm import KernelELM
from training.stone import paper
from training.stone.assessment import Assessment
from training.stone.copies import join_copies
from training.stone.dataset import Dataset, read_dataset
from training.stone.elm import Samples
from training.stone.features import Exporter, FeatureStore
from training.stone.novelty import fit_novelty
from training.stone.tiles import Progress, Skipped, Tile, TileReader
from training.stone.tuning import Tuner, assign_folds
from training.validation.seen import seen_file

CONFUSION = "confusion.png"
CLOSE_CALL = 0.1
_CAPTURED_CALIBRATION = ".calibration"
_CLIPPING_MARGIN = 0.05


@dataclass(frozen=True)
class StoneJob:
    backbone: Backbone = field(default_factory=Backbone)
    weights: Path | None = None
    method: Literal["tuned", "paper"] = "tuned"
    actions: Mapping[str, Action] = field(default_factory=dict)  # A class left out passes.
    close_call: float = CLOSE_CALL
    size_px: tuple[int, int] | None = None  # None: from the tiles' own shape
    seed: int = 0


@dataclass(frozen=True)
class Described:
    """The usable images of a data set."""

    classes: list[str]
    tiles: list[Tile]
    features: Array
    labels: Array
    groups: Array  # With copies of one image joined
    skipped: list[Skipped]

    def assess(self, rows: Array, scores: Array, method: str) -> Assessment:
        paths = [self.tiles[row].path for row in rows]
        return Assessment(self.classes, paths, self.labels[rows], self.groups[rows], scores, method)


@dataclass(frozen=True)
class StoneFit:
    model: StoneModel
    graphs: dict[str, bytes]
    described: Described
    assessment: Assessment

    def save(self, folder: Path) -> None:
        seen = seen_file(tile.path for tile in self.described.tiles)
        self.model.save(folder, {**self.graphs, **seen, CONFUSION: self.assessment.confusion_png()})


def train_stone(
    folder: Path,
    job: StoneJob,
    exporter: Exporter,
    calibration: Calibration | None = None,
    progress: Progress = lambda done, total: None,
    cache: Path | None = None,
) -> StoneFit:
    dataset = read_dataset(folder)
    actions = _checked_actions(dataset, job.actions)
    calibration = calibration or captured_calibration(folder)
    reader = TileReader(calibration)
    usual = paper.SIZE_PX if job.method == "paper" else reader.input_size_px(dataset.paths)
    size_px = job.size_px or usual
    store = FeatureStore(job.backbone, size_px, exporter, job.weights, cache)
    described = gather(dataset, reader.read(dataset.paths, size_px, store.describe, progress))
    sample = reader.picture(described.tiles[0].path, size_px)
    job = replace(job, actions=actions)
    model, assessment = fit_model(described, job, sample, store.reference(sample), calibration)
    return StoneFit(model, store.graphs, described, assessment)


def fit_model(
    described: Described,
    job: StoneJob,
    sample_tile: Array,
    sample_features: Array,
    calibration: Calibration | None,
) -> tuple[StoneModel, Assessment]:
    elm, assessment = (fit_paper if job.method == "paper" else fit_tuned)(described, job.seed)
    novelty = fit_novelty(described.features, described.labels, described.groups, job.seed)
    manifest = StoneManifest(
        classes={name: job.actions.get(name, "pass") for name in described.classes},
        backbone=job.backbone,
        size_px=sample_tile.shape[:2],
        close_call=job.close_call,
        most_clipped=_most_clipped(described),
        sizes_mm=_common([tile.size_mm for tile in described.tiles if tile.size_mm is not None]),
        aspects=tuple(sorted({round(float(tile.aspect), 1) for tile in described.tiles})),
    )
    return StoneModel(manifest, elm, novelty, sample_tile, sample_features, calibration), assessment


def captured_calibration(folder: Path) -> Calibration | None:
    """The station's, which `capture` leaves beside its frames."""
    kept = folder / _CAPTURED_CALIBRATION
    return Calibration.open(kept) if kept.is_dir() else None


def gather(dataset: Dataset, readings: list[Tile | Skipped]) -> Described:
    usable = np.array([isinstance(reading, Tile) for reading in readings])
    tiles = [reading for reading in readings if isinstance(reading, Tile)]
    skipped = [reading for reading in readings if isinstance(reading, Skipped)]
    for label, name in enumerate(dataset.classes):
        own = dataset.labels == label
        if usable[own].sum() < 2:
            example = skipped[int((~usable)[: np.flatnonzero(own & ~usable)[0]].sum())]
            raise InputError(
                f"the class {name} has under two whole tiles ({example.path}: {example.reason}); "
                "add images of whole tiles, or remove the folder"
            )
    labels, fingerprints = dataset.labels[usable], np.stack([tile.fingerprint for tile in tiles])
    groups = join_copies(dataset.groups[usable], fingerprints, [tile.digest for tile in tiles])
    for label, name in enumerate(dataset.classes):
        if len(np.unique(groups[labels == label])) < 2:
            first = tiles[np.argmax(labels == label)].path
            raise InputError(
                f"every image of the class {name} is a copy of {first} "
                "or in its group, so nothing could test it; add other tiles, or split the group"
            )
    features = np.stack([tile.features for tile in tiles])
    return Described(dataset.classes, tiles, features, labels, groups, skipped)


def fit_tuned(described: Described, seed: int = 0) -> tuple[KernelELM, Assessment]:
    samples, rows = (
        Samples(described.features, described.labels, seed),
        np.arange(len(described.tiles)),
    )
    folds = assign_folds(described.labels, described.groups, seed)
    tuner = Tuner(samples, folds, seed)
    method = f"nested, {folds.max() + 1} grouped folds"
    return samples.fit(rows, tuner.tune()), described.assess(rows, tuner.nested_scores(), method)


def fit_paper(described: Described, seed: int = 0) -> tuple[KernelELM, Assessment]:
    labels, groups = described.labels, described.groups
    samples, split = (
        Samples(described.features, labels, seed),
        paper.split_70_30(labels, groups, seed),
    )
    genome = paper.evolve(samples, paper.inner_splits(labels, groups, split[0], seed), seed)
    method = f"the 30% held out; {genome}"
    elm = samples.fit(split[0], genome.hyperparameters, genome.centres)
    return elm, described.assess(split[1], genome.scores(samples, split), method)


def _checked_actions(dataset: Dataset, given: Mapping[str, Action]) -> dict[str, Action]:
    actions = {unicodedata.normalize("NFC", name): action for name, action in given.items()}
    for name in actions.keys() - dataset.classes:
        known = ", ".join(dataset.classes)
        raise InputError(f"{dataset.folder} has no class {name}; give one of {known}")
    return actions


def _most_clipped(described: Described) -> float:
    """White stone clips by nature. One spoilt photograph in a hundred does not raise the limit."""
    clipped = np.array([tile.clipped for tile in described.tiles])
    usual = max(np.quantile(clipped[described.labels == n], 0.99) for n in set(described.labels))
    return float(1.25 * usual + _CLIPPING_MARGIN)


def _common(sizes_mm: list[Array]) -> tuple[tuple[float, float], ...]:
    """The distinct sizes, to 5%."""
    steps = np.unique(np.round(np.log(np.reshape(sizes_mm, (-1, 2))) / 0.05), axis=0)
    return tuple(
        (long_mm, short_mm) for long_mm, short_mm in np.exp(0.05 * steps).round(1).tolist()
    )
