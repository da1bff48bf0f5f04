"""The command that teaches a product with no shade or class."""

from pathlib import Path
from typing import Annotated

import typer

from shadeline.commands.groups import train
from shadeline.output import Bits, JsonFlag, report
from shadeline.surfaces import Accepted, Flawed, MmPerPx, finish_surface, read_ruled
from shadeline.terms import EdgeMm, FlawLimit, MaxPoints, Shape, SmallestFlawMm, typed_terms


@train.command("surface")
def train_surface(
    good: Annotated[Path, typer.Argument(help="A folder of good images, grey or colour; or one.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The model folder to write.")],
    flawed: Flawed = None,
    accepted: Accepted = None,
    calibration: Annotated[
        Path | None,
        typer.Option(help="For raw frames that show the belt. Default: the one capture left."),
    ] = None,
    bits: Bits = None,
    mm_per_px: MmPerPx = None,
    flaw_limit: FlawLimit = None,
    smallest_flaw_mm: SmallestFlawMm = None,
    max_points: MaxPoints = None,
    shape: Shape = None,
    edge_mm: EdgeMm = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Learn what a good surface is, to find holes, spots, streaks and cracks."""
    from edge.calibration.model import Calibration, captured_calibration
    from edge.checks.specification import FirstSpecification, Specification, earlier_specification
    from training.collection.samples import good_samples
    from training.surface import train as surface
    from training.validation.seen import seen_file

    typed = typed_terms(
        flaw_limit=flaw_limit, smallest_flaw_mm=smallest_flaw_mm, max_points=max_points,
        shape=shape, edge_mm=edge_mm,
    )  # fmt: skip
    earlier = earlier_specification(output, "surface") or Specification(flaw_limit=1)
    first = FirstSpecification(specification=earlier.changed(typed), typed=typed)
    paths, ruled = good_samples(good), read_ruled(flawed, accepted)
    taught = Calibration.open(calibration) if calibration else captured_calibration(good)
    model, fit = surface.train_surface(paths, taught, mm_per_px, seed, bits)
    first.specification.check_surface(fit.mm_per_px)
    model, values, lines = finish_surface(model, fit, ruled, seed)
    model.save(output, {**first.file(), **seen_file([*paths, *ruled.flawed, *ruled.accepted])})
    lines = [
        f"Taught from {len(paths)} good part{'s' * (len(paths) > 1)}.",
        *lines,
        f"Wrote {output}",
    ]
    report(as_json, {"model": str(output), "images": len(paths), **values}, "\n".join(lines))
