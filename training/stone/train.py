"""From a folder per class to a stone model."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np

from edge.calibration.model import Calibration, captured_calibration
from edge.checks.outline.taught import learn_outline
from edge.checks.sorting.model import Backbone, StoneManifest, StoneModel
from edge.checks.specification import USUAL_CLOSE_CALL, FirstSpecification, Specification
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.imaging.imager import open_imager
from edge.inference.runner import Runner
from edge.models.kernel_elm import KernelELM
from training.stone import paper
from training.stone.assessment import Assessment
from training.stone.copies import join_copies
from training.stone.dataset import Dataset, read_dataset
from training.stone.elm import Samples
from training.stone.features import Exporter, FeatureStore
from training.stone.novelty import fit_colours, fit_novelty
from training.stone.tiles import Progress, Skipped, Tile, TileReader
from training.stone.tuning import Tuner
from training.surface.teaching import MOST_SAMPLES, SurfaceFit, Teacher
from training.validation.folds import stratified_folds
from training.validation.seen import seen_file

CONFUSION = "confusion.png"

_CLIPPING_MARGIN = 0.05


@dataclass(frozen=True)
class StoneOptions:
    backbone: Backbone = field(default_factory=Backbone)
    weights: Path | None = None
    method: Literal["tuned", "paper"] = "tuned"
    typed: Specification = field(default_factory=Specification)
    earlier: Specification | None = None  # Of the model that this one replaces
    size_px: tuple[int, int] | None = None  # None: from the tiles' own shape
    seed: int = 0
    surface: bool = True
    mm_per_px: float | None = None
    bits: int | None = None  # Of 16-bit files that do not state theirs


@dataclass(frozen=True)
class Described:
    """The usable images of a data set."""

    classes: list[str]
    tiles: list[Tile]
    features: Array
    labels: Array
    groups: Array  # With copies of one image joined
    skipped: list[Skipped]

    @property
    def labs(self) -> Array:
        return np.array([tile.lab for tile in self.tiles])

    @property
    def first_views(self) -> list[Array]:
        return [tile.views[0] for tile in self.tiles]

    def assess(self, rows: Array, scores: Array, method: str) -> Assessment:
        paths = [self.tiles[row].path for row in rows]
        return Assessment(self.classes, paths, self.labels[rows], self.groups[rows], scores, method)


@dataclass(frozen=True)
class StoneFit:
    model: StoneModel
    first: FirstSpecification
    graphs: dict[str, bytes]
    described: Described
    assessment: Assessment
    surface: SurfaceFit | None

    def save(self, folder: Path) -> None:
        seen = seen_file(tile.path for tile in self.described.tiles)
        confusion = {CONFUSION: self.assessment.confusion_png()}
        self.model.save(folder, {**self.graphs, **self.first.file(), **seen, **confusion})


def train_stone(
    folder: Path,
    options: StoneOptions,
    exporter: Exporter,
    calibration: Calibration | None = None,
    progress: Progress = lambda done, total: None,
    cache: Path | None = None,
) -> StoneFit:
    dataset = read_dataset(folder)
    first = first_specification(dataset.classes, options)
    calibration = calibration or captured_calibration(folder)
    reader = TileReader(calibration, options.bits)
    usual = paper.SIZE_PX if options.method == "paper" else reader.input_size_px(dataset.paths)
    size_px = options.size_px or usual
    store = FeatureStore(options.backbone, size_px, exporter, options.weights, cache)
    described = gather(dataset, reader.read(dataset.paths, size_px, store.describe, progress))
    sample = reader.picture(described.tiles[0].path, size_px)
    model, assessment = fit_model(described, options, sample, store.cpu, calibration)
    surface = teach_surfaces(described, reader, options) if options.surface else None
    model = replace(model, surface=surface.surface if surface else None)
    return StoneFit(model, first, store.graphs, described, assessment, surface)


def teach_surfaces(described: Described, reader: TileReader, options: StoneOptions) -> SurfaceFit:
    """Each class by itself, from tiles that are spread through its folder."""

    def taught(label: int) -> Teacher:
        teacher, rows = (
            Teacher(open_imager("cpu").kernels, options.seed),
            np.flatnonzero(described.labels == label),
        )
        for row in rows[:: -(-len(rows) // MOST_SAMPLES)]:
            path = described.tiles[row].path
            try:
                teacher.add(str(path), reader.part(path))
            except InputError as error:
                raise InputError(f"{path}: {error}") from error
        return teacher

    with ThreadPoolExecutor(2) as pool:
        teachers = list(pool.map(taught, range(len(described.classes))))
    return SurfaceFit.of(teachers, options.mm_per_px)


def fit_model(
    described: Described,
    options: StoneOptions,
    sample_tile: Array,
    backbone: Runner,
    calibration: Calibration | None,
) -> tuple[StoneModel, Assessment]:
    elm, assessment = (fit_paper if options.method == "paper" else fit_tuned)(
        described, options.seed
    )
    novelty = fit_novelty(described.features, described.labels, described.groups, options.seed)
    edges = [tile.edge for tile in described.tiles if tile.edge]
    manifest = StoneManifest(
        seed=options.seed,
        bits=options.bits or next((tile.bits for tile in described.tiles if tile.bits), None),
        classes=tuple(described.classes),
        backbone=options.backbone,
        size_px=sample_tile.shape[:2],
        most_clipped=_most_clipped(described),
        outline=learn_outline(edges)[0] if edges else None,
        aspects=tuple(sorted({round(float(tile.aspect), 1) for tile in described.tiles})),
    )
    sample = sample_tile, backbone.run(sample_tile[None])[0]
    colours = fit_colours(described.labs, described.labels)
    model = StoneModel(manifest, elm, novelty, *sample, calibration, backbone, colours=colours)
    if options.backbone.two_views:
        first = fit_novelty(described.first_views, described.labels, described.groups, options.seed)
        model = replace(model, first_novelty=first)
    return model, assessment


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
    features = np.empty((len(tiles), tiles[0].views.shape[1]), tiles[0].views.dtype)
    for tile, row in zip(tiles, features, strict=True):
        tile.views.mean(axis=0, out=row)
    return Described(dataset.classes, tiles, features, labels, groups, skipped)


def fit_tuned(described: Described, seed: int = 0) -> tuple[KernelELM, Assessment]:
    samples, rows = (
        Samples(described.features, described.labels, seed),
        np.arange(len(described.tiles)),
    )
    folds = stratified_folds(described.labels, described.groups, seed)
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


def first_specification(classes: list[str], options: StoneOptions) -> FirstSpecification:
    """A first training passes every class that it is not told of. A later one passes no new one."""
    options.typed.check_classes(classes)
    usual = Specification(close_call=USUAL_CLOSE_CALL, routes=dict.fromkeys(classes, "pass"))
    specification = (options.earlier or usual).changed(options.typed)
    return FirstSpecification(specification=specification, typed=options.typed)


def _most_clipped(described: Described) -> float:
    """White stone clips by nature. One spoilt photograph in a hundred does not raise the limit."""
    clipped = np.array([tile.clipped for tile in described.tiles])
    usual = max(np.quantile(clipped[described.labels == n], 0.99) for n in set(described.labels))
    return float(1.25 * usual + _CLIPPING_MARGIN)
