"""Commands that show and change the products on a station."""

from pathlib import Path
from typing import Annotated, Any

import typer

from edge.core.errors import InputError
from edge.core.folder import StationFolder
from shadeline.commands.groups import app
from shadeline.output import JsonFlag, note, report
from shadeline.stations import at_stations, open_station
from shadeline.terms import (
    CloseCall,
    Customer,
    EdgeMm,
    FlawLimit,
    Formula,
    Gated,
    Illuminants,
    Limit,
    MaxPoints,
    Passed,
    Rejected,
    Shape,
    SmallestFlawMm,
    Tolerance,
    Tone,
    typed_terms,
)

product = typer.Typer(help="List, show, set and remove a station's products.", no_args_is_help=True)
app.add_typer(product, name="product")

Name = Annotated[str, typer.Argument(help="The product's name.")]


@product.command("list")
@at_stations(several=True)
def list_products(station: Path, as_json: JsonFlag = False) -> None:
    """A line for each product: its kind, colour, limits and date, and whether it can run here."""
    found = _described(station)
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
@at_stations(several=True)
def show(
    name: Name,
    station: Path,
    as_json: JsonFlag = False,
) -> None:
    """One product, with its versions and its latest changes."""
    [values] = _described(station, name)
    facts = {
        "product": f"{values['product']} ({values['kind']}{', active' * values['active']})",
        "colour": _colour(values),
        "specification": _limits(values),
        **{
            f"for {name}": _limits({"specification": terms | {"customer": None}, "unrouted": []})
            for name, terms in values.get("customers", {}).items()
        },
        "versions": f"{', '.join(values['versions'])}; the last was made {values['created']}",
        "runs here": f"no: {values['problem']}" if values["problem"] else "yes",
    }
    lines = [f"{what}: {text}" for what, text in facts.items() if text]
    lines += ["{time}  {kind}: {text}".format_map(change) for change in values["changes"]]
    report(as_json, values, "\n".join(lines))


@product.command("set")
@at_stations(several=True)
def set_limits(
    name: Name,
    station: Path,
    tolerance: Tolerance = None,
    formula: Formula = None,
    limit: Limit = None,
    illuminants: Illuminants = None,
    customer: Customer = None,
    tone: Tone = None,
    passed: Passed = None,
    reject: Rejected = None,
    gate: Gated = None,
    close_call: CloseCall = None,
    shape: Shape = None,
    edge_mm: EdgeMm = None,
    flaw_limit: FlawLimit = None,
    smallest_flaw_mm: SmallestFlawMm = None,
    max_points: MaxPoints = None,
    as_json: JsonFlag = False,
) -> None:
    """Change a tolerance or a class's route. It trains nothing, and decides the next part."""
    from edge.products.changes import set_specification

    change = typed_terms(
        passed, reject, gate, limit, illuminants, tone, customer=customer or None,
        tolerance=tolerance, formula=formula, close_call=close_call, shape=shape, edge_mm=edge_mm,
        flaw_limit=flaw_limit, smallest_flaw_mm=smallest_flaw_mm, max_points=max_points,
    )  # fmt: skip
    if not change.values():
        raise InputError("nothing was given to set; give --tolerance, --gate or the like")
    values = set_specification(StationFolder.existing(station), name, change)
    report(as_json, values, f"{values['product']}: {_limits(values)}")
    _tell_if_new(values)


def _tell_if_new(values: dict[str, Any]) -> None:
    if values.get("new_customer"):
        note(f"{values['specification']['customer']} is a new customer of {values['product']}.")


@product.command("export")
@at_stations(several=True, writes={"output": ()}, suffix=".csv")
def export_table(
    station: Path,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="The CSV file to write.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Every specification, as a table: a row for each product and customer."""
    from edge.checks.specification import Specification
    from edge.products.state import read_state
    from edge.products.table import write_specifications

    if output and output.suffix.lower() != ".csv":
        raise InputError(f"the table is a CSV file; call it {output.stem}.csv")
    rows: list[dict[str, Any]] = [
        {"product": name, "specification": terms.values(), "unrouted": []}
        for name, own in sorted(read_state(StationFolder.existing(station)).products.items())
        for terms in (own.specification, *own.customers.values())
    ]
    if output:
        pairs = ((row["product"], Specification(**row["specification"])) for row in rows)
        write_specifications(output, pairs)
        report(as_json, {"table": str(output), "rows": len(rows)}, f"Wrote {output}")
    for values in () if output else rows:
        report(as_json, values, f"{values['product']}: {_limits(values)}")


@product.command("import")
@at_stations(several=True)
def import_table(
    table: Annotated[
        Path, typer.Argument(help="CSV or xlsx, with the columns that export writes.")
    ],
    station: Path,
    as_json: JsonFlag = False,
) -> None:
    """Set the specifications in a table: all of them, or if one is wrong, none."""
    from edge.products.changes import set_specifications
    from edge.products.table import read_specifications

    rows = read_specifications(table)
    for values in set_specifications(StationFolder.existing(station), rows, "imported"):
        how = "now" if values["changed"] else "as before,"
        report(as_json, values, f"{values['product']}: {how} {_limits(values)}")
        _tell_if_new(values)


@product.command()
@at_stations(several=True)
def remove(
    name: Name,
    station: Path,
    customer: Annotated[str | None, typer.Option(help="Remove only this one's terms.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Take a product and its specification off a station. Its records stay."""
    from edge.products.changes import remove_product

    remove_product(StationFolder.existing(station), name, customer)
    what = f"the terms of {customer} for {name}" if customer else name
    report(as_json, {"removed": name, "customer": customer}, f"Removed {what}.")


def _described(root: Path, name: str | None = None) -> list[dict[str, Any]]:
    from edge.products.listing import describe_products

    station, config = open_station(root)
    return describe_products(station, name, config.models.runner, real=config.devices == "real")


def _colour(values: dict[str, Any]) -> str:
    return "L* {:.1f} a* {:.1f} b* {:.1f}".format(*values["lab"]) if values["lab"] else ""


def _limits(values: dict[str, Any]) -> str:
    from edge.checks.specification import Specification

    held = [f"class {name}: held, as it has no route" for name in values["unrouted"]]
    return ", ".join([str(Specification(**values["specification"])), *held])
