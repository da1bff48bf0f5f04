"""What a mean hides: off-colour patches, and texture."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.checks.shade.cloth import Cloth
from edge.checks.shade.rim import BLURS, rim_distances
from edge.checks.silhouette import Rim
from edge.colour.difference import ciede2000
from edge.colour.spaces import xyz_to_lab
from edge.core.arrays import Array
from edge.core.settings import Settings

LEAST_PATCH_DE00 = 2.5
_PATCH_SIGMAS = 4.5
_LEAST_PATCH_CELLS = 3
_FAINT_PATCH_DE00 = 4.0
_LEAST_FAINT_SHARE = 0.005  # Compression leaves smaller faint blotches on real black cloth.
_ROUGHER_RATIO = 2.5
_SMOOTHER_RATIO = 4.0  # Wider, since speed and the lie of the weave blur good cloth too.
_TEXTURE_FLOOR_DE00 = 0.3
_BRIGHTNESS_FLOOR = 0.005
_TOE = 0.004  # Keeps the root's slope finite at black, as Lab's straight toe does.
_BLOCK = (3, 3)
_SUM = np.ones((1, 3))
_SATURATED = 0.85
_LEAST_HEADROOM = 0.15
_EVENNESS = 0.5  # The least of the channels' gains, as a share of the greatest
_SLACK = 0.08
_NOTICEABLE = 0.1
_MOST_TINTED = 0.3
_LEAST_CELLS = 3


class Texture(Settings):
    """How rough cloth is, in dE00 from its usual colour."""

    grain: float  # What four in five cells stay under
    cloudiness: float  # The median of 3 x 3 blocks
    cell_px: int
    # Of a mosaic: the grain in brightness alone, as a share. Moiré, which a turn brings, has none.
    brightness: float | None = None

    def unlike(self, standard: "Texture") -> str | None:
        if self.brightness is not None and standard.brightness is not None:
            less, more = sorted((self.brightness, standard.brightness))
            if more + _BRIGHTNESS_FLOOR < _ROUGHER_RATIO * (less + _BRIGHTNESS_FLOOR):
                return None
        # Smaller cells average less of the weave away, so a crop is rougher than its original.
        finer = standard.cell_px / self.cell_px
        for own, taught in ((self.grain, standard.grain), (self.cloudiness, standard.cloudiness)):
            most, least = taught * max(finer, 1), taught * min(finer, 1)
            if own + _TEXTURE_FLOOR_DE00 > _ROUGHER_RATIO * (most + _TEXTURE_FLOOR_DE00):
                return "rougher"
            if least + _TEXTURE_FLOOR_DE00 > _SMOOTHER_RATIO * (own + _TEXTURE_FLOOR_DE00):
                return "smoother"
        return None


@dataclass(frozen=True, eq=False)
class Patch:
    """The largest off-colour patch."""

    de00: float
    share: float  # Of the cloth
    cells: Array  # bool: of every patch


@dataclass(frozen=True)
class Evenness:
    texture: Texture
    patch: Patch | None
    halo: Array | None  # Cells that are lighter than the cloth and join clipped ones


class EvennessGauge:
    """A gauge of evenness, in a space where plain distance is dE00 near one colour."""

    def __init__(self, cell_to_xyz: Array, colour: Array, mosaic: bool) -> None:
        self._to_brightness = np.array([0.25, 0.5, 0.25]) / (colour + _TOE) if mosaic else None
        self._to_xyz = np.column_stack([cell_to_xyz.T, np.full(3, _TOE)])
        self._to_even = _local_metric(np.maximum(colour @ cell_to_xyz, 0))

    def __call__(self, cloth: Cloth, cell_px: int, tolerance: float) -> Evenness:
        counted = cloth.counted
        mask = counted.view(np.uint8)
        roots = np.sqrt(np.maximum(cv2.transform(cloth.view.channels[0], self._to_xyz), 0))
        # Every seventh cell is plenty for a median, and falls on no row or column in particular.
        sampled = np.flatnonzero(counted)[:: 7 if counted.sum() > 700 else 1]
        usual = _quantile(roots.reshape(-1, 3)[sampled], 0.5)
        away = cv2.transform(roots, np.column_stack([self._to_even, -self._to_even @ usual]))
        away = cv2.copyTo(away, mask)
        blocks = cv2.blur(away, _BLOCK, borderType=cv2.BORDER_CONSTANT)
        filled = cv2.blur(counted.astype(np.float32), _BLOCK, borderType=cv2.BORDER_CONSTANT)
        distance = np.sqrt(cv2.transform(blocks * blocks, _SUM)) / np.maximum(filled, 0.5) * counted
        texture = Texture(
            grain=float(_quantile(np.linalg.norm(away.reshape(-1, 3)[sampled], axis=1), 0.8)),
            cloudiness=float(_quantile(distance.reshape(-1)[sampled], 0.5)),
            cell_px=cell_px,
            brightness=self._brightness_grain(cloth.view.channels[0].reshape(-1, 3)[sampled]),
        )
        off = distance > max(LEAST_PATCH_DE00, 2 * tolerance)
        patch = halo = None
        if off.any():
            off &= _stands_out(blocks, blocks[counted & (distance <= 3 * texture.cloudiness)])
            patch, halo = _patches(off, distance, roots[..., 1] - usual[1], cloth)
        if patch is None and cloth.masked:
            patch = self._vivid_patch(cloth.without(halo), sampled, roots - usual)
        return Evenness(texture, patch, halo)

    def _brightness_grain(self, cells: Array) -> float | None:
        if self._to_brightness is None:
            return None
        brightness = cells @ self._to_brightness
        return float(_quantile(np.abs(brightness - _quantile(brightness, 0.5)), 0.8))

    def rim_de00(self, rim: Rim | None) -> Array:
        """(blurs, 2): the rim's worst and usual difference from the rest of the cloth."""
        if rim is None or not cv2.countNonZero(rim.counted):
            return np.zeros((BLURS, 2))
        usual = np.sqrt(np.maximum(self._to_xyz @ np.append(rim.usual, 1), 0))
        roots = np.sqrt(np.maximum(cv2.transform(rim.channels.reshape(1, -1, 3), self._to_xyz), 0))
        away = cv2.transform(roots, np.column_stack([self._to_even, -self._to_even @ usual]))
        distances = rim_distances(rim, away.reshape(rim.channels.shape))
        return np.column_stack([distances.max(axis=1), _quantile(distances.T[::7], 0.5)])

    def _vivid_patch(self, cloth: Cloth, sampled: Array, away: Array) -> Patch | None:
        cells, hidden = cloth.view.channels[0], cloth.inner & cloth.glare
        stain = tinted(cells[hidden], _quantile(cells.reshape(-1, 3)[sampled], 0.5))
        if not stain.any():
            return None
        de00 = np.linalg.norm(away[hidden][stain] @ self._to_even.T, axis=1).max()
        return Patch(float(de00), stain.sum() / cloth.inner.sum(), hidden)


