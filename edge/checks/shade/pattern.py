"""Patterned and textured cloth: its own colours, and means that its phase hardly moves."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from edge.calibration.references import Drift
from edge.calibration.response import NO_DRIFT
from edge.calibration.view import subcell_channels, turned_upright
from edge.checks.part import Part
from edge.checks.shade.cloth import Cloth
from edge.core.arrays import Array
from edge.core.settings import Settings
from edge.imaging.grid import cells_of

Span = tuple[float, float]
Region = tuple[Span, Span]  # Across from the left and along from the lead, as shares of the cloth

WHOLE: Span = (0, 1)
REGIONS: list[Region] = [
    (WHOLE, WHOLE),
    *(((third / 3, (third + 1) / 3), WHOLE) for third in range(3)),
    *((WHOLE, (quarter / 4, (quarter + 1) / 4)) for quarter in range(4)),
]
# Of continuous cloth, where shading that straddles two lengths would be halved in each
HALVES: list[Region] = [
    (across, half) for half in ((0, 0.5), (0.5, 1)) for across, _ in REGIONS[1:4]
]
_HALF_ALLOWANCE = 1.5**0.5  # A sixth of the cloth strays more than a quarter.


class Colour(Settings):
    """One of a pattern's colours, in patches large enough to be measured alone."""

    channels: tuple[float, ...]
    share: float  # Of the cloth, that shows it clear of the others
    least_subcells: int  # For a mean that its texture does not blur


class Pattern(Settings):
    """What was learnt of cloth that is not plain."""

    colours: tuple[Colour, ...] = ()  # The main one first. None where they are too fine to part
    margin: int = 1  # Subcells that are left out on each side of a change of colour
    tapered: bool = False  # See `region_means`
    allowances: tuple[float, float]  # How far the mean of good cloth strays: the whole, a zone

    @property
    def channels(self) -> Array:
        return np.array([colour.channels for colour in self.colours])

    def allowed(self, regions: int) -> Array:
        """For each of so many regions."""
        whole, zone = self.allowances
        counts = [1, len(REGIONS) - 1, regions - len(REGIONS)]
        return np.repeat([whole, zone, _HALF_ALLOWANCE * zone], counts)


@dataclass(frozen=True, eq=False)
class Subcells:
    """The cloth at a quarter of a cell, under each lamp."""

    channels: list[Array]
    counted: Array  # uint8


def regions_of(cloth: Cloth) -> list[Region]:
    return REGIONS + HALVES if cloth.continuous else REGIONS


def subcells_of(part: Part, cloth: Cloth, drifts: dict[str, Drift]) -> Subcells:
    calibration = part.calibration
    assert calibration is not None
    cells = cells_of(*part.frames[0].pixels.shape[:2])
    in_view = np.indices(cells.shape).transpose(1, 2, 0)[cells.inside(calibration.scene.view)]
    places = turned_upright(in_view, calibration.scene)
    left, top, width, height = cv2.boundingRect(cloth.counted.view(np.uint8))
    channels = []
    for lamp, frame, row in zip(calibration.lamps, part.frames, cloth.view.first_rows, strict=True):
        first = top + round(row)
        wanted = places[first : first + height, left : left + width].reshape(-1, 2).T.copy()
        response, drift = calibration.responses[lamp], drifts.get(lamp, NO_DRIFT)
        by_cell = subcell_channels(frame, response, drift, *wanted).transpose(1, 2, 0, 3)
        count = len(by_cell)
        upright = turned_upright(by_cell, calibration.scene).reshape(count, count, height, width, 3)
        channels.append(upright.transpose(2, 0, 3, 1, 4).reshape(height * count, width * count, 3))
    counted = cloth.counted[top : top + height, left : left + width].view(np.uint8)
    return Subcells(channels, counted.repeat(count, axis=0).repeat(count, axis=1))


def roots_of(channels: Array) -> Array:
    """Smoothed, in a space where equal steps look about equal."""
    return cv2.sqrt(np.maximum(cv2.blur(channels, (3, 3)), 0))


def nearest(roots: Array, colours: Array) -> Array:
    """The number of each place's colour. `colours` is (n, 3) channels."""
    centres = np.sqrt(np.maximum(colours, 0)).astype(np.float32)
    closeness = centres @ roots.reshape(-1, 3).T - (centres**2).sum(axis=1)[:, None] / 2
    labels, best = np.zeros(closeness.shape[1], np.uint8), closeness[0]
    for number, own in enumerate(closeness[1:], 1):
        labels[own > best], best = number, np.maximum(own, best)
    return labels.reshape(roots.shape[:-1])


def clear_of_others(channels: Array, colours: Array, counted: Array, margin: int) -> list[Array]:
    """For each colour, a uint8 mask of where it lies unmixed."""
    labels = nearest(roots_of(channels), colours)
    square = np.ones((2 * margin + 1,) * 2, np.uint8)
    masks = ((labels == number).view(np.uint8) for number in range(len(colours)))
    return [cv2.erode(mask, square, borderValue=[0]) & counted for mask in masks]


def colour_means(
    subcells: Subcells, colours: Array, margin: int, regions: Sequence[Region]
) -> tuple[Array, Array]:
    """(regions, colours, channels), and how many subcells gave each under the poorest lamp.

    Each lamp's frame is sorted by itself, so the frames need not be aligned to a thread.
    """
    means = np.zeros((len(regions), *colours.shape))
    counts = np.full(means.shape[:2], np.iinfo(int).max)
    for lamp, channels in enumerate(subcells.channels):
        own = slice(3 * lamp, 3 * lamp + 3)
        masks = clear_of_others(channels, colours[:, own], subcells.counted, margin)
        for at, region in enumerate(regions):
            window = _window(region, subcells.counted.shape)
            for number, mask in enumerate(masks):
                count = cv2.countNonZero(mask[window]) if mask[window].size else 0
                counts[at, number] = min(counts[at, number], count)
                means[at, number, own] = (
                    cv2.mean(channels[window], mask[window])[:3] if count else 0
                )
    return means, counts


def region_means(cloth: Cloth, tapered: bool, regions: Sequence[Region] = REGIONS) -> Array:
    """(regions, channels). A taper makes a repeat that the border cuts count for little."""
    left, top, width, height = cv2.boundingRect(cloth.counted.view(np.uint8))
    box = slice(top, top + height), slice(left, left + width)
    channels = np.dstack([cells[box] for cells in cloth.view.channels])
    # As shares of its area, so that the end of a turned piece is more than a corner
    areas = cloth.counted[box].sum(axis=1), cloth.counted[box].sum(axis=0)
    down, right = ((np.cumsum(each) - each / 2) / each.sum() for each in areas)
    means = []
    for across, along in regions:
        rows, columns = _weights(along, 1 - down, tapered), _weights(across, right, tapered)
        weights = np.outer(rows, columns) * cloth.counted[box]
        means.append(np.tensordot(weights, channels) / weights.sum())
    return np.array(means)


def _weights(span: Span, places: Array, tapered: bool) -> Array:
    shares = (places - span[0]) / (span[1] - span[0])
    hann = np.sin(np.pi * np.clip(shares, 0, 1)) ** 2
    return np.asarray((hann if tapered else np.abs(shares - 0.5) <= 0.5) + 1e-9)


def _window(region: Region, shape: tuple[int, ...]) -> tuple[slice, slice]:
    (left, right), (lead, trail) = region
    height, width = shape
    rows = slice(round((1 - trail) * height), round((1 - lead) * height))
    return rows, slice(round(left * width), round(right * width))
