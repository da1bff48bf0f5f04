"""How commands print."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON Lines alone.")]
Bits = Annotated[
    int | None,
    typer.Option(min=8, max=16, help="The sensor's depth, in 16-bit files that do not state it."),
]
Pictures = Annotated[
    Path | None, typer.Option(metavar="DIR", help="Write a picture of each, with its flaws marked.")
]
GlossOption = Annotated[
    Literal["included", "excluded"] | None,
    typer.Option(case_sensitive=False, help="Which readings, of a table with both SCI and SCE."),
]


def report(as_json: bool, values: Mapping[str, Any], text: str) -> None:
    """One result, on standard output."""
    print(json.dumps(values, allow_nan=False) if as_json else text, flush=True)


def note(text: str) -> None:
    """Progress or a warning, kept off standard output so that JSON stays clean."""
    typer.echo(text, err=True)
