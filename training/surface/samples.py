"""The little that is kept of each good part."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from edge.checks.surface.detectors import Responses, detect
from edge.checks.surface.limits import CONTRAST_LEVELS
from edge.core.arrays import Array
from edge.core.errors import UnmeasuredError
from edge.imaging.imager import Kernels
from edge.imaging.planes import COLOUR_PX, Planes

ENOUGH_BLOCKS = 10
FINEST_CUT = 4

_TURNS_DEG = (8, 22, 45)
_MIDDLE_PX = 768


@dataclass(frozen=True, eq=False)
class Sample:
    """A good part's highest responses."""

    area_px: float
    patterned: bool
    contrasts: Array
    whole: Array  # (places, levels, detectors), at each place where one is highest
    cut: list[tuple[float, Array]]  # The area and the same for 4 x 4 blocks, while parts are few
    variants: list["Sample"] = field(default_factory=list)


def sample_of(responses: Responses, cut: bool) -> Sample:
    blocks, count = [], FINEST_CUT
    if cut:
        inside = responses.levels[0].inside[::4, ::4].astype(np.float32)
        shares = cv2.resize(inside, (count, count), interpolation=cv2.INTER_AREA)
        for (row, column), share in np.ndenumerate(shares / shares.sum()):
            box = column / count, row / count, (column + 1) / count, (row + 1) / count
            blocks.append((share * responses.area_px, responses.at(responses.peaks_px(box))))
    whole = responses.at(responses.peaks_px())
    return Sample(
        responses.area_px,
        responses.patterned,
        np.log(responses.contrasts[:CONTRAST_LEVELS]),
        whole,
        blocks,
    )


def middle_of(planes: Planes) -> Planes:
    """A copy of enough of it to try things on."""
    starts = [max(side - _MIDDLE_PX, 0) // (2 * COLOUR_PX) for side in planes.brightness.shape]
    blocks = tuple(slice(start, start + _MIDDLE_PX // COLOUR_PX) for start in starts)
    pixels = tuple(slice(each.start * COLOUR_PX, each.stop * COLOUR_PX) for each in blocks)
    return Planes(
        planes.brightness[pixels].copy(),
        None if planes.colour is None else planes.colour[blocks].copy(),
        None if planes.mask is None else planes.mask[pixels].copy(),
    )


def variants_of(planes: Planes, kernels: Kernels, rng: np.random.Generator) -> list[Sample]:
    """What a good part may also be: turned, which moves a pattern's peaks; or as busy as noise."""
    noise = [
        None if each is None else rng.normal(0, 0.1, each.shape).astype(np.float32)
        for each in (planes.brightness, planes.colour)
    ]
    if noise[1] is not None:
        noise[1][..., 3] = 1
    try:
        turned = [detect(_turned(planes, angle), kernels) for angle in _TURNS_DEG]
    except UnmeasuredError:  # Too little of it is left.
        return []
    for responses in turned:
        if not responses.patterned:  # Interpolation has marked a weave's finest level.
            responses.levels[0].maps[:] = 0
    noisy = detect(Planes(*noise, planes.mask), kernels)  # type: ignore[arg-type,call-arg]
    return [sample_of(responses, cut=True) for responses in (*turned, noisy)]


def _turned(planes: Planes, angle_deg: float) -> Planes:
    def turn(values: Array, interpolation: int, border: int = cv2.BORDER_REPLICATE) -> Array:
        height, width = values.shape[:2]
        matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), angle_deg, 1)
        return cv2.warpAffine(values, matrix, (width, height), None, interpolation, border)

    mask = np.full(planes.brightness.shape, 255, np.uint8) if planes.mask is None else planes.mask
    return Planes(
        turn(planes.brightness, cv2.INTER_CUBIC),
        None if planes.colour is None else turn(planes.colour, cv2.INTER_LINEAR),
        cv2.erode(turn(mask, cv2.INTER_NEAREST, cv2.BORDER_CONSTANT), np.ones((3, 3), np.uint8)),
    )
