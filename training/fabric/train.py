"""Teach a shade, and what the plant's own readings or grades add to the formula."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.calibration.fitting import assume_srgb
from edge.calibration.model import Calibration
from edge.checks.check import Placement
from edge.checks.outline.taught import TaughtOutline, check_sample, learn_outline
from edge.checks.shade.check import ShadeCheck, part_reader
from edge.checks.shade.cloth import MAX_MASKED
from edge.checks.shade.grader import Method
from edge.checks.shade.judge import Judge
from edge.checks.shade.meter import Meter
from edge.checks.shade.model import FabricManifest, FabricModel
from edge.checks.shade.standard import Standard, merge_standards, odd_standards, teach
from edge.checks.specification import (
    REVIEW_BAND,
    USUAL_SHADE_LIMITS,
    FirstSpecification,
    Specification,
)
from edge.checks.verdict import Verdict, decide
from edge.colour.difference import FORMULAS
from edge.colour.spectra import DAYLIGHT, Viewing, weights
from edge.core.arrays import Array, Arrays
from edge.core.errors import InputError
from edge.imaging.frames import LAMPS, Frames
from edge.inspector import Inspector
from training.fabric.grader import GraderFit, Readings, fit_grader
from training.validation.seen import seen_file


@dataclass(frozen=True)
class GradedSample:
    frames: Frames
    lab: Array | None = None  # The instrument's reading, under the product's viewing
    grade: int | None = None
    group: str | None = None  # A lot: its samples are held out together
    name: str = "a graded sample"


@dataclass(frozen=True)
class FabricFit:
    model: FabricModel
    first: FirstSpecification
    verdict: Verdict  # Of the standard against itself
    grading: GraderFit | None
    odd: list[str]  # Good samples whose edge or glints were not taught, as unlike the others'

    def inspector(self, placement: Placement | None = None) -> Inspector:
        return Inspector(self.model, self.first.specification, placement)

    def save(self, folder: Path, samples: Iterable[Path] = ()) -> None:
        """`samples` are the files that it was taught from."""
        self.model.save(folder, {**self.first.file(), **seen_file(samples)})


def train_fabric(
    standard: Frames,
    calibration: Calibration | None = None,
    typed: Specification | None = None,
    graded: Iterable[GradedSample] | None = None,
    *,
    earlier: Specification | None = None,
    viewing: Viewing = DAYLIGHT,
    standard_reading: Array | None = None,
    method: Method = "rvfl",
    seed: int = 0,
    name: str = "teaching",
    more: Iterable[tuple[str, Frames]] = (),
) -> FabricFit:
    """Without a calibration, frames count as sRGB. `graded` is read once, a sample at a time.

    `more` are further good samples, by name. The limits are those that were `typed`, then the
    `earlier` model's, then the usual ones.
    """
    typed = typed or Specification()
    specification = (earlier or USUAL_SHADE_LIMITS).changed(typed)
    formula, _ = specification.shade_limits()
    if calibration is None:
        named = [lamp for lamp in LAMPS if isinstance(standard, Mapping) and lamp in standard]
        calibration = assume_srgb(named or LAMPS[:1])
    viewings = [Viewing(illuminant=lamp, observer=viewing.observer) for lamp in LAMPS]
    tables = np.stack([weights(each) for each in (viewing, *viewings)])
    meter = Meter(calibration, viewing.illuminant, tables)
    good = itertools.chain([(name, standard)], more)
    taught, outline, sample, odd = _teach(good, calibration, meter, specification)

    judge, grading, grader = Judge(viewing, calibration, taught, tables), None, None
    if graded is not None:
        grading = _fit_grading(judge, specification, graded, standard_reading, method, seed)
        if grader := grading.grader:
            judge = Judge(viewing, calibration, taught, tables, {formula: grader})
    elif method == "paper":
        raise InputError("the paper's network learns from graded samples; give --graded")

    verdict = decide({ShadeCheck.name: judge(sample, specification)})
    assert verdict.lab is not None and verdict.score is not None, verdict.reason
    manifest = FabricManifest(
        viewing=viewing,
        grader_formula=formula,
        standard=taught,
        outline=outline,
        sample_lab=verdict.lab,
        sample_score=verdict.score,
    )
    model = FabricModel(manifest, calibration, tables, grader, sample)
    first = FirstSpecification(specification=specification, typed=typed)
    return FabricFit(model, first, verdict, grading, odd)


def _teach(
    good: Iterable[tuple[str, Frames]],
    calibration: Calibration,
    meter: Meter,
    specification: Specification,
) -> tuple[Standard, TaughtOutline | None, Arrays, list[str]]:
    """Also returns the first sample's grids, and the names of the odd ones."""
    reader, standards, edges, first = part_reader(calibration), {}, [], None
    for name, frames in good:
        try:
            part = reader.read(frames)
            standards[name], first = teach(part, meter, specification), first or part.grids
            if part.on_belt:
                if part.traced is None:
                    raise InputError("its edge cannot be told from the belt; use a lighter belt")
                check_sample(part.traced[0])
                edges.append(part.traced[0])
        except InputError as error:
            raise InputError(f"{name}: {error}") from error
    names, each_own = list(standards), list(standards.values())
    odd = odd_standards(each_own)
    standard = merge_standards(
        [each for at, each in enumerate(each_own) if at not in odd] or each_own
    )
    outline, odd_shapes = learn_outline(edges) if edges else (None, [])
    formula, tolerance = specification.shade_limits()
    labs = meter.labs(np.array([each.channels for each in (standard, *each_own)]))[0]
    off = FORMULAS[formula](labs[0], labs[1:])
    if off.max() > tolerance - REVIEW_BAND:
        raise InputError(
            f"{names[off.argmax()]} is {off.max():.2f} from the good samples' mean, "
            "so it would not pass; leave it out"
        )
    assert first is not None
    return standard, outline, first, [names[at] for at in sorted({*odd, *odd_shapes})]


def _fit_grading(
    judge: Judge,
    specification: Specification,
    graded: Iterable[GradedSample],
    standard_reading: Array | None,
    method: Method,
    seed: int,
) -> GraderFit:
    formula, tolerance = specification.shade_limits()
    reader = part_reader(judge.calibration)
    channels, labs, grades, groups = [], [], [], []
    for index, sample in enumerate(graded):
        try:
            cloth, _ = judge.survey(reader.read(sample.frames).grids, {}, tolerance)
        except InputError as error:
            raise InputError(f"{sample.name}: {error}") from error
        if cloth.means is None or cloth.masked > MAX_MASKED:
            raise InputError(f"{sample.name} is clipped or in glare; take it again or leave it out")
        channels.append(cloth.means[0])
        labs.append(np.full(3, np.nan) if sample.lab is None else sample.lab)
        grades.append(sample.grade or 0)
        groups.append(f"lot {sample.group}" if sample.group else f"sample {index}")
    return fit_grader(
        judge.comparison(np.reshape(channels, (-1, len(judge.standard_channels)))),
        FORMULAS[formula],
        readings=Readings(np.reshape(labs, (-1, 3)), standard_reading),
        grades=np.array(grades),
        groups=np.array(groups),
        method=method,
        seed=seed,
    )
