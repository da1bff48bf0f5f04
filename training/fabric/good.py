"""What a shade's good samples show, one by one and together."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from edge.checks.outline.taught import TaughtOutline, check_sample, learn_outline
from edge.checks.part import PartReader
from edge.checks.shade.meter import Meter
from edge.checks.shade.standard import Standard, merge_standards, odd_standards, teach
from edge.checks.silhouette import Silhouette
from edge.checks.specification import REVIEW_BAND, Specification
from edge.colour.difference import difference_of
from edge.core.errors import InputError, StainedError
from edge.imaging.frames import Frames
from training.surface.teaching import Teacher


@dataclass(frozen=True)
class GoodSamples:
    first: tuple[str, Frames]
    standards: dict[str, Standard]
    edges: list[Silhouette]
    stained: list[str]
    teacher: Teacher | None
    bits: int | None  # Of those that do not state theirs

    def merged(
        self, meter: Meter, specification: Specification
    ) -> tuple[Standard, TaughtOutline | None, list[str]]:
        """Also returns the names of the odd ones."""
        names, each_own = list(self.standards), list(self.standards.values())
        odd = odd_standards(each_own)
        standard = merge_standards(
            [each for at, each in enumerate(each_own) if at not in odd] or each_own
        )
        outline, odd_shapes = learn_outline(self.edges) if self.edges else (None, [])
        off = [_distance(standard, each, meter, specification) for each in each_own]
        if max(off) > specification.shade_limits()[1] - REVIEW_BAND:
            raise InputError(
                f"{names[np.argmax(off)]} is {max(off):.2f} from the good samples' mean, "
                "so it would not pass; leave it out"
            )
        return standard, outline, [names[at] for at in sorted({*odd, *odd_shapes})]


def read_good(
    samples: Iterable[tuple[str, Frames]],
    reader: PartReader,
    meter: Meter,
    specification: Specification,
    surface: bool,
    seed: int,
) -> GoodSamples:
    """Stained ones are left out, as long as most are clean."""
    first, bits = None, None
    teacher = Teacher(reader.imager.kernels, seed) if surface else None
    standards, edges, stained, refusal = {}, [], [], None
    for name, frames in samples:
        try:
            part = reader.read(frames)
            bits = bits or part.unstated_bits
            standards[name], first = teach(part, meter, specification), first or (name, frames)
            if part.on_belt:
                if part.traced is None:
                    raise InputError("its edge cannot be told from the belt; use a lighter belt")
                check_sample(part.traced[0])
                edges.append(part.traced[0])
            if teacher:
                teacher.add(name, part)
        except StainedError as error:
            stained.append(name)
            refusal = refusal or StainedError(f"{name}: {error}", error.picture)
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    if refusal and len(stained) >= len(standards):
        raise refusal
    assert first is not None
    return GoodSamples(first, standards, edges, stained, teacher, bits)


def _distance(merged: Standard, own: Standard, meter: Meter, specification: Specification) -> float:
    """Of its mean beyond the pattern's allowance, or of its worst colour."""
    difference, pattern = difference_of(specification.shade_limits()[0]), merged.pattern
    means = meter.labs(np.array([merged.channels, own.channels]))
    distances = [difference(*means) - (pattern.allowances[0] if pattern else 0)]
    if pattern and own.pattern and len(pattern.colours) == len(own.pattern.colours) > 0:
        taught, seen = (meter.labs(each.channels) for each in (pattern, own.pattern))
        graded = [colour.share > 0 for colour in pattern.colours]
        distances += difference(taught[graded, None], seen).min(axis=1).tolist()
    return float(max(distances))
