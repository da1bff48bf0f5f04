"""The rectangle that fits a part's edge."""

import cv2
import numpy as np

from edge.core.arrays import Array
from edge.core.compiling import compiled
from edge.core.errors import UnmeasuredError
from edge.imaging.sampling import Outline

# A cell that only a sliver of tile reaches counts as tile, so this much more keeps the belt out.
_INSET_CELLS = 1.0
_SIDE_CELLS = 2.0  # A rim cell this near one side, and no other, lies on that side.
_LEAST_CELLS = 8.0
# How much of the outline may be belt: the cells along a slanted edge are never all filled.
_MISSING_SHARE = 0.02


def fit_outline(part: Array, cell_px: int) -> tuple[Outline, Array]:
    """The rectangle just inside the cells of `part`, and the cells that lie in it."""
    contours = cv2.findContours(part.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]
    rim = np.vstack([np.empty((0, 1, 2), np.int32), *contours])[:, 0]
    centre, sides, angle_deg = cv2.minAreaRect(rim) if len(rim) else ((0, 0), (0, 0), 0)
    if min(sides) < _LEAST_CELLS:
        raise UnmeasuredError(
            "no_part", "no tile was found: the view is empty, or holds only a sliver"
        )
    middle, lengths, angle_deg = refine_rectangle(rim, np.array(centre), np.array(sides), angle_deg)
    sides_px = (lengths - 2 * _INSET_CELLS) * cell_px
    outline = Outline.around((middle + 0.5) * cell_px, tuple(sides_px), angle_deg)
    return outline, _cells_in(outline, part.shape, cell_px)


def refine_rectangle(
    rim: Array, centre: Array, sides: Array, angle_deg: float
) -> tuple[Array, Array, float]:
    """Least squares on the four sides. The smallest rectangle snaps to the grid when a tile lies
    a degree or two askew, and would take in a wedge of belt."""
    cos, sin = np.cos(np.radians(angle_deg)), np.sin(np.radians(angle_deg))
    axes = np.array([[cos, sin], [-sin, cos]])
    solution = _side_errors((rim - centre) @ axes.T, sides.astype(float))
    low, high = solution[:4].reshape(2, 2).T
    return centre + (low + high) / 2 @ axes, sides + high - low, angle_deg + np.degrees(solution[4])


@compiled
def _side_errors(points: Array, sides: Array) -> Array:
    """How far each side lies from where it was put, and last the turn that they share."""
    # For each side: its points' count, and their sums of lever, error, lever squared and product
    sums = np.zeros((4, 5))
    for x, y in points:
        on_x, on_y = abs(x) > sides[0] / 2 - _SIDE_CELLS, abs(y) > sides[1] / 2 - _SIDE_CELLS
        if on_x != on_y:
            axis, out, lever = (0, x, -y) if on_x else (1, y, x)
            error, own = out - np.sign(out) * sides[axis] / 2, sums[2 * axis + (out > 0)]
            for index, term in enumerate((1.0, lever, error, lever * lever, lever * error)):
                own[index] += term
    spread = together = 0.0
    for count, levers, errors, squares, products in sums:
        spread += squares - levers * levers / max(count, 1)
        together += products - levers * errors / max(count, 1)
    solution = np.full(5, together / spread if spread > 1e-9 else 0.0)
    for side in range(4):
        solution[side] = (sums[side, 2] - solution[4] * sums[side, 1]) / max(sums[side, 0], 1)
    return solution


def has_gaps(part: Array, inside: Array) -> bool:
    return bool((inside & ~part).sum() > _MISSING_SHARE * inside.sum())


def _cells_in(outline: Outline, shape: tuple[int, ...], cell_px: int) -> Array:
    middles = (np.indices(shape)[::-1].reshape(2, -1).T + 0.5) * cell_px
    shares = (middles - outline.corner) @ np.linalg.inv([outline.across, outline.down])
    return np.asarray((np.abs(shares - 0.5) <= 0.5).all(axis=1).reshape(shape))
