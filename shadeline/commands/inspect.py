"""The command that runs a model on image files."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from edge.core.errors import InputError
from shadeline.commands.groups import app
from shadeline.output import JsonFlag, report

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
    as_json: JsonFlag = False,
) -> None:
    """Grade or sort image files."""
    from edge.checks.check import Placement
    from edge.checks.verdict import Finding, decide
    from edge.inspector import load

    inspector = load(model, Placement(runner=runner))
    names = [name for sample in samples for name in _expand(sample)]
    unreadable = []
    for name, result in zip(names, inspector.inspect_files(names), strict=True):
        if isinstance(result, InputError):
            unreadable.append(str(result))
            if len(names) == 1:
                break
            result = decide({}, [Finding("uninspected", "unreadable", str(result))])
        values = {"sample": name, **result.as_json(), "runner": inspector.runner}
        report(as_json, values, f"{result.outcome:11} {name}: {result.reason}")
    inspector.close()
    if unreadable:
        more = f" (and {len(unreadable) - 1} more)" if len(unreadable) > 1 else ""
        raise InputError(unreadable[0] + more)


def _expand(sample: str) -> list[str]:
    from edge.files.images import is_lamp_folder, samples_in

    path = Path(sample)
    if not path.is_dir() or is_lamp_folder(path):
        return [sample]
    return [str(each) for each in samples_in(path)] or [sample]
