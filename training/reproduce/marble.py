"""Avci and Sert 2021: CNN logits, a genetic algorithm and a wavelet-kernel ELM, on marble."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from edge.calibration.model import captured_calibration
from edge.checks.sorting.model import PAPER_BACKBONE, Backbone, second_view
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.images import write_image
from edge.simulator.stone import KINDS, make_tile
from training.reproduce.report import Report
from training.stone import paper
from training.stone.assessment import Assessment
from training.stone.dataset import Dataset, read_dataset
from training.stone.elm import Samples
from training.stone.tiles import TileReader
from training.stone.train import Described, gather
from training.stone.tuning import Tuner
from training.validation.folds import stratified_folds

# The paper's Tables 3 and 4: k, l, m, neurons; then accuracy, macro precision, recall and F1.
PUBLISHED = {
    "alexnet": ((16, 15, 12, 118), (0.982, 0.9820, 0.9826, 0.9819)),
    "squeezenet": ((2, 7, 7, 129), (0.964, 0.9640, 0.9645, 0.9638)),
    "vgg19": ((2, 10, 9, 142), (0.962, 0.9620, 0.9630, 0.9620)),
    "resnet50": ((15, 7, 8, 189), (0.954, 0.9542, 0.9545, 0.9541)),
}
ON_TEST, HONEST = "GA on the test set (the paper's)", "GA on inner folds"
RANDOM, UNTUNED, OURS = "random search on inner folds", "untuned", "Shadeline's default"
_UNTUNED_GENOME = paper.Genome(8, 8, 8, 132)  # The middle of each gene's range
_METRICS = ("accuracy", "macro precision", "macro recall", "macro F1")


@dataclass(frozen=True)
class _Run:
    backbone: str
    protocol: str
    assessment: Assessment


def reproduce(
    source: Path | None,
    output: Path,
    *,
    quick: bool,
    seed: int,
    progress: Callable[[str], None],
    backbones: list[str] | None = None,
) -> dict[str, Any]:
    """Returns each backbone's mean accuracy under each protocol."""
    seeds = range(seed, seed + (2 if quick else 10))
    runs, missing = [], []
    with _images(source, 10 if quick else 50, seed) as dataset:
        for name in backbones or (["resnet50"] if quick else list(PUBLISHED)):
            progress(f"The paper's method on {name}")
            try:
                logits = _describe(dataset, PAPER_BACKBONE.model_copy(update={"name": name}), True)
            except _NoNetwork as error:
                if backbones or quick:
                    raise
                missing.append(f"{name} was left out: {error}.")
                continue
            runs += [run for each in seeds for run in _paper_runs(name, logits, each)]
        progress(OURS)
        textures = _describe(dataset, Backbone(), False)
    runs += [_default_run(textures, each) for each in seeds]

    report = Report("Marble classification: CNN, genetic algorithm and wavelet-kernel ELM")
    origin = source or "simulated tiles, which are far easier than real stone"
    report.text(
        f"{len(textures.tiles)} images in {len(textures.classes)} classes, from {origin}. Each "
        f"figure is the mean of {len(seeds)} grouped 70/30 splits. The paper's own 500 images are "
        "not public, so its figures stand beside ours as quotations: 98.2% is no count out of its "
        "150 test images.",
        *missing,
    )
    accuracies = _add_tables(report, runs)
    _add_confusions(report, runs)
    report.write(output)
    return {"accuracy": accuracies, "left_out": missing, "simulated": source is None}


class _NoNetwork(InputError):
    """A backbone whose weights cannot be had."""


@contextmanager
def _images(source: Path | None, per_class: int, seed: int) -> Iterator[Dataset]:
    if source:
        yield read_dataset(source)
        return
    rng = np.random.default_rng(seed)
    with TemporaryDirectory() as folder:
        for kind in KINDS:
            for number in range(per_class):
                write_image(Path(folder, kind, f"{number}.png"), make_tile(kind, rng))
        yield read_dataset(Path(folder))


