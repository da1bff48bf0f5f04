"""A tile's colour: its mean, whether its class has it, and the tone group that it falls in."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import cv2
import numpy as np

from edge.checks.part import Part
from edge.checks.specification import ToneGroup
from edge.colour.spaces import SRGB_TO_XYZ, SRGB_WHITE, srgb_decode, xyz_to_lab
from edge.core.arrays import Array, Arrays
from edge.imaging.sampling import Outline

_LINEAR = srgb_decode(np.arange(256) / 255).astype(np.float32)
_FILLED = 0.95  # Of the rectangle round it
_SIZE_PX = (96, 64)


def tile_lab(part: Part, tile: Array) -> Array:
    """Of its mean light, up to its edges. `tile` is its straightened picture, which stops short."""
    if part.traced:
        edge = part.traced[0]
        middle, sides, angle_deg = cv2.minAreaRect(edge.contour_px)
        if cv2.contourArea(edge.contour_px) > _FILLED * sides[0] * sides[1]:
            inside = sides[0] - 2 * edge.step_px, sides[1] - 2 * edge.step_px
            outline = Outline.around(np.array(middle), inside, angle_deg)
            tile = part.frames[0].sample(outline, _SIZE_PX, part.location.correction)
    light = cv2.mean(cv2.LUT(tile, _LINEAR))
    return xyz_to_lab(SRGB_TO_XYZ @ light[:3], SRGB_WHITE)


def group_of(lightness: float, groups: Sequence[ToneGroup]) -> ToneGroup | None:
    return next((group for group in groups if group.low <= lightness <= group.high), None)


@dataclass(frozen=True, eq=False)
class ClassColours:
    """The colours that each class was taught in."""

    means: Array  # (classes, 3) Lab
    whitening: Array  # (classes, 3, 3), scaled so that the limit is at 1

    def distance(self, lab: Array, label: int) -> float:
        return float(np.linalg.norm(self.whitening[label] @ (lab - self.means[label])))

    def to_arrays(self) -> Arrays:
        return {f"colour_{item.name}": getattr(self, item.name) for item in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "ClassColours | None":
        """None for format 1."""
        if "colour_means" not in arrays:
            return None
        return cls(*(arrays[f"colour_{item.name}"] for item in fields(cls)))
