"""What a mean hides: off-colour patches, and texture."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.arrays import Array
from edge.colour.difference import ciede2000
from edge.colour.spaces import xyz_to_lab
from edge.fabric.cloth import Cloth
from edge.settings import Settings

LEAST_PATCH_DE00 = 2.5
_PATCH_OVER_CLOUDINESS = 5.0
_LEAST_PATCH_CELLS = 3
_TEXTURE_RATIO = 2.5
_TEXTURE_FLOOR_DE00 = 0.3
_TOE = 0.004  # Keeps the root's slope finite at black, as Lab's straight toe does.
_BLOCK = (3, 3)
_SUM = np.ones((1, 3))


class Texture(Settings):
    """Median dE00 from the cloth's usual colour."""

    grain: float  # Of single cells
    cloudiness: float  # Of 3 x 3 blocks
    cell_px: int

    def unlike(self, standard: "Texture") -> str | None:
        # Smaller cells average less of the weave away, so a crop is rougher than its original.
        finer = standard.cell_px / self.cell_px
        for own, taught in ((self.grain, standard.grain), (self.cloudiness, standard.cloudiness)):
            most, least = taught * max(finer, 1), taught * min(finer, 1)
            if own + _TEXTURE_FLOOR_DE00 > _TEXTURE_RATIO * (most + _TEXTURE_FLOOR_DE00):
                return "rougher"
            if least + _TEXTURE_FLOOR_DE00 > _TEXTURE_RATIO * (own + _TEXTURE_FLOOR_DE00):
                return "smoother"
        return None


@dataclass(frozen=True)
class Patch:
    de00: float
    share: float  # Of the cloth


@dataclass(frozen=True)
class Evenness:
    texture: Texture
    patch: Patch | None
    halo: Array | None  # Cells that are lighter than the cloth and join clipped ones


class EvennessGauge:
    """Measures in a space where, near one colour, plain distance is dE00."""

    def __init__(self, cell_to_xyz: Array, colour: Array, tolerance: float) -> None:
        self._to_xyz = np.column_stack([cell_to_xyz.T, np.full(3, _TOE)])
        self._to_even = _local_metric(np.maximum(colour @ cell_to_xyz, 0))
        self._least = max(LEAST_PATCH_DE00, 2 * tolerance)

    def __call__(self, cloth: Cloth, cell_px: int) -> Evenness:
        counted = cloth.counted
        mask = counted.view(np.uint8)
        roots = np.sqrt(np.maximum(cv2.transform(cloth.view.channels[0], self._to_xyz), 0))
        # Every seventh cell is plenty for a median, and falls on no row or column in particular.
        sampled = np.flatnonzero(counted)[:: 7 if counted.sum() > 700 else 1]
        usual = _median(roots.reshape(-1, 3)[sampled])
        away = cv2.transform(roots, np.column_stack([self._to_even, -self._to_even @ usual]))
        away = cv2.copyTo(away, mask)
        blocks = cv2.blur(away, _BLOCK, borderType=cv2.BORDER_CONSTANT)
        filled = cv2.blur(counted.astype(np.float32), _BLOCK, borderType=cv2.BORDER_CONSTANT)
        distance = np.sqrt(cv2.transform(blocks * blocks, _SUM)) / np.maximum(filled, 0.5) * counted
        texture = Texture(
            grain=float(_median(np.linalg.norm(away.reshape(-1, 3)[sampled], axis=1))),
            cloudiness=float(_median(distance.reshape(-1)[sampled])),
            cell_px=cell_px,
        )
        off = distance > max(self._least, _PATCH_OVER_CLOUDINESS * texture.cloudiness)
        if not off.any():
            return Evenness(texture, None, None)
        lighter = roots[..., 1] - usual[1]
        return Evenness(texture, *_patches(off, distance, lighter, cloth))


def _patches(
    off: Array, distance: Array, lighter: Array, cloth: Cloth
) -> tuple[Patch | None, Array | None]:
    count, labels = cv2.connectedComponents(off.view(np.uint8))
    sizes = np.bincount(labels[off], minlength=count)
    beside_glare = cv2.dilate(cloth.glare.view(np.uint8), np.ones(_BLOCK, np.uint8)).view(bool)
    is_halo = np.bincount(labels[off & beside_glare], minlength=count) > 0
    # A dark stain that touches glare is still a stain.
    is_halo &= np.bincount(labels[off], lighter[off] < 0, count) < 0.25 * sizes
    sizes[is_halo] = 0
    halo = is_halo[labels] if is_halo.any() else None
    if sizes.max() < _LEAST_PATCH_CELLS:
        return None, halo
    largest = labels == sizes.argmax()
    return Patch(float(distance[largest].max()), sizes.max() / cloth.counted.sum()), halo


def _median(values: Array) -> Array:
    middle = len(values) // 2
    return np.asarray(np.partition(values, middle, axis=0)[middle])


def _local_metric(xyz: Array) -> Array:
    """M such that |M d| is the dE00 of a small step d in the roots of XYZ."""
    step = 1e-3
    moves = step * (np.eye(3)[:, None] + np.eye(3))
    moved = (np.sqrt(xyz + _TOE) + moves) ** 2 - _TOE
    squares = (ciede2000(xyz_to_lab(xyz, 1.0), xyz_to_lab(moved, 1.0)) / step) ** 2
    alone = squares.diagonal() / 4
    scales, axes = np.linalg.eigh((squares - alone - alone[:, None]) / 2)
    return np.asarray(np.sqrt(np.abs(scales))[:, None] * axes.T)
