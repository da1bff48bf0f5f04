"""Finding copies of one image: renamed, saved again, resized, mirrored or turned."""

import cv2
import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from edge.core.arrays import Array

_LIKENESS = 0.85
_SIDE = 16
_ROWS_AT_ONCE = 250


def fingerprint(tile: Array) -> Array:
    """The stone's fine pattern at 256 places. Lighting, which all tiles share, is taken out."""
    grey = cv2.cvtColor(tile, cv2.COLOR_RGB2GRAY).astype(np.float32)
    small = cv2.resize(grey, (4 * _SIDE + 1,) * 2, interpolation=cv2.INTER_AREA)
    detail = (small - cv2.GaussianBlur(small, (0, 0), 1.5))[2::4, 2::4]
    # The root keeps one speck on the lens from making plain tiles alike.
    detail = np.sign(detail) * np.sqrt(np.abs(detail))
    return np.asarray(detail / max(float(np.linalg.norm(detail)), 1.0))


def join_copies(groups: Array, fingerprints: Array, digests: list[str]) -> Array:
    """`groups`, merged wherever two of them share an image."""
    count, flat = len(groups), fingerprints.reshape(len(groups), -1)
    rows = np.arange(count)
    pairs = [np.stack([rows, _first_alike(keys)]) for keys in (groups, np.array(digests))]
    joined = _components(np.hstack(pairs), count)
    for face in (fingerprints, fingerprints[:, ::-1]):
        for turns in range(4):
            turned = np.rot90(face, turns, axes=(1, 2)).reshape(count, -1)
            for start in range(0, count, _ROWS_AT_ONCE):
                own = slice(start, start + _ROWS_AT_ONCE)
                alike = flat[own] @ turned[start:].T > _LIKENESS
                # Joined as they are found: a burst of near copies has too many pairs to keep.
                if alike.any() and (alike := alike & (joined[own, None] != joined[start:])).any():
                    joined = _components(joined[start + np.argwhere(alike).T], count)[joined]
    return np.asarray(np.unique(joined, return_inverse=True)[1])


def _components(links: Array, count: int) -> Array:
    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), shape=(count, count))
    return np.asarray(connected_components(graph, directed=False)[1])


def _first_alike(keys: Array) -> Array:
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    return np.asarray(first[inverse])
