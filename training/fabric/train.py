"""Teach a shade, and what the plant's own readings or grades add to the formula."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from edge.calibration.fitting import assume_srgb
from edge.calibration.model import Calibration
from edge.checks.shade.grader import Method
from edge.checks.shade.inspector import measure
from edge.checks.shade.job import MAX_MASKED, FabricJob
from edge.checks.shade.judge import Judge
from edge.checks.shade.model import FabricManifest, FabricModel
from edge.checks.shade.standard import teach
from edge.checks.verdict import Verdict
from edge.colour.difference import FORMULAS
from edge.colour.spectra import Viewing, weights
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.imaging.frames import LAMPS, Frames
from edge.imaging.reduce import Reducer, open_reducer
from training.fabric.grader import GraderFit, Readings, fit_grader


@dataclass(frozen=True)
class GradedSample:
    frames: Frames
    lab: Array | None = None  # The instrument's reading, under the job's viewing
    grade: int | None = None
    group: str | None = None  # A lot: its samples are held out together
    name: str = "a graded sample"


@dataclass(frozen=True)
class FabricFit:
    model: FabricModel
    verdict: Verdict  # Of the standard against itself
    grading: GraderFit | None


def train_fabric(
    standard: Frames,
    calibration: Calibration | None = None,
    job: FabricJob | None = None,
    graded: Iterable[GradedSample] | None = None,
    *,
    standard_reading: Array | None = None,
    method: Method = "rvfl",
    seed: int = 0,
    name: str = "teaching",
) -> FabricFit:
    """Without a calibration, frames count as sRGB. `graded` is read once, a sample at a time."""
    job = job or FabricJob()
    if calibration is None:
        named = [lamp for lamp in LAMPS if isinstance(standard, Mapping) and lamp in standard]
        calibration = assume_srgb(named or LAMPS[:1])
    viewings = [Viewing(illuminant=lamp, observer=job.viewing.observer) for lamp in LAMPS]
    tables = np.stack([weights(viewing) for viewing in (job.viewing, *viewings)])
    reducer = open_reducer("cpu")
    try:
        sample = measure(standard, calibration, reducer)
        taught = teach(sample, calibration, job, tables)
    except InputError as error:
        raise InputError(f"{name}: {error}") from error

    grading = None
    if graded is not None:
        plain = Judge(job, calibration, taught, tables)
        grading = _fit_grading(plain, graded, reducer, standard_reading, method, seed)
    elif method == "paper":
        raise InputError("the paper's network learns from graded samples; give --graded")
    grader = grading.grader if grading else None

    verdict = Judge(job, calibration, taught, tables, grader)(sample)
    assert verdict.lab is not None and verdict.score is not None, verdict.reason
    manifest = FabricManifest(
        job=job, standard=taught, sample_lab=verdict.lab, sample_score=verdict.score
    )
    return FabricFit(FabricModel(manifest, calibration, tables, grader, sample), verdict, grading)


def _fit_grading(
    judge: Judge,
    graded: Iterable[GradedSample],
    reducer: Reducer,
    standard_reading: Array | None,
    method: Method,
    seed: int,
) -> GraderFit:
    channels, labs, grades, groups = [], [], [], []
    for index, sample in enumerate(graded):
        channels.append(_channels(judge, sample, reducer))
        labs.append(np.full(3, np.nan) if sample.lab is None else sample.lab)
        grades.append(sample.grade or 0)
        groups.append(f"lot {sample.group}" if sample.group else f"sample {index}")
    return fit_grader(
        judge.comparison(np.reshape(channels, (-1, len(judge.standard_channels)))),
        FORMULAS[judge.job.formula],
        readings=Readings(np.reshape(labs, (-1, 3)), standard_reading),
        grades=np.array(grades),
        groups=np.array(groups),
        method=method,
        seed=seed,
    )


def _channels(judge: Judge, sample: GradedSample, reducer: Reducer) -> Array:
    try:
        cloth, _ = judge.survey(measure(sample.frames, judge.calibration, reducer), {})
    except InputError as error:
        raise InputError(f"{sample.name}: {error}") from error
    if cloth.means is None or cloth.masked > MAX_MASKED:
        raise InputError(f"{sample.name} is clipped or in glare; take it again or leave it out")
    return np.asarray(cloth.means[0])
