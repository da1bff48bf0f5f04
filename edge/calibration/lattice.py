"""Find even, four-sided spots in a picture, and the regular lattices that they form."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from edge.core.arrays import Array

# Steps of brightness per pixel, in the picture's logarithm, below which a place counts as even.
EVENNESS_LIMITS = (0.004, 0.008, 0.015, 0.03, 0.06, 0.12)
MIN_SPOT_PX = 16
MAX_SPOTS = 600
MIN_MEMBERS = 7
SNAP_CELLS = 0.18


@dataclass(frozen=True)
class Spots:
    centres: Array  # (n, 2)
    spreads: Array  # (n, 2, 2) second moments
    sides: Array  # (n,) the root of the area


@dataclass(frozen=True)
class Lattice:
    to_pixels: Array  # (3, 3) homography from (column, row)
    members: Array  # (n, 2) the whole-number places that hold a spot


def project(homography: Array, points: Array) -> Array:
    mapped = points @ homography[:, :2].T + homography[:, 2]
    return np.asarray(mapped[..., :2] / mapped[..., 2:])


def find_spots(picture: Array) -> Spots:
    """`picture` is (h, w, 3) float32 with black at zero and white near one."""
    # The logarithm makes an edge between two dark colours count as much as one between light ones.
    tone = np.log(cv2.GaussianBlur(picture, (0, 0), 0.8) + np.float32(0.04))
    slopes = [cv2.Sobel(tone, -1, *axis, scale=1 / 8) for axis in ((1, 0), (0, 1))]
    steepness = np.sqrt(cv2.transform(slopes[0] ** 2 + slopes[1] ** 2, np.full((1, 3), 1 / 3)))
    found = [spot for limit in EVENNESS_LIMITS for spot in _even_spots(steepness < limit)]
    rows = np.array(sorted(found, reverse=True)[: MAX_SPOTS * len(EVENNESS_LIMITS)]).reshape(-1, 6)
    sides, centres = np.sqrt(rows[:, 0]), rows[:, 1:3]
    kept: list[int] = []
    for index in range(len(rows)):  # Several limits see the same spot: keep its largest outline.
        near = np.hypot(*(centres[kept] - centres[index]).T) < 0.4 * sides[kept]
        if len(kept) < MAX_SPOTS and not (near & (sides[kept] < 3 * sides[index])).any():
            kept.append(index)
    return Spots(centres[kept], rows[kept][:, [3, 4, 4, 5]].reshape(-1, 2, 2), sides[kept])


def _even_spots(even: Array) -> Iterator[tuple[float, ...]]:
    """Area, centre and second moments of each region that is close to a parallelogram."""
    mask = cv2.morphologyEx(even.view(np.uint8), cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
    outlines, nesting = cv2.findContours(mask, cv2.RETR_CCOMP, cv2.CHAIN_APPROX_SIMPLE)
    for index, outline in enumerate(outlines):
        is_hole = nesting[0, index, 3] >= 0
        if is_hole or not MIN_SPOT_PX <= (area := cv2.contourArea(outline)) <= even.size / 23:
            continue
        moments = cv2.moments(outline)
        xx, xy, yy = (moments[name] / area for name in ("mu20", "mu11", "mu02"))
        size = np.sqrt(max(xx * yy - xy * xy, 1e-9))  # A twelfth of a parallelogram's area
        if area > 0.92 * 12 * size and xx + yy < 4 * size:
            # Opening with an even kernel moves everything by a pixel.
            yield area, moments["m10"] / area - 1, moments["m01"] / area - 1, xx, xy, yy


def find_lattices(spots: Spots) -> Iterator[Lattice]:
    used = np.zeros(len(spots.sides), int)
    for seed in range(len(used)):
        # A lattice grown from a poor seed can be askew, so each gets a second try.
        if used[seed] < 2 and (start := _first_cell(spots, seed)) is not None:
            grown = _grow(spots, seed, start)
            if grown is not None:
                used[grown[1]] += 1
                yield grown[0]


def _first_cell(spots: Spots, seed: int) -> Array | None:
    """An affine map from the seed's two nearest neighbours that are at right angles on the card."""
    offsets = spots.centres - spots.centres[seed]
    untilted = offsets @ np.linalg.inv(np.linalg.cholesky(12 * spots.spreads[seed])).T
    distance = np.hypot(*untilted.T)
    alike = np.abs(np.log(spots.sides / spots.sides[seed])) < 0.45
    near = [i for i in np.argsort(distance) if alike[i] and 0.9 < distance[i] < 2.8]
    for other in near[1:]:
        cosine = untilted[near[0]] @ untilted[other] / (distance[near[0]] * distance[other])
        if abs(cosine) < 0.35 and distance[other] < 1.38 * distance[near[0]]:
            axes = np.column_stack([offsets[near[0]], offsets[other], spots.centres[seed]])
            return np.vstack([axes, [0, 0, 1]])
    return None


def _grow(spots: Spots, seed: int, to_pixels: Array) -> tuple[Lattice, Array] | None:
    """Take in the spots next to those already taken, and fit again, until no more come."""
    inside, members = np.arange(len(spots.sides)) == seed, np.zeros((1, 2))
    for _ in range(8):
        places = project(np.linalg.pinv(to_pixels), spots.centres)
        whole = np.rint(places)
        gap = np.abs(whole[:, None] - members).max(axis=2)
        sizes = np.abs(np.log(spots.sides[:, None] / spots.sides[inside]))
        snapped = np.abs(places - whole).max(axis=1) < SNAP_CELLS
        now = snapped & ((gap <= 1 + (len(members) >= MIN_MEMBERS)) & (sizes < 0.6)).any(axis=1)
        if (now == inside).all() or now.sum() < 3:
            break
        inside, members = now, whole[now]
        to_pixels = _fit(members, spots.centres[inside])
    return (Lattice(to_pixels, members), inside) if len(members) >= MIN_MEMBERS else None


def _fit(places: Array, centres: Array) -> Array:
    """Perspective needs two rows and two columns of two; until then the map stays affine."""
    if len(places) >= 6 and all(
        (np.unique(axis, return_counts=True)[1] >= 2).sum() >= 2 for axis in places.T
    ):
        homography = cv2.findHomography(places, centres)[0]
        if homography is not None:
            return np.asarray(homography)
    affine = np.linalg.lstsq(np.column_stack([places, np.ones(len(places))]), centres, rcond=None)
    return np.vstack([affine[0].T, [0, 0, 1]])
