"""Teach the surface check from good parts, one at a time."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.checks.part import Part
from edge.checks.surface.detectors import detect
from edge.checks.surface.limits import Limits
from edge.checks.surface.model import Surface, sample_peaks
from edge.checks.surface.window import window_of
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.imaging.frames import PixelFormat
from edge.imaging.imager import Kernels
from training.surface.limits import fit_limits, score_of
from training.surface.samples import ENOUGH_BLOCKS, Sample, sample_of, with_variants
from training.surface.sensitivity import KINDS, Canvas, Smallest, smallest_found
from training.surface.variants import Middle

MOST_SAMPLES = 300  # Later ones are only searched for flaws.

_VARIED = 4
_SAMPLE_PX = 320


class Teacher:
    """The learner of one kind of good surface. Its memory is bounded."""

    def __init__(self, kernels: Kernels, seed: int = 0) -> None:
        self.samples: list[Sample] = []
        self.flawed: list[str] = []  # Known once `limits` has been called
        self.mm_per_px: float | None = None  # The calibration's
        self._kernels, self._rng = kernels, np.random.default_rng(seed)
        self._names: list[str] = []
        self._canvases: list[Canvas] = []
        self._limits: Limits | None = None
        self._picture: tuple[Array, PixelFormat] | None = None
        self._grey: bool | None = None

    def add(self, name: str, part: Part) -> None:
        if self._grey not in (None, part.grey):
            raise InputError("some good parts are grey and some in colour; give one kind")
        self._grey, self.mm_per_px, window = part.grey, part.scene.mm_per_px, window_of(part)
        count = len(self.samples)
        sample = sample_of(detect(window.planes, self._kernels), cut=count < ENOUGH_BLOCKS)
        if count == MOST_SAMPLES:
            self.flawed += [name] * (score_of(sample, self.limits()) > 1)
            return
        if count < _VARIED:
            middle = Middle.of(part, window)
            sample = with_variants(sample, middle, self._rng)
            self._canvases.append(Canvas(middle.planes(), sample.area_px, window.hole_contrast))
        if self._picture is None:
            size = np.array(window.planes.brightness.shape[::-1])
            left, top = window.corner_px + np.maximum(size - _SAMPLE_PX, 0) // 4 * 2
            width, height = np.minimum(size, _SAMPLE_PX)
            pixels = part.unclipped[top : top + height, left : left + width]
            self._picture = pixels.copy(), part.pixel_format
        self.samples.append(sample)
        self._names.append(name)

    def limits(self) -> Limits:
        if self._limits is None:
            self._limits, flawed = fit_limits(self.samples)
            self.flawed += [self._names[index] for index in flawed]
        return self._limits

    def smallest(self) -> Smallest:
        """On up to half of the parts, against limits that were learnt without them."""
        self.limits()
        clean = [at for at, name in enumerate(self._names[:_VARIED]) if name not in self.flawed]
        tried = clean[1 : 1 + len(self.samples) // 2]
        rest = [each for at, each in enumerate(self.samples) if at not in tried]
        if not tried or any(not each.cut for each in rest if len(rest) < ENOUGH_BLOCKS):
            rest = self.samples
        canvases = [self._canvases[at] for at in tried or clean or [0]]
        held_out = len(rest) < len(self.samples)
        return smallest_found(canvases, fit_limits(rest)[0], self._kernels, self._rng, held_out)

    def surface(self, limits: list[Limits], mm_per_px: float | None) -> Surface:
        assert self._picture is not None
        peaks = sample_peaks(*self._picture, self._kernels)
        return Surface(limits, *self._picture, peaks, mm_per_px=mm_per_px or np.nan)


@dataclass(frozen=True)
class SurfaceFit:
    """A taught surface, with its teachers: one, or one for each class of stone."""

    surface: Surface
    teachers: Sequence[Teacher]

    @classmethod
    def of(cls, teachers: Sequence[Teacher], mm_per_px: float | None = None) -> "SurfaceFit":
        return cls(teachers[0].surface([each.limits() for each in teachers], mm_per_px), teachers)

    def smallest(self) -> Smallest:
        """Of stone, in the class where each kind is hardest to see."""
        each_own = [teacher.smallest() for teacher in self.teachers]
        sizes = {kind: [each.sizes_px[kind] for each in each_own] for kind in KINDS}
        worst = {kind: max(own, key=lambda px: px or np.inf) for kind, own in sizes.items()}
        return Smallest(worst, all(each.held_out for each in each_own))

    @property
    def flawed(self) -> list[str]:
        return [name for teacher in self.teachers for name in teacher.flawed]

    @property
    def mm_per_px(self) -> float:
        return self.teachers[0].mm_per_px or self.surface.mm_per_px
