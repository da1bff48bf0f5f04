"""The command that reproduces the papers."""

from enum import Enum
from importlib import import_module
from pathlib import Path
from typing import Annotated

import typer

from shadeline.commands.groups import app
from shadeline.output import JsonFlag, note, report


class Paper(str, Enum):
    fabric = "fabric"
    marble = "marble"
    recipe = "recipe"


@app.command()
def reproduce(
    paper: Paper,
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
    from edge.core.errors import InputError

    if backbones and paper is not Paper.marble:
        raise InputError(f"the {paper.value} paper has no backbone; leave out --backbones")
    if inputs and (paper is Paper.marble or data is None):
        raise InputError("--inputs names columns of a fabric or recipe table; give one, or omit it")
    folder = output or Path(f"{paper.value}-report")
    page = folder / "report.html"
    if folder.is_dir() and any(folder.glob("*.csv")) and not page.exists():
        raise InputError(f"{folder} holds tables that a report could overwrite; choose another -o")
    folder.mkdir(parents=True, exist_ok=True)  # Fail now, not after an hour's work.

    lists = {"inputs": inputs, "backbones": backbones}
    options = {
        key: [part.strip() for part in text.split(",")] for key, text in lists.items() if text
    }
    headline = import_module(f"training.reproduce.{paper.value}").reproduce(
        data, folder, quick=quick, seed=seed, progress=note, **options
    )
    report(as_json, {"report": str(page), **headline}, f"Wrote {page}, with its tables beside it.")