def _patches(
    off: Array, distance: Array, lighter: Array, cloth: Cloth
) -> tuple[Patch | None, Array | None]:
    count, found = cv2.connectedComponents(off.view(np.uint8))
    labels = found.astype(np.intp)
    sizes = np.bincount(labels[off], minlength=count)
    beside_glare = cv2.dilate(cloth.glare.view(np.uint8), np.ones(_BLOCK, np.uint8)).view(bool)
    is_halo = np.bincount(labels[off & beside_glare], minlength=count) > 0
    # A dark stain that touches glare is still a stain.
    is_halo &= np.bincount(labels[off], lighter[off] < 0, count) < 0.25 * sizes
    strong = np.bincount(labels[off & (distance > _FAINT_PATCH_DE00)], minlength=count) > 0
    sizes[is_halo | ~strong & (sizes < _LEAST_FAINT_SHARE * cloth.counted.sum())] = 0
    halo = is_halo[labels] if is_halo.any() else None
    if sizes.max() < _LEAST_PATCH_CELLS:
        return None, halo
    largest = labels == sizes.argmax()
    share, cells = sizes.max() / cloth.counted.sum(), (sizes >= _LEAST_PATCH_CELLS)[labels]
    return Patch(float(distance[largest].max()), share, cells), halo


def _stands_out(blocks: Array, usual: Array) -> Array:
    """Against the cloth's own scatter, which moiré makes far wider in one direction than others."""
    spread = usual.T @ usual / len(usual) + 1e-3 * np.eye(3)
    return np.asarray((blocks @ np.linalg.inv(spread) * blocks).sum(axis=-1) > _PATCH_SIGMAS**2)


def _quantile(values: Array, share: float) -> Array:
    rank = int(share * len(values))
    return np.asarray(np.partition(values, rank, axis=0)[rank])


def _local_metric(xyz: Array) -> Array:
    """M such that |M d| is the dE00 of a small step d in the roots of XYZ."""
    step = 1e-3
    moves = step * (np.eye(3)[:, None] + np.eye(3))
    moved = (np.sqrt(xyz + _TOE) + moves) ** 2 - _TOE
    squares = (ciede2000(xyz_to_lab(xyz, 1.0), xyz_to_lab(moved, 1.0)) / step) ** 2
    alone = squares.diagonal() / 4
    scales, axes = np.linalg.eigh((squares - alone - alone[:, None]) / 2)
    return np.asarray(np.sqrt(np.abs(scales))[:, None] * axes.T)


def tinted(hidden: Array, cloth: Array) -> Array:
    """Which of the (n, 3) hidden cells are not the cloth's colour with white light on it.

    All false unless they are a good part of what stands out, since a glint's rim can be tinted.
    """
    added = hidden - cloth
    # Glare adds to every channel alike, or covers a share of the cell with clipped white.
    covered = added / np.maximum(1 - cloth, _LEAST_HEADROOM)
    coloured = _uneven(added, hidden) & _uneven(np.minimum(covered, 1), hidden)
    standing_out = np.abs(added).max(axis=1) > _NOTICEABLE
    enough = coloured.sum() >= max(_LEAST_CELLS, _MOST_TINTED * standing_out.sum())
    return np.asarray(coloured & enough)


def _uneven(gains: Array, hidden: Array) -> Array:
    least = np.where(hidden < _SATURATED, gains, np.inf).min(axis=1)
    return np.asarray(least < _EVENNESS * gains.max(axis=1).clip(0) - _SLACK)