def _describe(dataset: Dataset, backbone: Backbone, paper_size: bool) -> Described:
    from training.stone.network import Describer, TorchRunner
    from training.stone.pretrained import load_network

    reader = TileReader(captured_calibration(dataset.folder))
    size_px = paper.SIZE_PX if paper_size else reader.input_size_px(dataset.paths)
    try:
        network = load_network(backbone.name, size_px)
    except InputError as error:
        raise _NoNetwork(str(error)) from error
    runner = TorchRunner(Describer(network, backbone, size_px))

    def describe(tile: Array, digest: str) -> Array:
        views = (tile, second_view(tile)) if backbone.two_views else (tile,)
        return np.vstack([runner.run(view[None]) for view in views])

    return gather(dataset, reader.read(dataset.paths, size_px, describe))


def _paper_runs(name: str, data: Described, seed: int) -> Iterator[_Run]:
    samples, split = Samples(data.features, data.labels, seed), _split(data, seed)
    inner = paper.inner_splits(data.labels, data.groups, split[0], seed)
    genomes = {
        ON_TEST: paper.evolve(samples, [split], seed),
        HONEST: paper.evolve(samples, inner, seed),
        RANDOM: paper.evolve(samples, inner, seed, method="random"),
        UNTUNED: _UNTUNED_GENOME,
    }
    for protocol, genome in genomes.items():
        scores = genome.scores(samples, split)
        yield _Run(name, protocol, data.assess(split[1], scores, str(genome)))


def _default_run(data: Described, seed: int) -> _Run:
    train, test = _split(data, seed)
    samples = Samples(data.features[train], data.labels[train], seed)
    chosen = Tuner(
        samples, stratified_folds(data.labels[train], data.groups[train], seed), seed
    ).tune()
    scores = samples.fit(np.arange(len(train)), chosen).scores(data.features[test])
    settings = "ratio {ratio:g}, width {width:g}, penalty {penalty:.2g}".format_map(vars(chosen))
    return _Run(Backbone().name, OURS, data.assess(test, scores, settings))


def _split(data: Described, seed: int) -> paper.Split:
    return paper.split_70_30(data.labels, data.groups, seed)


def _metrics(assessment: Assessment) -> list[float]:
    classes = [row for row in assessment.per_class().values() if row["images"]]
    macros = (np.mean([row[name] for row in classes]) for name in ("precision", "recall", "f1"))
    return [assessment.accuracy, *map(float, macros)]


def _add_tables(report: Report, runs: list[_Run]) -> dict[str, dict[str, float]]:
    accuracies: dict[str, dict[str, float]] = {}
    chosen, metrics = [], []
    for name, protocol in dict.fromkeys((run.backbone, run.protocol) for run in runs):
        own = [run.assessment for run in runs if (run.backbone, run.protocol) == (name, protocol)]
        means = np.mean([_metrics(each) for each in own], axis=0).tolist()
        spread = float(np.std([each.accuracy for each in own], ddof=1))
        accuracies.setdefault(name, {})[protocol] = means[0]
        chosen.append([name, protocol, own[0].method, means[0], spread])
        metrics.append([name, protocol, *means])
    for name, (genome, figures) in PUBLISHED.items():
        quoted = [name, "as published, on the authors' images"]
        chosen.append([*quoted, str(paper.Genome(*genome)), figures[0], None])
        metrics.append([*quoted, *figures])
    report.section(
        "Backbones",
        "Choosing the genome on the test set flatters it. Compare that row with the one for inner "
        "folds, and the latter with random search, which has the same number of tries.",
    )
    header = ["backbone", "protocol", "first split's settings", "accuracy", "deviation"]
    report.table("backbones", "The paper's Table 3", header, chosen)
    report.table("macro-metrics", "The paper's Table 4", [*header[:2], *_METRICS], metrics)
    return accuracies


def _add_confusions(report: Report, runs: list[_Run]) -> None:
    report.section("Confusion matrices", "The paper's Figure 4, for the first split.")
    firsts = {run.backbone: run for run in reversed(runs) if run.protocol in (HONEST, OURS)}
    for number, run in enumerate(reversed(firsts.values()), 1):
        caption, classes = f"{run.backbone}: {run.protocol}", run.assessment.classes
        with report.figure(caption, size_in=(6, 5.5)) as figure:
            run.assessment.draw_confusion(figure.subplots())
        rows = zip(classes, *run.assessment.confusion.T.tolist(), strict=True)
        report.table(f"confusion-{number}", caption, ["labelled", *classes], rows)
