"""Commands that the operator's page has too, and the PIN that guards it."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from edge.core.errors import InputError
from edge.core.folder import StationFolder
from shadeline.commands.groups import app
from shadeline.output import JsonFlag, note, report
from shadeline.stations import at_stations, open_station
from shadeline.technician import StartBelt, Terminal
from shadeline.terms import Formula, Limit, Tolerance, typed_terms


@app.command()
@at_stations(asks=True)
def teach(
    name: Annotated[str, typer.Argument(help="The new product's name.")],
    station: Path,
    count: Annotated[int, typer.Option(min=1, max=20, help="Good pieces to learn from.")] = 3,
    tolerance: Tolerance = None,
    formula: Formula = None,
    limit: Limit = None,
    switch: Annotated[bool, typer.Option(help="--no-switch only stores it.")] = True,
    again: Annotated[bool, typer.Option("--again", help="As a new version of NAME.")] = False,
    start_belt: StartBelt = False,
    as_json: JsonFlag = False,
) -> None:
    """Teach a new shade from the next pieces on the belt, and run it."""
    from edge.app.devices import live_parts
    from edge.products.rules import Way
    from export.teaching import teach_shade

    folder, config = open_station(station)
    typed = typed_terms(limit=limit, tolerance=tolerance, formula=formula)
    note(f"Waiting for good pieces: {count}.")
    pieces = live_parts(folder, count, Terminal(start_belt))
    way: Way = "flash" if switch else "hold"
    fit, done = teach_shade(folder, name, pieces, typed, config.models.runner, way, again)
    product, used = done.state.bundles[done.bundle_id].product, count - len(fit.stained)
    values = {"product": product, "installed": done.bundle_id, "lab": fit.verdict.lab}
    text = f"Taught {product} from {used} of {count} pieces"
    report(
        as_json, {**values, "pieces": used}, f"{text}. It {'runs now' if switch else 'is stored'}."
    )
    for warning in done.notes:
        note(f"Warning: {warning}")


@app.command()
@at_stations()
def rule(
    part: Annotated[int, typer.Argument(help="Its number, from the page or a report.")],
    station: Path,
    release: Annotated[bool, typer.Option("--release", help="It is good after all.")] = False,
    scrap: Annotated[bool, typer.Option("--scrap", help="It is bad.")] = False,
    label: Annotated[str | None, typer.Option("--class", help="A tile's true class.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Record what a person has decided about a part that was held back."""
    from edge.products.changes import by_user
    from edge.records import corrections

    if (release and scrap) or not (release or scrap or label):
        raise InputError("give --release or --scrap, or --class")
    ruling: corrections.Ruling | None = "released" if release else "scrapped" if scrap else None
    text = corrections.rule(StationFolder.existing(station), part, ruling, label, by_user("ruled"))
    report(as_json, {"record": part, "ruling": ruling, "label": label}, f"Recorded: {text}.")


def _typed_pin() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("New PIN", hide_input=True, confirmation_prompt=True, err=True))
    return sys.stdin.readline()


@app.command()
@at_stations(typed=_typed_pin)
def pin(station: Path, as_json: JsonFlag = False) -> None:
    """Set the supervisor's PIN for the page. It is asked for, or read from standard input."""
    from edge.products.changes import by_user
    from edge.records.corrections import add_event
    from edge.web.pin import set_pin

    folder = StationFolder.existing(station)
    set_pin(folder, _typed_pin().strip())
    if folder.records.is_dir():
        add_event(folder, "page", f"the supervisor's PIN was {by_user('set')}")
    report(as_json, {"pin": True}, "The PIN is set.")
