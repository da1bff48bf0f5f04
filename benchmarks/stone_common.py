"""What the stone benchmarks share."""

from collections import Counter
from dataclasses import replace
from itertools import compress

import numpy as np

from benchmarks.common import DATA
from edge.checks.sorting.check import classify, is_clear
from edge.checks.sorting.model import Backbone, StoneManifest, StoneModel
from edge.checks.verdict import decide
from edge.files.images import image_files, read_image, write_image
from export.backbone import export_graphs
from training.stone.dataset import read_dataset
from training.stone.elm import Samples
from training.stone.features import FeatureStore
from training.stone.novelty import fit_colours, fit_novelty
from training.stone.tiles import TileReader
from training.stone.train import StoneOptions, first_specification, gather
from training.stone.tuning import Tuner
from training.validation.folds import stratified_folds

MARBLE = DATA / "marble-grades"
TILE_PX, STRIPS = 224, 4
VIEWS = Counter()  # How many held-out tiles took one, and two


def describe(folder, backbone=None, size_px=None):
    """The features that `train stone` would use, through the same cache."""
    dataset, reader = read_dataset(folder), TileReader()
    size_px = size_px or reader.input_size_px(dataset.paths)
    store = FeatureStore(backbone or Backbone(), size_px, export_graphs)
    return gather(dataset, reader.read(dataset.paths, size_px, store.describe)), store


def held_out_verdicts(data, train, test):
    """Scaling, search, head and limits all come from `train` alone."""
    classes, labels = np.unique(data.labels[train], return_inverse=True)
    features, groups = data.features[train], data.groups[train]
    samples = Samples(features, labels)
    elm = samples.fit(
        np.arange(len(labels)), Tuner(samples, stratified_folds(labels, groups)).tune()
    )
    manifest = StoneManifest(
        classes=[data.classes[each] for each in classes],
        backbone=Backbone(), size_px=(0, 0), most_clipped=1,
    )  # fmt: skip
    model = StoneModel(
        manifest, elm, fit_novelty(features, labels, groups), None, None, None, None,
        colours=fit_colours(data.labs[train], labels),
        first_novelty=fit_novelty(np.array(data.first_views)[train], labels, groups),
    )  # fmt: skip
    limits, best, verdicts = first_specification(data.classes, StoneOptions()).specification, [], []
    for tile in compress(data.tiles, test):
        clear = is_clear(model, tile.views[0])
        seen = tile.views[0] if clear else tile.views.mean(axis=0)
        VIEWS[2 - clear] += 1
        best.append(classes[elm.scores(seen[None]).argmax()])
        verdicts.append(decide({"class": classify(model, seen, limits, tile.lab, clear)}))
    return np.array(best), verdicts


def cut_slabs(folder):
    """Non-overlapping tiles, named strip-row-column. A strip is a quarter of a slab's width."""
    for slab in image_files(DATA / "stone-slabs"):
        pixels = read_image(slab).pixels
        rows, columns = (side // TILE_PX for side in pixels.shape[:2])
        for row, column in np.ndindex(rows, columns):
            tile = pixels[row * TILE_PX :, column * TILE_PX :][:TILE_PX, :TILE_PX]
            write_image(
                folder / slab.stem / f"{column * STRIPS // columns}-{row}-{column}.png", tile
            )


def by_strip(data):
    strips = np.array([int(tile.path.name[0]) for tile in data.tiles])
    return replace(data, groups=strips), strips
