"""Find the 24-patch chart in a picture.

The patches' shapes give a lattice. Their colours then say where on it the chart lies and which way
round, through a fit that is free of white balance, channel order and black level.
"""

from collections.abc import Iterator
from functools import cache
from itertools import product

import cv2
import numpy as np

from edge.calibration.lattice import MIN_MEMBERS, Lattice, find_lattices, find_spots, project
from edge.colour.spectra import band_reflectances, chart_reflectances
from edge.core.arrays import Array
from edge.core.errors import InputError

COLUMNS, ROWS = 6, 4
SAMPLED_SHARE = 0.5  # Of a cell's side
SEARCH_SIZES_PX = (640, 1280, 320, 2560, 160)
MAX_MISFIT = 0.12  # Share of the patches' variance that the chart's colours leave unexplained
MAX_UNEVENNESS = 0.25  # Within a patch, against the spread between patches

_OUTLINE = np.array([[0, 0], [COLUMNS, 0], [COLUMNS, ROWS], [0, ROWS]], np.float32)
_CENTRES = np.array([[column + 0.5, row + 0.5] for row, column in np.ndindex(ROWS, COLUMNS)])
_SQUARE = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
_PROBES = np.array(list(product(np.linspace(-0.5, 0.5, 4), repeat=2)))
_FLIPS = ([0, 1, 2, 3], [1, 0, 3, 2], [2, 3, 0, 1], [3, 2, 1, 0])


def find_chart(linear_rgb: Array) -> Array:
    """(4, 2) x, y of the patch area's corners, at dark skin, bluish green, black and white.

    The area is 6 x 4 cells, each a patch with half the gap round it. Pixel centres are whole
    numbers. The (h, w, 3) picture may have any scale and tone curve.
    """
    height, width = linear_rgb.shape[:2]
    pixels = np.nan_to_num(
        np.array(linear_rgb[..., :3], np.float32), copy=False, posinf=0, neginf=0
    )
    for size_px in SEARCH_SIZES_PX:
        zoom = size_px / max(height, width)
        size = (round(width * zoom), round(height * zoom))
        if min(size) < 4 * ROWS or (size_px > SEARCH_SIZES_PX[0] and zoom > 2):
            continue
        method = cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR
        corners = _search(_levelled(cv2.resize(pixels, size, interpolation=method)))
        if corners is not None:
            return np.asarray((corners + 0.5) * [width / size[0], height / size[1]] - 0.5)
    raise InputError(
        "no whole 24-patch chart was found; show all of it, flat, in focus and not clipped by "
        "glare or overexposure, or give its corners with --corners"
    )


def patch_quads(corners: Array, share: float = SAMPLED_SHARE) -> Array:
    """(24, 4, 2): the middle of each patch in pixels, row by row from dark skin to black."""
    return project(_from_cells(corners), _CENTRES[:, None] + share * _SQUARE)


def _from_cells(corners: Array) -> Array:
    return cv2.getPerspectiveTransform(_OUTLINE, np.asarray(corners, np.float32))


def _levelled(picture: Array) -> Array:
    """Without the black level, and with most of a colour cast taken out."""
    black, white = np.percentile(picture[::3, ::3], [0.2, 99.8], axis=(0, 1))
    span = white - black
    # A channel that is all noise must not be raised to the others' strength.
    span = np.maximum(span, max(span.max() / 3, 1e-20))
    return np.asarray(np.maximum((picture - black) / span, 0), np.float32)


def _search(picture: Array) -> Array | None:
    """The corners that fit the chart's colours best, if they fit well."""
    best, least = None, MAX_MISFIT
    for lattice in find_lattices(find_spots(picture)):
        for corners in _placements(lattice):
            probed = _probe(picture, corners)
            if probed is None:
                continue
            colours = np.median(probed, axis=1)
            unevenness = np.sqrt(
                probed.var(axis=1).sum(axis=1) / (colours.var(axis=0).sum() + 1e-12)
            )
            if np.quantile(unevenness, 0.8) > MAX_UNEVENNESS:
                continue
            table = colours.reshape(ROWS, COLUMNS, 3)
            turned = (table, table[:, ::-1], table[::-1, ::-1], table[::-1])
            for order, seen in zip(_FLIPS, turned, strict=True):
                if (misfit := _misfit(seen.reshape(-1, 3))) < least:
                    best, least = corners[order], misfit
    return best


def _placements(lattice: Lattice) -> Iterator[Array]:
    """Each way to lay 6 x 4 cells over nearly as many of the lattice's spots as can be covered."""
    if len(lattice.members) > 3 * len(_CENTRES):  # A tiled floor, or a chart of another kind
        return
    windows = []
    for axes in ([0, 1], [1, 0]):
        members = lattice.members[:, axes].astype(int)
        low, high = members.min(axis=0), members.max(axis=0)
        for start in product(range(low[0] - 4, high[0]), range(low[1] - 2, high[1])):
            covered = ((members >= start) & (members < np.add(start, (COLUMNS, ROWS)))).all(axis=1)
            windows.append((int(covered.sum()), (_OUTLINE + start - 0.5)[:, axes]))
    enough = max(MIN_MEMBERS, max((count for count, _ in windows), default=0) - 2)
    yield from (project(lattice.to_pixels, edge) for count, edge in windows if count >= enough)


def _probe(picture: Array, corners: Array) -> Array | None:
    """(24, 16, 3) values from the middle of each patch; None if one is out of the picture."""
    points = project(_from_cells(corners), _CENTRES[:, None] + SAMPLED_SHARE * _PROBES)
    if not ((points > -0.5) & (points < np.array(picture.shape[1::-1]) - 0.5)).all():
        return None
    x, y = np.rint(points).astype(int).transpose(2, 0, 1)
    return np.asarray(picture[y, x], np.float64)


def _misfit(colours: Array) -> float:
    """Two patches may be spoilt by glare or a thumb: the calibration names them, not the search."""
    misfits = []
    for exponent in (1.0, 0.5, 0.25):  # The tone curve is not known.
        seen, reference = (colours + 0.01) ** exponent, _reference()
        for _ in range(3):
            errors = (
                (reference @ np.linalg.lstsq(reference, seen, rcond=None)[0] - seen) ** 2
            ).sum(1)
            misfit = errors.mean() / (seen.var(axis=0).sum() + 1e-12)
            kept = np.argsort(errors)[:-1]
            seen, reference = seen[kept], reference[kept]
        misfits.append(misfit)
    return float(min(misfits))


@cache
def _reference() -> Array:
    """(24, 6): the root of each patch's red, green and blue, and a ramp for uneven light."""
    bands = band_reflectances(chart_reflectances())
    return np.column_stack([np.sqrt(bands), _CENTRES, np.ones(len(bands))])
