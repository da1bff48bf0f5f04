"""Commands that train the stone sorter."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from edge.core.errors import InputError
from shadeline.commands.groups import train
from shadeline.output import Bits, JsonFlag, note, report
from shadeline.surfaces import Accepted, Flawed, MmPerPx, NoSurface, finish_surface, read_ruled
from shadeline.terms import (
    CloseCall,
    FlawLimit,
    Gated,
    Passed,
    Rejected,
    SmallestFlawMm,
    Tone,
    typed_terms,
)

if TYPE_CHECKING:
    from edge.calibration.model import Calibration
    from training.stone.train import StoneFit, StoneOptions


def _option(text: str, *names: str, **options: Any) -> Any:
    return typer.Option(*names, help=text, show_default=False, **options)


@train.command("stone")
def train_stone(
    folder: Annotated[
        Path, typer.Argument(help="A folder per class, or images with a table of classes.")
    ],
    output: Annotated[Path, _option("The model folder to write.", "--output", "-o")],
    passed: Passed = None,
    reject: Rejected = None,
    gate: Gated = None,
    tone: Tone = None,
    calibration: Annotated[
        Path | None, _option("For raw frames that show the belt. Default: the one capture left.")
    ] = None,
    bits: Bits = None,
    backbone: Annotated[
        str | None,
        _option("alexnet, vgg19, squeezenet, resnet50, dinov2-small or any timm CNN."),
    ] = None,
    weights: Annotated[Path | None, _option("The backbone's weights. Default: the hub's.")] = None,
    taps: Annotated[str | None, _option("middle (default), logits, or module names: a,b.")] = None,
    statistics: Annotated[str, _option("Any of mean (default),deviation,maximum.")] = "mean",
    one_view: Annotated[
        bool, _option("Never look at the mirror image: quicker on close calls.", "--one-view")
    ] = False,
    size: Annotated[
        str | None, _option("The backbone's input. Default: the tiles' shape.", metavar="448x256")
    ] = None,
    close_call: CloseCall = None,
    no_surface: NoSurface = False,
    flawed: Flawed = None,
    accepted: Accepted = None,
    mm_per_px: MmPerPx = None,
    flaw_limit: FlawLimit = None,
    smallest_flaw_mm: SmallestFlawMm = None,
    method: Annotated[
        Literal["tuned", "paper"], _option("paper: logits, 20-bit genome, 70/30.")
    ] = "tuned",
    seed: Annotated[int, _option("For the folds and the search.", min=0, max=2**31 - 1)] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Learn stone types or grades from images. At first, a class passes unless you name it."""
    from edge.calibration.model import Calibration
    from edge.checks.sorting.model import PAPER_BACKBONE, Backbone
    from edge.checks.specification import earlier_specification
    from edge.core.settings import checked
    from training.stone.train import StoneOptions

    earlier = earlier_specification(output, "stone")
    typed = typed_terms(
        passed, reject, gate, tone=tone, close_call=close_call, flaw_limit=flaw_limit,
        smallest_flaw_mm=smallest_flaw_mm,
    )  # fmt: skip
    ruled = read_ruled(flawed, accepted, not no_surface)
    usual = PAPER_BACKBONE if method == "paper" else Backbone()
    network = checked(
        Backbone,
        name=backbone or usual.name,
        taps=_words(taps) if taps else usual.taps,
        statistics=_words(statistics),
        two_views=usual.two_views and not one_view,
    )
    options = StoneOptions(
        network, weights, method, typed, earlier, _size_px(size), seed, not no_surface, mm_per_px,
        bits,
    )  # fmt: skip
    taught = Calibration.open(calibration) if calibration else None
    fit = train_with_progress(folder, options, taught)
    typed.check_surface(fit.surface.mm_per_px if fit.surface else None)
    model, of_surface, lines = finish_surface(fit.model, fit.surface, ruled, seed)
    fit = replace(fit, model=model)
    fit.save(output)
    values = _results(fit, output)
    report(as_json, {**values, **of_surface}, _in_words(values, lines))


def train_with_progress(
    folder: Path, options: "StoneOptions", taught: "Calibration | None"
) -> "StoneFit":
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    from export.backbone import export_graphs
    from training.stone import train as training

    columns, console = (*Progress.get_default_columns(), MofNCompleteColumn()), Console(stderr=True)
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Preparing the backbone", total=None)

        def advance(done: int, total: int) -> None:
            stage = "Reading tiles" if done < total else "Tuning"
            bar.update(task, description=stage, completed=done, total=total)

        fit = training.train_stone(folder, options, export_graphs, taught, advance)
    for skipped in fit.described.skipped:
        note(f"Left out {skipped.path}: {skipped.reason}")
    return fit


def _words(text: str) -> Any:
    return tuple(word.strip() for word in text.split(","))


def _size_px(text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    sides = [int(side) if side.isdecimal() else 0 for side in text.lower().split("x")]
    if len(sides) > 2 or not all(64 <= side <= 1024 for side in sides):
        raise InputError(f"--size {text} is no size; give sides of 64 to 1024, such as 448x256")
    return max(sides), min(sides)


def _results(fit: "StoneFit", output: Path) -> dict[str, Any]:
    from training.stone.train import CONFUSION

    assessment, manifest = fit.assessment, fit.model.manifest
    per_class, specification = assessment.per_class(), fit.first.specification
    routes = specification.routes or {}
    return {
        "model": str(output),
        "cv_accuracy": assessment.accuracy,
        "cv_interval": assessment.interval,
        "cv_method": assessment.method,
        "close_calls": float(assessment.close_calls(specification.close_call or 0).mean()),
        "images": len(fit.described.tiles),
        "groups": len(set(fit.described.groups)),
        "skipped": [str(each.path) for each in fit.described.skipped],
        "classes": {n: {**per_class[n], "action": routes.get(n, "held")} for n in manifest.classes},
        "confusion": assessment.confusion.tolist(),
        "confusion_picture": str(output / CONFUSION),
        "suspects": assessment.suspects(),
        "backbone": manifest.backbone.name,
        "size_px": manifest.size_px,
    }


def _in_words(values: dict[str, Any], of_surface: list[str]) -> str:
    width = max(map(len, ["Class", *values["classes"]]))
    lines = [
        "Accuracy {cv_accuracy:.1%}, 95% interval {cv_interval[0]:.1%} to {cv_interval[1]:.1%} "
        "({cv_method}).\n{images} images of {groups} tiles; {close_calls:.0%} would go to review "
        "as close calls.\n".format_map(values),
        f"{'Class':{width}}  Images  Precision  Recall    F1  Action",
    ]
    for name, row in values["classes"].items():
        action = row["action"] if isinstance(row["action"], str) else f"gate {row['action']}"
        figures = "{images:6}  {precision:9.2f}  {recall:6.2f}  {f1:4.2f}".format_map(row)
        lines.append(f"{name:{width}}  {figures}  {action}")
    if any(row["action"] == "held" for row in values["classes"].values()):
        lines.append("\nA new class is held for review until --pass, --gate or --reject names it.")
    if values["suspects"]:
        lines.append("\nMost likely mislabelled:")
        lines += ["  {path} looks like {looks_like}".format_map(row) for row in values["suspects"]]
    lines += ["", *of_surface] if of_surface else []
    lines.append("\nWrote {model}; the confusion matrix is {confusion_picture}".format_map(values))
    return "\n".join(lines)
