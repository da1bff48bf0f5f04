"""The cloth in a view: which cells count, and the mean of the whole and of each zone."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from edge.calibration.belt import find_part
from edge.calibration.model import Calibration
from edge.calibration.references import Drift
from edge.calibration.view import View, look
from edge.checks.part import Sensed
from edge.checks.verdict import ZONES, ZONES_ALONG
from edge.core.arrays import Array, Arrays
from edge.core.errors import NOT_A_NUMBER, UnmeasuredError
from edge.core.settings import Settings
from edge.imaging.grid import NO_LIGHT

MAX_MASKED = 0.2

_GLINT_ROOM = 3.0  # Beyond the standard's own
_SPECK_CELLS = 1.5  # What is larger on the standard is no speck either.
_STRAY_SHARE, _STRAY_PX = 1e-4, 4.0  # Hot pixels


class Glints(Settings):
    """The clipped area of some cloth."""

    share: float = 0.0
    largest_px: float = 0.0

    def exceed(self, standard: "Glints", cell_px2: float = math.inf) -> bool:
        """Clipped cloth is unseen. Only specks such as the standard shows are taken for glare."""
        speck_px = min(standard.largest_px, _SPECK_CELLS * cell_px2)
        return (
            self.share > _GLINT_ROOM * standard.share + _STRAY_SHARE
            or self.largest_px > _GLINT_ROOM * speck_px + _STRAY_PX
        )


@dataclass(frozen=True, eq=False)
class Cloth:
    """The cells of a view that are cloth."""

    view: View
    part: Array  # (rows, columns) bool
    inner: Array  # The part's cells that are clear of its edge
    glare: Array
    continuous: bool = False

    @cached_property
    def counted(self) -> Array:
        return np.asarray(self.inner & ~self.glare)

    @property
    def masked(self) -> float:
        """The share of the cloth that glare hides."""
        return 1 - int(np.count_nonzero(self.counted)) / int(np.count_nonzero(self.inner))

    @cached_property
    def means(self) -> Array | None:
        """(4, channels): the whole, then each zone. None if glare hides all of a zone."""
        return self._zone_means(self.counted)

    @cached_property
    def means_of_halves(self) -> Array:
        """Of continuous cloth, (6, channels): each zone's leading half, then its other.

        Shading that straddles two lengths would be halved in each.
        """
        assert self.means is not None
        leading = np.cumsum(self.counted.any(axis=1)) > self.counted.any(axis=1).sum() / 2
        halves = (self._zone_means(self.counted & half[:, None]) for half in (leading, ~leading))
        return np.vstack([(self.means if each is None else each)[1:] for each in halves])

    def _zone_means(self, counted: Array) -> Array | None:
        area = self.view.area_px * counted
        zones = _zone_shares(self.view.area_px[0] * self.part.any(axis=0), len(ZONES))
        zone_areas = zones @ area.sum(axis=0)
        if not zone_areas.all():
            return None
        columns = [(area.T[:, None] @ cells.swapaxes(0, 1))[:, 0] for cells in self.view.channels]
        return np.asarray(zones @ np.hstack(columns) / zone_areas[:, None])

    @cached_property
    def means_along(self) -> Array:
        """(4, channels): each quarter of its length, the leading one first."""
        area = self.view.area_px * self.counted
        zones = _zone_shares(np.asarray(self.counted.any(axis=1), float), len(ZONES_ALONG))[:0:-1]
        rows = np.hstack([(area[:, None] @ cells)[:, 0] for cells in self.view.channels])
        return np.asarray(zones @ rows / (zones @ area.sum(axis=1))[:, None])

    @cached_property
    def glints(self) -> "Glints":
        hidden = self.inner & self.glare
        if not hidden.any():
            return Glints()
        labels = cv2.connectedComponents(hidden.view(np.uint8))[1]
        areas = np.bincount(labels[hidden], (self.view.clipped * self.view.area_px)[hidden])
        return Glints(
            share=areas.sum() / self.view.area_px[self.inner].sum(), largest_px=areas.max()
        )

    def without(self, halo: Array | None) -> "Cloth":
        return self if halo is None else replace(self, glare=self.glare | halo)


def find_cloth(
    calibration: Calibration, grids: Arrays, drifts: dict[str, Drift], contrast: float = 0.0
) -> Cloth:
    """Cells closer than `contrast` to the belt's colour are belt."""
    if not np.isfinite(grids["mean"].sum() + grids["position_mm"].sum()):
        raise UnmeasuredError(
            NOT_A_NUMBER, "the measurement holds values that are not numbers (NaN)"
        )
    view = look(calibration, grids, drifts)
    _check_lamps_differ(calibration, grids["mean"])
    sensed = Sensed.from_arrays(grids)
    continuous = bool(sensed and sensed.continuous)
    part, inner = find_part(view.channels, view.seen, calibration, contrast, continuous)
    if sensed and continuous and calibration.scene.mm_per_px:  # The rest is its neighbours'.
        own = np.abs(view.rows_mm - sensed.middle_mm)[:, None] <= sensed.length_mm / 2
        part, inner = part & own, inner & own
        if not inner.any():
            raise UnmeasuredError("no_part", "there is no cloth on this length of the belt")
    cloth = Cloth(view, part, inner, view.glare, continuous)
    if not cloth.inner.any():
        raise UnmeasuredError(
            "no_part", "the picture shows nothing: it is all transparent or unlit"
        )
    if cloth.means is not None:
        for lamp, colour in zip(calibration.lamps, cloth.means[0].reshape(-1, 3), strict=True):
            if colour.max() < NO_LIGHT:
                raise UnmeasuredError(
                    "black_frame", f"the frame of lamp {lamp} is black; check lamp and lens"
                )
    return cloth


def _zone_shares(widths: Array, count: int) -> Array:
    """(1 + count, columns): how much of each column lies in the whole, and in each zone."""
    borders = np.arange(count + 1)[:, None] / count
    ends = np.cumsum(widths, dtype=float)
    covered = np.clip((borders * ends[-1] - ends + widths) / np.maximum(widths, 1), 0, 1)
    return np.vstack([covered[-1], np.diff(covered, axis=0)])


def _check_lamps_differ(calibration: Calibration, means: Array) -> None:
    if not calibration.is_measured:
        return
    for later in range(1, len(means)):
        for earlier in range(later):
            if np.array_equal(means[earlier], means[later]):
                raise UnmeasuredError(
                    "repeated_frame",
                    f"lamp {calibration.lamps[later]} has a repeated frame, the same as lamp "
                    f"{calibration.lamps[earlier]}'s; check the camera",
                )
