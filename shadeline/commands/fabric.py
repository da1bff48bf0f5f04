"""The command that teaches a shade."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from edge.core.errors import InputError, StainedError
from shadeline.commands.groups import train
from shadeline.output import Bits, JsonFlag, note, report
from shadeline.surfaces import Accepted, Flawed, MmPerPx, NoSurface, finish_surface, read_ruled
from shadeline.terms import (
    EdgeMm,
    FlawLimit,
    Formula,
    Illuminants,
    Limit,
    MaxPoints,
    Shape,
    SmallestFlawMm,
    Tolerance,
    typed_terms,
)

if TYPE_CHECKING:
    from edge.colour.spectra import Viewing
    from training.fabric.digital import Reading
    from training.fabric.train import FabricFit


@train.command("fabric")
def train_fabric(
    standards: Annotated[
        list[Path],
        typer.Argument(
            metavar="STANDARD...",
            help="Good samples: images, folders with an image per lamp, or folders of either. "
            "Or a customer's QTX or CxF file, and a swatch's sample.",
        ),
    ],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model folder to write.")],
    calibration: Annotated[
        Path | None, typer.Option(help="Default: the one that capture left, or else sRGB.")
    ] = None,
    bits: Bits = None,
    graded: Annotated[
        Path | None, typer.Option(help="A table: sample, and L,a,b or grade; optionally lot.")
    ] = None,
    formula: Formula = None,
    tolerance: Tolerance = None,
    limit: Limit = None,
    illuminants: Illuminants = None,
    reading: Annotated[
        str | None, typer.Option(help="For a digital standard: the swatch's own file, or L,a,b.")
    ] = None,
    standard_name: Annotated[str | None, typer.Option(help="If its file has several.")] = None,
    reading_name: Annotated[str | None, typer.Option(help="If its file has several.")] = None,
    shape: Shape = None,
    edge_mm: EdgeMm = None,
    no_surface: NoSurface = False,
    flawed: Flawed = None,
    accepted: Accepted = None,
    mm_per_px: MmPerPx = None,
    flaw_limit: FlawLimit = None,
    smallest_flaw_mm: SmallestFlawMm = None,
    max_points: MaxPoints = None,
    illuminant: Annotated[str, typer.Option(help="What the tolerance is under.")] = "D65",
    observer: Annotated[int, typer.Option(help="2 or 10 degrees.")] = 10,
    method: Annotated[
        Literal["rvfl", "paper"], typer.Option(help="paper: the paper's network of five grades.")
    ] = "rvfl",
    seed: Annotated[int, typer.Option(min=0)] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Teach a standard shade. Training into the same folder again keeps its limits."""
    from edge.calibration.model import Calibration, captured_calibration
    from edge.checks.specification import earlier_specification
    from edge.colour.spectra import Viewing
    from edge.core.settings import checked
    from edge.files.images import read_sample, write_image
    from training.collection.samples import good_samples
    from training.fabric import train as fabric
    from training.fabric.graded_table import read_graded
    from training.surface.train import named_samples

    viewing = checked(Viewing, illuminant=illuminant.upper(), observer=observer)
    typed = typed_terms(
        limit=limit, illuminants=illuminants,
        formula=formula, tolerance=tolerance, shape=shape, edge_mm=edge_mm, flaw_limit=flaw_limit,
        smallest_flaw_mm=smallest_flaw_mm, max_points=max_points,
    )  # fmt: skip
    ruled = read_ruled(flawed, accepted, not no_surface)
    standards, digital = _digital(standards, reading, standard_name, reading_name, viewing)
    for each in digital or ():
        note(each.note)
    if digital and graded:
        raise InputError("a digital standard is graded by the formula; leave out --graded")
    standard, *more = (each for path in standards for each in good_samples(path, nested=False))
    earlier = earlier_specification(output, "fabric")
    rows = read_graded(graded, viewing, note) if graded else []
    own = [row.lab for row in rows if row.path.resolve() == standard.resolve()]
    samples = (
        fabric.GradedSample(read_sample(row.path), row.lab, row.grade, row.group, str(row.path))
        for row in rows
    )
    try:
        fit = fabric.train_fabric(
            read_sample(standard),
            Calibration.open(calibration) if calibration else captured_calibration(standard.parent),
            typed,
            samples if graded else None,
            earlier=earlier,
            viewing=viewing,
            standard_reading=own[0] if own else None,
            method=method,
            seed=seed,
            name=str(standard),
            more=named_samples(more),
            bits=bits,
            surface=not no_surface,
            mm_per_px=mm_per_px,
            digital=digital,
        )
    except StainedError as error:
        picture = output.with_name(f"{output.name}-refused.png")
        write_image(picture, error.picture)
        raise InputError(f"{error} ({picture} shows it)") from error
    typed.check_surface(fit.surface.mm_per_px if fit.surface else None)
    model, of_surface, surface_lines = finish_surface(fit.model, fit.surface, ruled, seed)
    fit = replace(fit, model=model)
    fit.save(output, [standard, *more, *(row.path for row in rows), *ruled.flawed, *ruled.accepted])
    _report(fit, output, of_surface, surface_lines, as_json)


