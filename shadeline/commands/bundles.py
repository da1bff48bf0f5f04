"""Commands that pack, send and choose bundles."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from shadeline.commands.groups import app
from shadeline.output import JsonFlag, note, report
from shadeline.stations import Ssh, Station, Values, at_station, open_station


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
def flash(
    context: typer.Context,
    bundle: Annotated[Path, typer.Argument(help="The file that export wrote; - reads stdin.")],
    station: Station,
    switch: Annotated[
        bool, typer.Option(help="--no-switch only installs it, for a later `shadeline job`.")
    ] = True,
    ssh: Ssh = "ssh",
    as_json: JsonFlag = False,
) -> None:
    """Check a bundle on a station and switch to it, without stopping the line."""
    from edge.bundle.archive import open_bundle

    def here() -> list[Values]:
        from edge.products.install import install_stream

        folder, config = open_station(station)
        name, runner = "the bundle" if piped else str(bundle), config.models.runner
        done = install_stream(folder, source, name, runner, "flash" if switch else "hold")
        state = done.state
        customer = state.orders[-1].customer if state.active == done.bundle_id else ""
        limits = state.products[state.bundles[done.bundle_id].product].terms_for(customer)
        values = {"installed": done.bundle_id, "limits": str(limits), "notes": done.notes}
        return [{**values, **done.state.summary()}]

    piped = str(bundle) == "-"
    with sys.stdin.buffer if piped else open_bundle(bundle) as source:
        values = at_station(context, here, source)[-1]
    limits = f" Its specification here is {values['limits']}." if values.get("limits") else ""
    report(as_json, values, f"Installed bundle {values['installed']}.{limits}\n{_in_words(values)}")
    for text in values.get("notes", ()):
        note(f"Warning: {text}")


@app.command()
def rollback(
    context: typer.Context,
    station: Station,
    product: Annotated[str | None, typer.Option(help="Default: the active one.")] = None,
    ssh: Ssh = "ssh",
    as_json: JsonFlag = False,
) -> None:
    """Return to a product's previous version, or from its only one to the product before."""

    def here() -> list[Values]:
        from edge.products.changes import roll_back

        folder, config = open_station(station)
        return [roll_back(folder, product, config.models.runner).summary()]

    values = at_station(context, here)[-1]
    report(as_json, values, f"Rolled back.\n{_in_words(values)}")


@app.command()
def job(
    context: typer.Context,
    station: Station,
    product: Annotated[str | None, typer.Option(help="Clears the lot and roll if new.")] = None,
    lot: Annotated[str | None, typer.Option(help="Clears the roll if new.")] = None,
    roll: Annotated[str | None, typer.Option(help="The roll's name.")] = None,
    customer: Annotated[
        str | None, typer.Option(help="Whose terms to grade to; '' for the product's own.")
    ] = None,
    after_mm: Annotated[
        float, typer.Option(help="Begin after this much more belt, as at a seam.")
    ] = 0.0,
    ssh: Ssh = "ssh",
    as_json: JsonFlag = False,
) -> None:
    """Change product, lot and roll; with none of them, show the job and the products held."""

    def here() -> list[Values]:
        from edge.products.changes import change_job
        from edge.products.rules import surprises
        from edge.products.state import read_state

        folder, config = open_station(station)
        if (product, lot, roll, customer) == (None,) * 4:
            return [read_state(folder).summary()]
        before = read_state(folder)
        state = change_job(folder, product, lot, roll, after_mm, config.models.runner, customer)
        return [{**state.summary(), "notes": surprises(before, state)}]

    values = at_station(context, here)[-1]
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
