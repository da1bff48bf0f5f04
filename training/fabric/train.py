"""Teach a shade, and what the plant's own readings or grades add to the formula."""

import itertools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from edge.calibration.fitting import assume_srgb
from edge.calibration.model import Calibration
from edge.checks.check import Placement
from edge.checks.part import PartReader
from edge.checks.shade.check import ShadeCheck, part_reader
from edge.checks.shade.cloth import MAX_MASKED
from edge.checks.shade.grader import Method
from edge.checks.shade.judge import RIM, Judge
from edge.checks.shade.meter import Meter
from edge.checks.shade.model import FabricManifest, FabricModel
from edge.checks.shade.standard import STAINED, Standard
from edge.checks.specification import (
    USUAL_SHADE_LIMITS,
    FirstSpecification,
    Specification,
)
from edge.checks.verdict import Verdict, decide
from edge.colour.difference import difference_of
from edge.colour.spectra import DAYLIGHT, Viewing
from edge.core import store
from edge.core.arrays import Array
from edge.core.errors import InputError, StainedError
from edge.files.images import encode_image
from edge.imaging.frames import LAMPS, Frames
from edge.imaging.grid import Cells
from edge.inspector import Inspector
from training.fabric.digital import Reading, hitch
from training.fabric.good import read_good
from training.fabric.grader import GraderFit, Readings, fit_grader
from training.surface.teaching import SurfaceFit
from training.validation.seen import seen_file

_STAIN_CELLS = 2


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
    stained: list[str]  # Those that were left out altogether
    surface: SurfaceFit | None

    def inspector(self, placement: Placement | None = None) -> Inspector:
        return Inspector(self.model, self.first.specification, placement)

    def save(self, folder: Path, samples: Iterable[Path] = ()) -> None:
        """`samples` are the files that it was taught from."""
        picture = encode_image(
            ShadeCheck(self.model, Placement()).picture(self.model.sample), ".jpg"
        )
        own = {**self.first.file(), **seen_file(samples), store.STANDARD_PICTURE: picture}
        self.model.save(folder, own)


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
    surface: bool = True,
    mm_per_px: float | None = None,
    digital: tuple[Reading, Reading] | None = None,
    bits: int | None = None,
) -> FabricFit:
    """Without a calibration, frames count as sRGB. `graded` is read once, a sample at a time.

    `more` are further good samples, by name. The limits are those that were `typed`, then the
    `earlier` model's, then the usual ones. `digital` is a customer's standard, and the
    reading of the swatch that the frames show. `bits` is the depth of 16-bit frames.
    """
    typed = typed or Specification()
    specification = (earlier or USUAL_SHADE_LIMITS).changed(typed)
    formula, _ = specification.shade_limits()
    if calibration is None:
        named = [lamp for lamp in LAMPS if isinstance(standard, Mapping) and lamp in standard]
        calibration = assume_srgb(named or LAMPS[:1], viewing)
    meter = Meter(calibration, viewing)
    samples, reader = itertools.chain([(name, standard)], more), part_reader(calibration, bits)
    good = read_good(samples, reader, meter, specification, surface, seed)
    bits = bits or good.bits
    reader = part_reader(calibration, bits)
    taught, outline, odd = good.merged(meter, specification)
    surface_fit = SurfaceFit.of([good.teacher], mm_per_px) if good.teacher else None

    if digital:
        taught = _hitched(taught, *digital, calibration, viewing)
    judge, grading, grader = Judge(viewing, calibration, taught), None, None
    if graded is not None:
        grading = _fit_grading(judge, reader, specification, graded, standard_reading, method, seed)
        if grader := grading.grader:
            judge = Judge(viewing, calibration, taught, {formula: grader})
    elif method == "paper":
        raise InputError("the paper's network learns from graded samples; give --graded")

    first_name, first_frames = good.first
    measurement = judge.measure(reader.read(first_frames))
    sample = {key: values for key, values in measurement.items() if key != RIM}
    verdict = decide({ShadeCheck.name: judge(measurement, specification)})
    plain = Specification(formula=formula, tolerance=specification.tolerance)
    stored = decide({ShadeCheck.name: judge(sample, plain)})
    assert stored.lab is not None and stored.score is not None, stored.reason
    manifest = FabricManifest(
        seed=seed,
        bits=bits,
        viewing=viewing,
        grader_formula=formula,
        standard=taught,
        outline=outline,
        sample_lab=stored.lab,
        sample_score=stored.score,
        standard_lab=stored.standard_lab,
    )
    model = FabricModel(
        manifest, calibration, grader, sample, surface_fit.surface if surface_fit else None
    )
    if surface_fit and len(surface_fit.flawed) == len(good.standards):
        _check_unstained(
            Inspector(model, specification, Placement(runner="cpu")), first_name, first_frames
        )
    first = FirstSpecification(specification=specification, typed=typed)
    return FabricFit(model, first, verdict, grading, odd, list(good.stained), surface_fit)


def _hitched(
    taught: Standard, digital: Reading, swatch: Reading, calibration: Calibration, viewing: Viewing
) -> Standard:
    if taught.pattern and taught.pattern.colours:
        raise InputError(
            "a digital standard is one colour, and the swatch has several; use plain cloth"
        )
    seen = taught.references(calibration, viewing)[0].reflectance(viewing.illuminant)
    return taught.model_copy(
        update={"hitch": hitch(digital, swatch, seen, viewing, calibration.is_measured)}
    )


def _check_unstained(inspector: Inspector, name: str, frames: Frames) -> None:
    """On patterned cloth only the surface check can tell. A speck does not move a colour."""
    measurement = inspector.measure(frames)
    verdict, cell_px = (
        decide(inspector.judge(measurement)),
        Cells(*measurement["frame_shape"]).size_px,
    )
    if any(flaw.size_px[1] > _STAIN_CELLS * cell_px and flaw.score > 2 for flaw in verdict.flaws):
        raise StainedError(f"{name}: {STAINED}", inspector.marked_picture(measurement, verdict))


def _fit_grading(
    judge: Judge,
    reader: PartReader,
    specification: Specification,
    graded: Iterable[GradedSample],
    standard_reading: Array | None,
    method: Method,
    seed: int,
) -> GraderFit:
    formula, tolerance = specification.shade_limits()
    channels, labs, grades, groups = [], [], [], []
    for index, sample in enumerate(graded):
        try:
            cloth, _ = judge.survey(reader.read(sample.frames).grids, {}, tolerance)
        except InputError as error:
            raise InputError(f"{sample.name}: {error}") from error
        if cloth.means is None or cloth.masked > MAX_MASKED:
            raise InputError(f"{sample.name} is clipped or in glare; take it again or leave it out")
        channels.append(judge.means(cloth)[0])
        labs.append(np.full(3, np.nan) if sample.lab is None else sample.lab)
        grades.append(sample.grade or 0)
        groups.append(f"lot {sample.group}" if sample.group else f"sample {index}")
    return fit_grader(
        judge.comparison(np.reshape(channels, (-1, len(judge.standard_channels)))),
        difference_of(formula),
        readings=Readings(np.reshape(labs, (-1, 3)), standard_reading),
        grades=np.array(grades),
        groups=np.array(groups),
        method=method,
        seed=seed,
    )
