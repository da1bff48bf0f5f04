"""From the cells that a tile covers to its outline, and what is wrong with the way it lies."""

import cv2
import numpy as np

from edge.arrays import Array
from edge.errors import UnmeasuredError
from edge.imaging.sampling import Outline

CUT_OFF = "the tile is cut off by the edge of the view"
TOUCHING = "touching or broken tiles: the outline is not one rectangle"
# A cell that only a sliver of tile reaches counts as tile, so this much more keeps the belt out.
_INSET_CELLS = 1.0
_LEAST_CELLS = 3.0
# How much of the outline may be belt: the cells along a slanted edge are never all filled.
_MISSING_SHARE = 0.02


def fit_outline(part: Array, cell_px: int) -> tuple[Outline, Array]:
    """The rectangle just inside the cells of `part`, and the cells that lie in it."""
    points = np.argwhere(part)[:, ::-1].astype(np.float32)
    centre, sides, angle_deg = cv2.minAreaRect(points) if len(points) else ((0, 0), (0, 0), 0)
    inner = (sides[0] - 2 * _INSET_CELLS, sides[1] - 2 * _INSET_CELLS)
    if min(inner) < _LEAST_CELLS:
        raise UnmeasuredError("no tile was found: the view is empty, or holds only a sliver")
    sides_px = (inner[0] * cell_px, inner[1] * cell_px)
    outline = Outline.around((np.array(centre) + 0.5) * cell_px, sides_px, angle_deg)
    return outline, _cells_in(outline, part.shape, cell_px)


def lie_of(part: Array, inside: Array, seen: Array) -> str | None:
    """Why this is not one whole tile. `seen` holds the cells that show the belt or its load."""
    clear = cv2.erode(
        seen.view(np.uint8),
        np.ones((3, 3), np.uint8),
        borderType=cv2.BORDER_CONSTANT,
        borderValue=[0],
    )
    if (part & (clear == 0)).any():
        return CUT_OFF
    if cv2.connectedComponents(part.astype(np.uint8))[0] > 2:
        return "two tiles lie side by side"
    return TOUCHING if has_gaps(part, inside) else None


def has_gaps(part: Array, inside: Array) -> bool:
    return bool((inside & ~part).sum() > _MISSING_SHARE * inside.sum())


def _cells_in(outline: Outline, shape: tuple[int, ...], cell_px: int) -> Array:
    middles = (np.indices(shape)[::-1].reshape(2, -1).T + 0.5) * cell_px
    shares = (middles - outline.corner) @ np.linalg.inv([outline.across, outline.down])
    return np.asarray((np.abs(shares - 0.5) <= 0.5).all(axis=1).reshape(shape))
