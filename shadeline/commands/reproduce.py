"""The command that reproduces the papers."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Literal

import typer

from edge.core.errors import InputError
from shadeline.commands.groups import app
from shadeline.output import JsonFlag, note, report


@app.command()
def reproduce(
    paper: Literal["fabric", "marble", "recipe"],
    data: Annotated[
        Path | None,
        typer.Argument(
            help="fabric: a table of dH, dS, dV, dL, da, db and grade. marble: a folder per class. "
            "recipe: a table of amounts and colours. Default: simulated data."
        ),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Default: PAPER-report.")
    ] = None,
    quick: Annotated[bool, typer.Option("--quick", help="Fewer runs and settings.")] = False,
    inputs: Annotated[
        str | None, typer.Option(help="fabric, recipe: the table's input columns, as a,b,c.")
    ] = None,
    backbones: Annotated[str | None, typer.Option(help="marble: backbones, as a,b,c.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31)] = 0,
    as_json: JsonFlag = False,
) -> None:
    """Write a paper's tables and figures, tuned as it does and honestly, as HTML and CSV."""
    if backbones and paper != "marble":
        raise InputError(f"the {paper} paper has no backbone; leave out --backbones")
    if inputs and (paper == "marble" or data is None):
        raise InputError("--inputs names columns of a fabric or recipe table; give one, or omit it")
    folder = output or Path(f"{paper}-report")
    page = folder / "report.html"
    if folder.is_dir() and any(folder.glob("*.csv")) and not page.exists():
        raise InputError(f"{folder} holds tables that a report could overwrite; choose another -o")
    folder.mkdir(parents=True, exist_ok=True)  # Fail now, not after an hour's work.

    lists = {"inputs": inputs, "backbones": backbones}
    options = {
        key: [part.strip() for part in text.split(",")] for key, text in lists.items() if text
    }
    headline = import_module(f"training.reproduce.{paper}").reproduce(
        data, folder, quick=quick, seed=seed, progress=note, **options
    )
    report(as_json, {"report": str(page), **headline}, f"Wrote {page}, with its tables beside it.")