def _digital(
    given: list[Path],
    reading: str | None,
    standard_name: str | None,
    reading_name: str | None,
    viewing: "Viewing",
) -> "tuple[list[Path], tuple[Reading, Reading] | None]":
    """The samples; and the digital standard with the swatch's reading, if there is one."""
    from training.fabric.digital import is_digital, read_reading

    files = [path for path in given if is_digital(path)]
    samples = [path for path in given if path not in files]
    if not files:
        if reading or standard_name or reading_name:
            raise InputError("--reading is for a digital standard; give its QTX or CxF file too")
        return samples, None
    if len(files) > 1 or not files[0].is_file():
        raise InputError(
            f"{files[-1]} is missing, or a second digital standard; give one that exists"
        )
    if not (samples and reading):
        raise InputError(
            f"{files[0]} is a digital standard. A camera cannot measure absolute colour to a "
            "tolerance, so it needs a swatch near that shade, and the swatch's reading from your "
            f"spectrophotometer: shadeline train fabric {files[0].name} SWATCH --reading FILE"
        )
    return samples, (
        read_reading(str(files[0]), standard_name, "--standard-name", viewing, batch=False),
        read_reading(reading, reading_name, "--reading-name", viewing, batch=True),
    )


def _report(
    fit: "FabricFit",
    output: Path,
    of_surface: dict[str, Any],
    surface_lines: list[str],
    as_json: bool,
) -> None:
    verdict, grading = fit.verdict, fit.grading
    decided_by = fit.model.grader.method if fit.model.grader else fit.first.specification.formula
    hitch = fit.model.manifest.standard.hitch
    lab = verdict.lab if hitch else verdict.standard_lab
    values: dict[str, Any] = {"model": str(output), "lab": lab, "decided_by": decided_by}
    lines = ["Taught L* {:.2f}, a* {:.2f}, b* {:.2f}.".format(*lab or ())]
    if hitch:
        values |= {"standard": hitch.name, "standard_lab": verdict.standard_lab}
        values["swatch_de00"] = verdict.de00
        lines.append(
            f"Differences are from {hitch.name}; the swatch is {verdict.de00:.2f} dE00 off."
        )
    if band := verdict.checks["shade"].figures.get("band"):
        values["band"] = band
        lines.append(f"A part within about {band:.2f} of the tolerance is held for review.")
    lines.append(f"Its first specification is {fit.first.specification}.")
    if pattern := fit.model.manifest.standard.pattern:
        graded = sum(colour.share > 0 for colour in pattern.colours)
        values["pattern"] = {"colours": graded, "allowances": pattern.allowances}
        lines.append(
            f"It is not plain. Colours that are graded one by one: {graded}. For its pattern, the "
            "tolerance is widened by {:.2f} for the whole piece, and by {:.2f} for a side or an "
            "end.".format(*pattern.allowances)
        )
    if outline := fit.model.manifest.outline:
        values["outline"] = outline.model_dump(include={"shape", "sizes_mm", "edge_mm"})
        lines.append(f"Its outline is {outline}.")
    errors = {}
    if grading:
        errors = {"formula_error": grading.formula_error, "rvfl_error": grading.grader_error}
        lines.append(
            f"On held-out samples ({grading.unit}): formula {grading.formula_error:.3f}, with "
            f"the learnt correction {grading.grader_error:.3f}. "
            f"The {'correction is used' if grading.grader else 'formula decides'}."
        )
        lines += [grading.doubt] if grading.doubt else []
    values |= {**errors, **of_surface, "left_out": fit.stained}
    report(as_json, values, "\n".join([*lines, *surface_lines, f"Wrote {output}"]))
    for name in fit.stained:
        note(f"Warning: {name} is stained or uneven; it was left out.")
    for name in fit.odd:
        note(f"Warning: {name} has an edge or clipped spot unlike the others'; it was not taught.")
    if verdict.outcome != "pass" and not hitch:
        note(f"Warning: not even the standard will pass: {verdict.reason}")
