"""Commands that pack, send and choose bundles."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge.core.errors import InputError
from shadeline.commands.groups import app
from shadeline.output import JsonFlag, note, report
from shadeline.stations import at_stations, open_station

if TYPE_CHECKING:
    from edge.products.rules import Way


@app.command()
def export(
    model: Annotated[Path, typer.Argument(help="The folder that train wrote.")],
    output: Annotated[Path, typer.Option("--output", "-o", help="The bundle, as NAME.bundle.")],
    key: Annotated[Path | None, typer.Option(help="A signing key. Default: your own.")] = None,
    product: Annotated[
        str | None, typer.Option(help="The product's name. Default: the model folder's.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Pack a model into a signed bundle."""
    from export.packing import export_bundle

    done = export_bundle(model, output, key, product)
    report(
        as_json,
        {"bundle": str(output), **vars(done)},
        f"Wrote {output}: bundle {done.bundle_id}, {done.kind} product {done.product}, "
        f"{done.size_bytes / 1e6:.2f} MB, signed by key {done.signer}",
    )


@app.command("key")
def show_key(
    file: Annotated[Path | None, typer.Argument(help="A key file. Default: your own.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a signing key if there is none, and name the public file that stations trust."""
    from edge.bundle.signature import fingerprint
    from export import keys

    file = file or keys.user_key_path()
    if not file.exists():
        keys.make_key(file)
    name = fingerprint(keys.signing_key(file).public_key().public_bytes_raw())
    public = keys.write_public_key(file)
    report(
        as_json,
        {"key": str(file), "public_key": str(public), "fingerprint": name},
        f"Key {name} is in {file}; keep it private.\nStations trust it through {public}",
    )


@app.command()
@at_stations(several=True)
def flash(
    bundles: Annotated[
        list[Path], typer.Argument(help="Files that export wrote, or their folder; - reads stdin.")
    ],
    station: Path,
    switch: Annotated[
        bool, typer.Option(help="--no-switch only installs, for a later `shadeline job`.")
    ] = True,
    as_json: JsonFlag = False,
) -> None:
    """Check a bundle and switch to it, without stopping the line. Several change no job."""
    from edge.products.sticks import bundles_in

    if len(bundles) == 1 and not bundles[0].is_dir():
        values = _flash(bundles[0], station, "flash" if switch else "hold")
        limits = f" Its specification here is {values['limits']}." if values["limits"] else ""
        text = f"Installed bundle {values['installed']}.{limits}\n{_in_words(values)}"
        return report(as_json, values, text)
    open_station(station)
    files, refused = bundles_in(bundles), 0
    for file in files:
        try:
            values = _flash(file, station, "update" if switch else "hold", one_of_many=True)
        except (InputError, OSError) as error:
            refused += 1
            report(as_json, {"bundle": str(file), "error": str(error)}, f"REFUSED: {error}")
        else:
            how = "runs now" if values["active"] == values["installed"] else "is stored"
            text = f"Installed {file}: bundle {values['installed']}, which {how}."
            report(as_json, {"bundle": str(file), **values}, text)
    if refused:
        raise InputError(f"{refused} of {len(files)} bundles were refused; the rest are installed")


def _flash(bundle: Path, station: Path, way: "Way", one_of_many: bool = False) -> dict[str, Any]:
    from edge.bundle.archive import open_bundle
    from edge.products.install import install_stream

    piped = str(bundle) == "-"
    with sys.stdin.buffer if piped else open_bundle(bundle) as source:
        folder, config = open_station(station)
        name = "the bundle" if piped else str(bundle)
        done = install_stream(folder, source, name, config.models.runner, way, None, one_of_many)
    for text in done.notes:
        note(f"Warning: {text}")
    state = done.state
    customer = state.orders[-1].customer if state.active == done.bundle_id else ""
    limits = state.products[state.bundles[done.bundle_id].product].terms_for(customer)
    values = {"installed": done.bundle_id, "limits": str(limits), "notes": done.notes}
    return {**values, **state.summary()}


@app.command()
@at_stations(several=True)
def rollback(
    station: Path,
    product: Annotated[str | None, typer.Option(help="Default: the active one.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Return to a product's previous version, or from its only one to the product before."""
    from edge.products.changes import roll_back

    folder, config = open_station(station)
    values = roll_back(folder, product, config.models.runner).summary()
    report(as_json, values, f"Rolled back.\n{_in_words(values)}")


@app.command()
@at_stations()
def job(
    station: Path,
    product: Annotated[str | None, typer.Option(help="Clears the lot and roll if new.")] = None,
    lot: Annotated[str | None, typer.Option(help="Clears the roll if new.")] = None,
    roll: Annotated[str | None, typer.Option(help="The roll's name.")] = None,
    customer: Annotated[
        str | None, typer.Option(help="Whose terms to grade to; '' for the product's own.")
    ] = None,
    after_mm: Annotated[
        float, typer.Option(help="Begin after this much more belt, as at a seam.")
    ] = 0.0,
    as_json: JsonFlag = False,
) -> None:
    """Change product, lot and roll; with none of them, show the job and the products held."""
    from edge.products.changes import change_job
    from edge.products.rules import surprises
    from edge.products.state import read_state

    folder, config = open_station(station)
    before = read_state(folder)
    values = before.summary()
    if (product, lot, roll, customer) != (None,) * 4:
        state = change_job(folder, product, lot, roll, after_mm, config.models.runner, customer)
        values = {**state.summary(), "notes": surprises(before, state)}
    report(as_json, values, _in_words(values))
    for text in values.get("notes", ()):
        note(f"Warning: {text}")


def _in_words(values: dict[str, Any]) -> str:
    jobs: list[dict[str, Any]] = [*values.get("before", ()), values]
    first, *waiting = jobs
    lines = [f"Active: {_job(first)}", *(f"Waiting for the belt: {_job(job)}" for job in waiting)]
    ordered = [job["active"] for job in jobs]
    for name, held in values["products"].items():
        if held not in ordered:
            lines.append(f"Also held: bundle {held}, product {name}")
    return "\n".join(lines)


def _job(job: dict[str, Any]) -> str:
    names = [
        f"{what} {job[what]}" for what in ("product", "customer", "lot", "roll") if job.get(what)
    ]
    return ", ".join([f"bundle {job['active'] or 'none'}", *names])
