"""The little that is kept of each good part."""

from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from edge.checks.surface.detectors import Responses
from edge.checks.surface.limits import CONTRAST_LEVELS
from edge.core.arrays import Array
from edge.core.errors import UnmeasuredError
from training.surface.variants import Middle

ENOUGH_BLOCKS = 10
FINEST_CUT = 4


@dataclass(frozen=True, eq=False)
class Sample:
    """A good part's highest responses."""

    area_px: float
    mottle: float
    contrasts: Array
    whole: Array  # (places, levels, detectors), at each place where one is highest
    cut: list[tuple[float, Array]]  # The area and the same for 4 x 4 blocks, while parts are few
    variants: list["Sample"] = field(default_factory=list)  # Turned; and last, noise
    shifted: list["Sample"] = field(default_factory=list)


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
        responses.mottle,
        np.log(responses.contrasts[:CONTRAST_LEVELS]),
        whole,
        blocks,
    )


def with_variants(sample: Sample, middle: Middle, rng: np.random.Generator) -> Sample:
    try:
        variants, shifted = [*middle.turned(), middle.noise(rng)], middle.shifted()
    except UnmeasuredError:  # Too little of it is left.
        return sample
    return replace(
        sample,
        variants=[sample_of(each, cut=True) for each in variants],
        shifted=[sample_of(each, cut=True) for each in shifted],
    )
