"""How far a traced edge lies from the shape that it should have, wherever and however it lies."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.checks.rectangle import refine_rectangle
from edge.checks.silhouette import Silhouette
from edge.core.arrays import Array

_TEMPLATE_POINTS = 600
_BEARINGS = 360
_TRIED_TURNS = 4
_ITERATIONS = 6
_CORNERS = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) / 2


@dataclass(frozen=True)
class Fit:
    """A shape laid over a part's edge. All is in the frame's pixels."""

    deviation_px: float  # The furthest that either lies from the other
    worst_px: Array  # Where that is
    size_px: Array  # Long side and short side; for cloth, its least and greatest width


def fit_rectangle(edge: Silhouette) -> Fit:
    points = edge.contour_px / edge.step_px
    centre, sides, angle_deg = cv2.minAreaRect(points)
    middle, lengths, angle_deg = refine_rectangle(
        points, np.array(centre), np.array(sides), angle_deg
    )
    cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    axes = np.array([[cos, sin], [-sin, cos]])
    turned = (points - middle) @ axes.T
    outside = np.abs(turned) - lengths / 2
    off = np.abs(np.maximum(outside[:, 0], outside[:, 1]))
    corners = _CORNERS * lengths
    distances = np.concatenate([off, _nearest(corners, turned)[1]])
    worst = np.vstack([turned, corners])[distances.argmax()] @ axes + middle
    size = np.sort(lengths)[::-1]
    return Fit(float(distances.max() * edge.step_px), worst * edge.step_px, size * edge.step_px)


def fit_selvedges(edge: Silhouette) -> Fit:
    """Two straight edges that run through the view."""
    across, along = edge.contour_px[:, 1 - edge.along], edge.contour_px[:, edge.along]
    row = np.rint((along - along.min()) / edge.step_px).astype(np.intp)
    sides = np.full((2, row.max() + 1), np.inf)
    np.minimum.at(sides[0], row, across)
    np.minimum.at(sides[1], row, -across)
    sides[1] *= -1
    rows = np.arange(sides.shape[1])
    slope, start = np.polyfit(rows, sides.T, 1)
    left, right = across - start[:, None] - slope[:, None] * row
    off = np.minimum(np.abs(left), np.abs(right)) * (row > 0) * (row < row.max())
    widths = (sides[1] - sides[0]) / np.hypot(1, slope.mean() / edge.step_px)
    return Fit(float(off.max()), edge.contour_px[off.argmax()], np.quantile(widths, [0.1, 0.9]))


def template_of(contour: Array) -> Array:
    """Evenly spaced points round it, about its centroid."""
    closed = np.vstack([contour, contour[:1]]).astype(float)
    run = np.append(0, np.cumsum(np.hypot(*np.diff(closed, axis=0).T)))
    places = np.linspace(0, run[-1], _TEMPLATE_POINTS, endpoint=False)
    points = np.column_stack([np.interp(places, run, axis) for axis in closed.T])
    return np.asarray(points - _centroid(contour))


def fit_template(edge: Silhouette, template_px: Array) -> Fit:
    """Turned by how far it reaches on each bearing, then drawn onto the edge's nearest points."""
    points, centre = edge.contour_px.astype(float), _centroid(edge.contour_px)
    own, taught = (np.fft.rfft(_reach(each)) for each in (points - centre, template_px))
    likeness = np.fft.irfft(own * taught.conj(), _BEARINGS)
    peaks = np.flatnonzero((likeness >= np.roll(likeness, 1)) & (likeness >= np.roll(likeness, -1)))
    fits = []
    for bearing in peaks[np.argsort(-likeness[peaks])[:_TRIED_TURNS]]:
        turn = np.exp(2j * np.pi * bearing / _BEARINGS)
        laid = _real(_complex(template_px) * turn) + centre
        for _ in range(_ITERATIONS):
            some = laid[::5]
            laid = _moved(laid, some, points[_nearest(some, points)[0]])
        distances = np.concatenate([_nearest(laid, points)[1], _nearest(points, laid)[1]])
        worst = np.vstack([laid, points])[distances.argmax()]
        size = np.sort(cv2.minAreaRect(edge.contour_px)[1])[::-1]
        fits.append(Fit(float(distances.max()), worst, size))
        if fits[-1].deviation_px < 2 * edge.step_px:
            break
    return min(fits, key=lambda fit: fit.deviation_px)


def chords_px(edge: Silhouette) -> tuple[float, float]:
    """The least and the most that a sensor could make of its length, if it saw its middle half."""
    across, along = edge.contour_px[:, 1 - edge.along], edge.contour_px[:, edge.along]
    lane = np.rint((across - across.min()) / edge.step_px).astype(np.intp)
    ends = np.full((2, lane.max() + 1), np.inf)
    np.minimum.at(ends[0], lane, along)
    np.minimum.at(ends[1], lane, -along)
    quarter = ends.shape[1] // 4
    return float(-ends.sum(axis=0)[quarter : -quarter or None].max()), float(np.ptp(along))


def _nearest(points: Array, others: Array) -> tuple[Array, Array]:
    """For each point, the index of the nearest of the others, and the distance to it."""
    squares = (others * others).sum(axis=1) - 2 * points @ others.T
    index = squares.argmin(axis=1)
    return index, np.hypot(*(others[index] - points).T)


def _centroid(contour: Array) -> Array:
    moments = cv2.moments(contour.astype(np.float32))
    return np.array([moments[name] / max(moments["m00"], 1e-9) for name in ("m10", "m01")])


def _reach(points: Array) -> Array:
    places = _complex(points)
    bearing = np.rint(np.angle(places) / (2 * np.pi) * _BEARINGS).astype(np.intp) % _BEARINGS
    reach = np.zeros(_BEARINGS)
    np.maximum.at(reach, bearing, np.abs(places))
    known = np.flatnonzero(reach)
    return np.asarray(np.interp(np.arange(_BEARINGS), known, reach[known], period=_BEARINGS))


def _moved(points: Array, some: Array, targets: Array) -> Array:
    """By the shift and turn that best take `some` to their targets."""
    start, end = _complex(some), _complex(targets)
    turn = np.vdot(start - start.mean(), end - end.mean())
    return _real((_complex(points) - start.mean()) * np.exp(1j * np.angle(turn)) + end.mean())


def _complex(points: Array) -> Array:
    return np.asarray(points[:, 0] + 1j * points[:, 1])


def _real(points: Array) -> Array:
    return np.column_stack([points.real, points.imag])
