"""Matched filters for spots and lines, fitted to the part that they will search.

Each is the best linear test for its shape against this part's own texture. So a weave or a stripe
is cancelled at whatever turn it lies, and a response is in units of the part's own scatter.
"""

from typing import NamedTuple

import numpy as np

from edge.core.arrays import Array
from edge.core.compiling import compiled

_WHITE = 5  # After the spot, and the four lines that are each an eighth of a turn on
_SAMPLES = 2000
_PATTERN_FLOOR = 0.15  # Of the contrast: stripes cancel so well that the least bend would show.
_EDGE_SHARE, _EDGE_ROOM = 0.95, 2.2  # So much of an edge stays under this many deviations.
_KEPT_SHARE = 0.85  # Of the samples: the strangest may be a flaw, which must not be cancelled too.
_DOWN, _ACROSS = (offsets.ravel()[:13] for offsets in np.indices((5, 5)) - 2)
_UNIT = np.append(np.full(12, 2**-0.5), 0.5)  # Makes the sums of opposite taps orthonormal
_NO_MEAN = np.linalg.qr(_UNIT[:, None], mode="complete")[0][:, 1:]
_BASIS = _UNIT[:, None] * _NO_MEAN
_PLACES = np.random.default_rng(0).random((2, 2 * _SAMPLES))


def _templates() -> Array:
    squared = _DOWN**2 + _ACROSS**2
    lines = [
        np.exp(-((_ACROSS * np.cos(angle) + _DOWN * np.sin(angle)) ** 2))
        for angle in np.arange(4) * np.pi / 4
    ]
    return np.asarray(np.array([np.exp(-squared / 1.6), *lines, squared == 0]) @ _BASIS)


_TEMPLATES = _templates()


class Filters(NamedTuple):
    """A plane's filters, and what they found of its texture."""

    weights: Array  # (6, 14), for `Kernels.filter_cells`
    contrast: float


def fit_filters(plane: Array, valid: Array, floor: float, patterned: bool) -> Filters:
    """No less noise is believed than `floor`."""
    patches = _patches(plane, valid)
    centred = patches - np.ones(len(patches)) @ patches / len(patches)
    energies = np.einsum("ij,ij->i", centred, centred) / centred.shape[1]
    # Bounded, so that a few holes are flaws and not another texture
    contrast = float(np.sqrt(np.minimum(energies, quantile(energies, 0.98)).mean() + floor**2))
    floor = max(floor, _PATTERN_FLOOR * contrast) if patterned else floor
    scatter = robust_scatter(centred, floor)
    variances, axes = np.linalg.eigh(scatter)
    powers = np.where(np.arange(len(_TEMPLATES)) == _WHITE, 0.5, 1.0)[:, None]
    weights = (_TEMPLATES @ axes / variances**powers) @ axes.T
    answers = weights @ patches.T
    middle, spread = middle_and_spread(answers)
    if patterned:  # Or a motif on a fifth of the cloth would be an outlier at some phases.
        ranked = np.sort(np.abs(answers - middle[:, None]))
        spread = ranked[:, int(0.7 * len(patches)) : int(0.9 * len(patches))].mean(axis=1) / 1.3
    spread = np.maximum(spread, floor * np.linalg.norm(weights, axis=1))
    return Filters(
        (np.column_stack([weights @ _BASIS.T, -middle]) / spread[:, None]).astype(np.float32),
        contrast,
    )


def edge_weight(plane: Array, edge: Array, filters: Filters) -> float:
    """What brings the responses along an edge down to the others' strength.

    A coarse pixel there averages only some of the finer texture away, so the rest leaks in.
    """
    at = np.flatnonzero(edge)
    at = at[:: (len(at) // _SAMPLES) | 1].copy()
    pairs = _pairs(plane.reshape(-1), at, _DOWN * plane.shape[1] + _ACROSS)
    responses = filters.weights[:, :-1] @ pairs.T + filters.weights[:, -1:]
    return min(1.0, (_EDGE_ROOM / (quantile(np.abs(responses), _EDGE_SHARE).max() + 1e-6)) ** 2)


def robust_scatter(samples: Array, floor: float, shrinkage: float = 0.02) -> Array:
    """The covariance of (n, features) samples about zero, without the strangest."""
    samples, identity = np.ascontiguousarray(samples.T), np.eye(samples.shape[1])
    kept, count = samples, samples.shape[1]
    for last in (False, False, True):
        scatter = kept @ samples.T / count
        scatter += identity * (floor**2 + (shrinkage + 5 / count) * scatter.trace() / len(scatter))
        if not last:
            distances = (np.linalg.inv(scatter) @ samples * samples).sum(axis=0)
            usual = distances <= quantile(distances, _KEPT_SHARE)
            kept, count = samples * usual, np.count_nonzero(usual)
    return np.asarray(scatter)


def middle_and_spread(values: Array) -> tuple[Array, Array]:
    """Along the last axis: the median, and a deviation that a fifth of outliers leaves alone."""
    middle = quantile(values, 0.5)
    return middle, quantile(np.abs(values - middle[..., None]), 0.8) / 1.28


def quantile(values: Array, share: float) -> Array:
    rank = int(share * (values.shape[-1] - 1))
    return np.asarray(np.partition(values, rank)[..., rank])


def _patches(plane: Array, valid: Array) -> Array:
    """(n, 12), from scattered places that are valid."""
    height, width = plane.shape
    at = np.empty(0, np.intp)
    if plane.size > 4 * _SAMPLES:
        rows, columns = (_PLACES * [[height], [width]]).astype(np.intp)
        at = (rows * width + columns)[valid[rows, columns] > 0][:_SAMPLES]
    if len(at) < _SAMPLES // 2:
        at = np.flatnonzero(valid)
        at = at[:: (len(at) // _SAMPLES) | 1]
    return np.asarray(_pairs(plane.reshape(-1), at.copy(), _DOWN * width + _ACROSS) @ _BASIS)


@compiled
def _pairs(values: Array, places: Array, offsets: Array) -> Array:
    pairs = np.empty((len(places), len(offsets)))
    for row, at in enumerate(places):
        for tap, away in enumerate(offsets):
            pairs[row, tap] = values[at + away] + values[at - away]
    return pairs
