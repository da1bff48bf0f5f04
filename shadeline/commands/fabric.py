"""The command that teaches a shade."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from shadeline.commands.groups import train
from shadeline.output import JsonFlag, note, report

if TYPE_CHECKING:
    from training.fabric.train import FabricFit


@train.command("fabric")
def train_fabric(
    standard: Annotated[Path, typer.Argument(help="An image, or a folder with one per lamp.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model folder to write.")],
    calibration: Annotated[
        Path | None, typer.Option(help="From calibrate. Without it, images count as sRGB.")
    ] = None,
    graded: Annotated[
        Path | None, typer.Option(help="A table: sample, and L,a,b or grade; optionally lot.")
    ] = None,
    formula: Annotated[
        Literal["de00", "cmc", "de76"], typer.Option(case_sensitive=False, help="cmc is 2:1.")
    ] = "de00",
    tolerance: Annotated[float, typer.Option(help="For the worst zone.")] = 1.0,
    illuminant: Annotated[str, typer.Option(help="What the tolerance is under.")] = "D65",
    observer: Annotated[int, typer.Option(help="2 or 10 degrees.")] = 10,
    method: Annotated[
        Literal["rvfl", "paper"], typer.Option(help="paper: the plain five-class RVFL.")
    ] = "rvfl",
    seed: Annotated[int, typer.Option(min=0)] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Teach a standard shade."""
    from edge.calibration.model import Calibration
    from edge.checks.shade.job import FabricJob
    from edge.core import store
    from edge.core.settings import checked
    from edge.files.images import read_sample
    from training.fabric import train as fabric
    from training.fabric.graded_table import read_graded
    from training.validation.seen import seen_file

    viewing = {"illuminant": illuminant.upper(), "observer": observer}
    job = checked(FabricJob, formula=formula, tolerance=tolerance, viewing=viewing)
    store.check_replaceable(output, "fabric")
    rows = read_graded(graded, job.viewing) if graded else []
    own = [row.lab for row in rows if row.path.resolve() == standard.resolve()]
    samples = (
        fabric.GradedSample(read_sample(row.path), row.lab, row.grade, row.group, str(row.path))
        for row in rows
    )
    fit = fabric.train_fabric(
        read_sample(standard),
        Calibration.open(calibration) if calibration else None,
        job,
        samples if graded else None,
        standard_reading=own[0] if own else None,
        method=method,
        seed=seed,
        name=str(standard),
    )
    fit.model.save(output, seen_file([standard, *(row.path for row in rows)]))
    _report(fit, output, as_json)


def _report(fit: "FabricFit", output: Path, as_json: bool) -> None:
    verdict, grading = fit.verdict, fit.grading
    decided_by = fit.model.grader.method if fit.model.grader else fit.model.manifest.job.formula
    values = {"model": str(output), "lab": verdict.lab, "decided_by": decided_by}
    lines = ["Taught L* {:.2f}, a* {:.2f}, b* {:.2f}.".format(*fit.model.manifest.sample_lab)]
    errors = {}
    if grading:
        errors = {"formula_error": grading.formula_error, "rvfl_error": grading.grader_error}
        lines.append(
            f"On held-out samples ({grading.unit}): formula {grading.formula_error:.3f}, RVFL "
            f"{grading.grader_error:.3f}. The {'RVFL' if grading.grader else 'formula'} decides."
        )
        lines += [grading.doubt] if grading.doubt else []
    report(as_json, {**values, **errors}, "\n".join([*lines, f"Wrote {output}"]))
    if verdict.outcome != "pass":
        note(f"Warning: not even the standard will pass: {verdict.reason}")
