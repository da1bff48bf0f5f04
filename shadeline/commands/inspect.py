"""Commands that run a model on image files."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from edge.core.errors import InputError
from shadeline.commands.groups import app
from shadeline.output import Bits, JsonFlag, Pictures, note, report

ModelArgument = Annotated[Path, typer.Argument(help="A model folder or a bundle.")]
RunnerOption = Annotated[
    Literal["auto", "tensorrt", "cuda", "cpu"], typer.Option(help="auto: the fastest present.")
]


@app.command()
def inspect(
    model: ModelArgument,
    samples: Annotated[
        list[str],
        typer.Argument(help="Images, folders with an image per lamp, or folders of images."),
    ],
    runner: RunnerOption = "auto",
    bits: Bits = None,
    pictures: Pictures = None,
    as_json: JsonFlag = False,
) -> None:
    """Grade or sort image files, and find their flaws."""
    from edge.checks.check import Placement
    from edge.checks.verdict import Finding, decide
    from edge.files.images import samples_at
    from edge.files.pictures import PictureFolder
    from edge.inspector import load

    inspector = load(model, Placement(runner=runner, bits=bits))
    names: list[str] = []
    for sample in samples:
        found = samples_at(Path(sample))
        names += [sample] if found == [Path(sample)] else map(str, found)
    unreadable, folder = [], PictureFolder(pictures, names) if pictures else None
    for name, result in zip(names, inspector.inspect_files(names), strict=True):
        if isinstance(result, InputError):
            unreadable.append(str(result))
            if len(names) == 1:
                break
            result = decide({}, [Finding("uninspected", "unreadable", str(result))]), {}
        verdict, measurement = result
        values = {"sample": name, **verdict.as_json(), "runner": inspector.runner}
        if folder and measurement:
            values["picture"] = folder.write(name, inspector.marked_picture(measurement, verdict))
        report(as_json, values, f"{verdict.outcome:11} {name}: {verdict.reason}")
    inspector.close()
    if unreadable:
        more = f" (and {len(unreadable) - 1} more)" if len(unreadable) > 1 else ""
        raise InputError(unreadable[0] + more)


@app.command()
def evaluate(
    model: ModelArgument,
    samples: Annotated[
        Path, typer.Argument(help="A folder per class or kind of flaw, or a graded table.")
    ],
    against: Annotated[Path | None, typer.Option(help="An older model to show beside it.")] = None,
    runner: RunnerOption = "auto",
    bits: Bits = None,
    as_json: JsonFlag = False,
) -> None:
    """Score a model, or a new and an old one, on held-out samples."""
    from training.validation import scores

    models = [model, *([against] if against else [])]
    held_out = scores.read_held_out(models, samples)
    if held_out.left_out:
        note(f"Left out {held_out.left_out} samples that were used in training.")
    results = [scores.evaluate(each, held_out, runner, bits) for each in models]
    for name in results[0].classes:
        for path, result in zip(models, results, strict=True):
            score = result.classes[name]
            outcomes = ", ".join(
                f"{count} {word}" for word, count in sorted(score.outcomes.items())
            )
            report(
                as_json,
                {"model": str(path), "class": name, **vars(score)},
                f"{name:16} {path.name:20} {score.right:4} of {score.samples:<4} ({outcomes})",
            )

    count, accuracy = len(held_out.labels), results[0].accuracy
    values: dict[str, object] = {"samples": count, "accuracy": accuracy}
    text = f"{model.name}: {accuracy:.1%} right on {count} samples."
    if (surface := results[0].surface) is not None:
        values |= vars(surface)
        text += f" {surface}"
    if against:
        gained, lost, chance = scores.compare(results[0].right, results[1].right)
        values |= {"accuracy_against": results[1].accuracy, "p_value": chance}
        text += (
            f" {against.name}: {values['accuracy_against']:.1%}. {gained} gained and {lost} lost, "
            f"which {'could be' if chance > 0.05 else 'is more than'} chance (p = {chance:.2g})."
        )
    report(as_json, values, text)
