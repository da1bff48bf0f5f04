"""Commands that show and change the products on a station."""

from pathlib import Path
from typing import Annotated, Any

import typer

from edge.core.errors import InputError
from edge.core.folder import StationFolder
from shadeline.commands.groups import app
from shadeline.output import JsonFlag, note, report
from shadeline.stations import (
    CloseCall,
    EdgeMm,
    FlawLimit,
    Formula,
    Gated,
    MaxPoints,
    Passed,
    Rejected,
    Shape,
    SmallestFlawMm,
    Ssh,
    Station,
    Tolerance,
    at_station,
    open_station,
    typed_limits,
)

product = typer.Typer(help="List, show, set and remove a station's products.", no_args_is_help=True)
app.add_typer(product, name="product")

Name = Annotated[str, typer.Argument(help="The product's name.")]


@product.command("list")
def list_products(
    context: typer.Context, station: Station, ssh: Ssh = "ssh", as_json: JsonFlag = False
) -> None:
    """A line for each product: its kind, colour, limits and date, and whether it can run here."""
    found = at_station(context, lambda: _described(station))
    width = max((len(values["product"]) for values in found), default=0)
    for values in found:
        state = "active" if values["active"] else "ready"
        columns = [
            f"{values['product']:{width}}",
            f"{values['kind'] or '?':7}",
            values["created"][:10],
            f"{state if values['can_run'] else 'CANNOT RUN':10}",
            *filter(None, [_colour(values), _limits(values), values["problem"]]),
        ]
        report(as_json, values, "  ".join(columns))
    if not found:
        note("This station holds no product yet; flash a bundle.")


@product.command()
def show(
    context: typer.Context,
    name: Name,
    station: Station,
    ssh: Ssh = "ssh",
    as_json: JsonFlag = False,
) -> None:
    """One product, with its versions and its latest changes."""
    [values] = at_station(context, lambda: _described(station, name))
    facts = {
        "product": f"{values['product']} ({values['kind']}{', active' * values['active']})",
        "colour": _colour(values),
        "specification": _limits(values),
        "versions": f"{', '.join(values['versions'])}; the last was made {values['created']}",
        "runs here": f"no: {values['problem']}" if values["problem"] else "yes",
    }
    lines = [f"{what}: {text}" for what, text in facts.items() if text]
    lines += ["{time}  {kind}: {text}".format_map(change) for change in values["changes"]]
    report(as_json, values, "\n".join(lines))


@product.command("set")
def set_limits(
    context: typer.Context,
    name: Name,
    station: Station,
    tolerance: Tolerance = None,
    formula: Formula = None,
    passed: Passed = None,
    reject: Rejected = None,
    gate: Gated = None,
    close_call: CloseCall = None,
    shape: Shape = None,
    edge_mm: EdgeMm = None,
    flaw_limit: FlawLimit = None,
    smallest_flaw_mm: SmallestFlawMm = None,
    max_points: MaxPoints = None,
    ssh: Ssh = "ssh",
    as_json: JsonFlag = False,
) -> None:
    """Change a tolerance or a class's route. It trains nothing, and decides the next part."""
    from edge.products.changes import set_specification

    limits = {"tolerance": tolerance, "formula": formula, "close_call": close_call}
    limits |= {
        "flaw_limit": flaw_limit,
        "smallest_flaw_mm": smallest_flaw_mm,
        "max_points": max_points,
    }
    change = typed_limits(passed, reject, gate, shape=shape, edge_mm=edge_mm, **limits)
    if not change.values():
        raise InputError("nothing was given to set; give --tolerance, --gate or the like")
    [values] = at_station(context, lambda: [set_specification(_folder(station), name, change)])
    report(as_json, values, f"{values['product']}: {_limits(values)}")


@product.command()
def remove(
    context: typer.Context,
    name: Name,
    station: Station,
    ssh: Ssh = "ssh",
    as_json: JsonFlag = False,
) -> None:
    """Take a product and its specification off a station. Its records stay."""
    from edge.products.changes import remove_product

    at_station(context, lambda: [remove_product(_folder(station), name).summary()])
    report(as_json, {"removed": name}, f"Removed {name}.")


def _folder(root: str) -> StationFolder:
    return StationFolder.existing(Path(root))


def _described(root: str, name: str | None = None) -> list[dict[str, Any]]:
    from edge.products.listing import describe_products

    station, config = open_station(root)
    return describe_products(station, name, config.models.runner, real=config.devices == "real")


def _colour(values: dict[str, Any]) -> str:
    return "L* {:.1f} a* {:.1f} b* {:.1f}".format(*values["lab"]) if values["lab"] else ""


def _limits(values: dict[str, Any]) -> str:
    from edge.checks.specification import Specification

    held = [f"class {name}: held, as it has no route" for name in values["unrouted"]]
    return ", ".join([str(Specification(**values["specification"])), *held])
