"""Folds that keep each group whole: a lot, the repeats of a recipe, or the images of one tile."""

import warnings

import numpy as np

from edge.core.arrays import Array


def grouped_folds(groups: Array, most: int, rng: np.random.Generator) -> Array:
    """Each row's fold, from 0. The folds are of like size. A lone group is split by row."""
    _, group = np.unique(groups, return_inverse=True)
    if group.max() == 0:
        group = np.arange(len(group))
    group = rng.permutation(group.max() + 1)[group]
    sizes = np.bincount(group)
    middles = (np.cumsum(sizes) - sizes / 2) / len(group)
    return _numbered((middles * most).astype(int)[group])


def stratified_folds(labels: Array, groups: Array, seed: int = 0, most: int = 10) -> Array:
    """The same, with the classes spread evenly."""
    from sklearn.model_selection import StratifiedGroupKFold  # A second that fabric need not pay

    count = min(most, len(np.unique(groups)), np.bincount(labels).max())
    folds = np.zeros(len(labels), int)
    if count > 1:
        splitter = StratifiedGroupKFold(count, shuffle=True, random_state=seed)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class")
            for fold, (_, test) in enumerate(splitter.split(labels, labels, groups)):
                folds[test] = fold
    return _numbered(folds)


def _numbered(folds: Array) -> Array:
    """With no number left out, where a large group has left a fold empty."""
    return np.asarray(np.unique(folds, return_inverse=True)[1])
