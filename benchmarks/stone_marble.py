"""Accuracy on the marble grades: grouped and time-blocked folds, beside the paper's method."""

from datetime import datetime

import numpy as np

from benchmarks.stone_common import MARBLE, VIEWS, describe, held_out_verdicts
from edge.checks.sorting.model import PAPER_BACKBONE
from training.stone import paper
from training.stone.elm import Samples
from training.stone.train import fit_tuned
from training.validation.folds import stratified_folds


def time_blocks(data):
    """Ten runs of consecutive shots. A tile's repeats go with its first shot."""
    taken = np.array([datetime.strptime(t.path.name[:14], "%d%m%Y%H%M%S") for t in data.tiles])
    first = np.array([taken[data.groups == group].min() for group in data.groups])
    return np.searchsorted(np.sort(first), first) * 10 // len(first)


def refitted(name, data, folds):
    best, verdicts = np.empty(len(folds), int), np.empty(len(folds), object)
    for fold in np.unique(folds):
        test = folds == fold
        best[test], verdicts[test] = held_out_verdicts(data, ~test, test)
    right = best == data.labels
    passed = np.array([verdict.outcome == "pass" for verdict in verdicts])
    unknown = np.array([verdict.label is None for verdict in verdicts])
    print(
        f"{name}: {right.mean():.1%}; {(right & ~unknown).mean():.1%} counting unknown as wrong; "
        f"review {1 - passed.mean():.1%} (unknown {unknown.mean():.1%}); "
        f"the rest {right[passed].mean():.1%}; one view for {VIEWS[1] / VIEWS.total():.0%}"
    )
    VIEWS.clear()


def papers_method(folds):
    data, _ = describe(MARBLE, PAPER_BACKBONE, paper.SIZE_PX)
    samples, right = Samples(data.features, data.labels), 0
    for fold in np.unique(folds):
        split = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        genome = paper.evolve(samples, paper.inner_splits(data.labels, data.groups, split[0]))
        right += (genome.scores(samples, split).argmax(axis=1) == data.labels[split[1]]).sum()
    print(f"the paper's method on ResNet-50, grouped: {right / len(folds):.1%}")


def main():
    data, _ = describe(MARBLE)
    runs = [fit_tuned(data, seed)[1] for seed in range(10)]
    accuracies = [run.accuracy for run in runs]
    print("train stone: {:.1%}, interval {:.1%} to {:.1%}".format(accuracies[0], *runs[0].interval))
    print(
        f"ten fold seeds: {np.mean(accuracies):.1%}, {min(accuracies):.1%} to {max(accuracies):.1%}"
    )
    folds = stratified_folds(data.labels, data.groups)
    refitted("grouped, all refitted in each fold", data, folds)
    refitted("blocked by time, all refitted in each fold", data, time_blocks(data))
    papers_method(folds)


if __name__ == "__main__":
    main()
