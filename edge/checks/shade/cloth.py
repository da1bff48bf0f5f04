"""The cloth in a view: which cells count, and the mean of the whole and of each zone."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from edge.calibration.belt import find_part
from edge.calibration.model import Calibration
from edge.calibration.view import View, look
from edge.checks.verdict import ZONES
from edge.core.arrays import Array, Arrays
from edge.core.errors import NOT_A_NUMBER, UnmeasuredError
from edge.imaging.grid import NO_LIGHT

MAX_MASKED = 0.2

_THIRDS = np.linspace(0, 1, len(ZONES) + 1)[:, None]


@dataclass(frozen=True, eq=False)
class Cloth:
    view: View
    part: Array  # (rows, columns) bool
    inner: Array  # The part's cells that are clear of its edge
    glare: Array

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
        area = self.view.area_px * self.counted
        zones = _zone_shares(self.view.area_px[0] * self.part.any(axis=0))
        zone_areas = zones @ area.sum(axis=0)
        if not zone_areas.all():
            return None
        columns = [(area.T[:, None] @ cells.swapaxes(0, 1))[:, 0] for cells in self.view.channels]
        return np.asarray(zones @ np.hstack(columns) / zone_areas[:, None])

    def without(self, halo: Array | None) -> "Cloth":
        return self if halo is None else replace(self, glare=self.glare | halo)


def find_cloth(
    calibration: Calibration, grids: Arrays, drifts: dict[str, float], contrast: float = 0.0
) -> Cloth:
    """Cells closer than `contrast` to the belt's colour are belt."""
    if not np.isfinite(grids["mean"].sum() + grids["position_mm"].sum()):
        raise UnmeasuredError(
            NOT_A_NUMBER, "the measurement holds values that are not numbers (NaN)"
        )
    view = look(calibration, grids, drifts)
    _check_lamps_differ(calibration, grids["mean"])
    cloth = Cloth(view, *find_part(view, calibration, contrast), view.glare)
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


def _zone_shares(widths: Array) -> Array:
    """(4, columns): how much of each column lies in the whole, and in each third of the width."""
    ends = np.cumsum(widths, dtype=float)
    covered = np.clip((_THIRDS * ends[-1] - ends + widths) / np.maximum(widths, 1), 0, 1)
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
