"""Fitting the test for unknown stone, with limits from samples that the fit did not see."""

from dataclasses import replace

import numpy as np

from edge.checks.sorting.tone import ClassColours
from edge.core.arrays import Array
from edge.models.novelty import Novelty
from training.stone.elm import MAX_CENTRES, class_by_class, inverse_spread
from training.validation.folds import stratified_folds

_AXES = 32
_SHRINKAGE = 0.003  # Of the whole scatter within classes
_FOLDS = 5
_KNOWN_SHARE = 0.98
# Beyond that share: for the angle, and for the distance, which has the longer tail.
_MARGINS = np.array([1.06, 1.25])
# Within 45 degrees of a class a tile is not between classes, however tight they were.
_LEAST_LIMITS = np.array([np.pi / 4, 1e-6])
_LEAST_SCATTER = np.array([2.0, 0.5, 0.8])  # Of Lab, from one block of a stone to the next
_FEW_TILES, _COLOUR_MARGIN, _COLOUR_SCATTERS = 5, 1.8, 5.0
_FEW_GROUPS = 5
_MOST_SCATTERS = 4.0  # A feature's typical distance from its class, in that class's scatter


def fit_novelty(
    samples: Array | list[Array], labels: Array, groups: Array, seed: int = 0
) -> Novelty:
    rows = class_by_class(labels, np.random.default_rng(seed))[:MAX_CENTRES]
    features, labels = np.array([samples[row] for row in rows]), labels[rows]
    folds = stratified_folds(labels, groups[rows], seed, _FOLDS)
    held_out = []
    for fold in range(folds.max() + 1):
        train = folds != fold
        test = ~train & np.isin(labels, labels[train])
        if test.any():
            held_out.append(_fit(features[train], labels[train]).measures(features[test]))
    limits = np.quantile(np.vstack(held_out), _KNOWN_SHARE, axis=0) * _MARGINS
    if min(len(set(groups[rows][labels == each])) for each in set(labels)) < _FEW_GROUPS:
        # Folds of one or two tiles hardly know a class's scatter, and would let anything in.
        limits[1] = min(limits[1], _MOST_SCATTERS * np.sqrt(features.shape[1]))
    return replace(_fit(features, labels), limits=np.maximum(limits, _LEAST_LIMITS))


def fit_colours(labs: Array, labels: Array) -> ClassColours:
    """An ellipsoid for each class, wider where its tiles are few."""
    means, whitenings = [], []
    for label in np.unique(labels):
        own = labs[labels == label]
        away = own - own.mean(axis=0)
        scatter = away.T @ away / len(own) + np.diag(_LEAST_SCATTER**2) * (
            1 + _FEW_TILES / len(own)
        )
        whitening = np.linalg.inv(np.linalg.cholesky(scatter))
        most = np.quantile(np.linalg.norm(away @ whitening.T, axis=1), _KNOWN_SHARE)
        means.append(own.mean(axis=0))
        whitenings.append(whitening / max(_COLOUR_MARGIN * most, _COLOUR_SCATTERS))
    return ClassColours(np.array(means), np.array(whitenings))


def _fit(features: Array, labels: Array) -> Novelty:
    classes, indices = np.unique(labels, return_inverse=True)
    means = np.stack([features[labels == each].mean(axis=0) for each in classes])
    scatter = features - means[indices]
    spread = scatter.std(axis=0)
    scale = inverse_spread(spread, spread if spread.any() else features.std(axis=0))
    scatter *= scale
    # Through the samples' own products: there are far fewer samples than features.
    values, vectors = (part[..., -_AXES:] for part in np.linalg.eigh(scatter @ scatter.T))
    kept = values > 1e-4 * max(values[-1], 1)
    axes = (vectors[:, kept] / np.sqrt(values[kept])).T @ scatter
    floor = _SHRINKAGE * features.shape[1]
    damping = 1 - np.sqrt(floor / (values[kept] / len(features) + floor))
    return Novelty(means, scale, axes, damping, limits=np.ones(2))
