"""What a good part may also look like, which a few samples do not show."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.checks.part import Part
from edge.checks.surface.detectors import Responses, detect
from edge.checks.surface.window import Window, planes_of
from edge.core.arrays import Array
from edge.imaging.planes import COLOUR_PX, Planes

_TURNS_DEG = (8, 22, 45)
_SHIFTS_PX = range(1, 8)
_MIDDLE_PX = 768


@dataclass(frozen=True, eq=False)
class Middle:
    """Enough of a part to try things on."""

    part: Part
    pixels: Array
    mask: Array | None

    @classmethod
    def of(cls, part: Part, window: Window) -> "Middle":
        shape, mask = np.array(window.planes.brightness.shape), window.planes.mask
        top, left = np.maximum(shape - _MIDDLE_PX, 0) // (2 * COLOUR_PX) * COLOUR_PX
        height, width = np.minimum(shape, _MIDDLE_PX) // 2 * 2
        box = slice(top, top + height), slice(left, left + width)
        pixels = part.unclipped[window.corner_px[1] :, window.corner_px[0] :]
        return cls(part, pixels[box].copy(), None if mask is None else mask[box].copy())

    def planes(self, shift_px: int = 0) -> Planes:
        box = slice(shift_px, self.pixels.shape[0]), slice(shift_px, self.pixels.shape[1])
        mask = None if self.mask is None else self.mask[box].copy()
        return planes_of(self.part, self.pixels, box, mask)

    def shifted(self) -> list[Responses]:
        """A pattern that is in step with the pixels has other peaks at each phase."""
        step = 2 if self.part.pixel_format.bayer else 1
        return [self._detect(self.planes(shift)) for shift in _SHIFTS_PX[step - 1 :: step]]

    def turned(self) -> list[Responses]:
        turned = [self._detect(self._turned(angle_deg)) for angle_deg in _TURNS_DEG]
        for responses in turned:
            if not responses.patterned:  # Interpolation has marked a weave's finest level.
                responses.levels[0].maps[:] = 0
        return turned

    def noise(self, rng: np.random.Generator) -> Responses:
        planes = self.planes()
        planes.brightness[:] = rng.normal(0, 0.1, planes.brightness.shape)
        if planes.colour is not None:
            planes.colour[..., :3] = rng.normal(0, 0.1, planes.colour[..., :3].shape)
        return self._detect(planes)

    def _detect(self, planes: Planes) -> Responses:
        return detect(planes, self.part.frames[0].kernels)

    def _turned(self, angle_deg: float) -> Planes:
        height, width = self.pixels.shape[:2]
        if self.part.pixel_format.bayer:
            sites = self.pixels.reshape(height // 2, 2, width // 2, 2).swapaxes(1, 2)
            turned = _turn(sites.reshape(*sites.shape[:2], 4), angle_deg, cv2.INTER_LINEAR)
            pixels = turned.reshape(sites.shape).swapaxes(1, 2).reshape(height, width)
        else:
            pixels = _turn(self.pixels, angle_deg, cv2.INTER_LINEAR)
        mask = np.full((height, width), 255, np.uint8) if self.mask is None else self.mask
        mask = _turn(mask, angle_deg, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT)
        return Planes(
            _turn(self.planes().brightness, angle_deg, cv2.INTER_CUBIC),
            replace(self, pixels=pixels).planes().colour,
            cv2.erode(mask, np.ones((3, 3), np.uint8)),
        )


def _turn(
    values: Array, angle_deg: float, interpolation: int, border: int = cv2.BORDER_REPLICATE
) -> Array:
    height, width = values.shape[:2]
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), angle_deg, 1)
    return cv2.warpAffine(values, matrix, (width, height), None, interpolation, border)
