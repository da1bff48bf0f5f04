"""Commands that pack, send and choose bundles."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from shadeline.commands.groups import app
from shadeline.output import JsonFlag, report

if TYPE_CHECKING:
    from edge.checks.check import RunnerName
    from edge.core.folder import StationFolder

Station = Annotated[
    str,
    typer.Option(metavar="DIR|USER@HOST", help="The station's folder, or its login over ssh."),
]
Ssh = Annotated[str, typer.Option(help="The ssh command, as in 'ssh -p 2222 -i FILE'.")]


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
    from export.remote import parse_station

    piped = str(bundle) == "-"
    with sys.stdin.buffer if piped else open_bundle(bundle) as source:
        if remote := parse_station(station):
            values = remote.run(
                ["flash", "-", "--switch" if switch else "--no-switch"], ssh, source
            )[-1]
        else:
            from edge.products.install import install_stream

            folder, runner = _open_station(station)
            name = "the bundle" if piped else str(bundle)
            installed, state = install_stream(
                folder, source, name, runner, "flash" if switch else "hold"
            )
            values = {"installed": installed, **state.summary()}
    report(as_json, values, f"Installed bundle {values['installed']}.\n{_in_words(values)}")


@app.command()
def rollback(station: Station, ssh: Ssh = "ssh", as_json: JsonFlag = False) -> None:
    """Return to the bundle that the active one replaced."""
    from export.remote import parse_station

    if remote := parse_station(station):
        values = remote.run(["rollback"], ssh)[-1]
    else:
        from edge.products.changes import roll_back

        values = roll_back(*_open_station(station)).summary()
    report(as_json, values, f"Rolled back.\n{_in_words(values)}")


@app.command()
def job(
    station: Station,
    product: Annotated[str | None, typer.Option(help="Clears the lot and roll if new.")] = None,
    lot: Annotated[str | None, typer.Option(help="Clears the roll if new.")] = None,
    roll: Annotated[str | None, typer.Option(help="The roll's name.")] = None,
    after_mm: Annotated[
        float, typer.Option(help="Begin after this much more belt, as at a seam.")
    ] = 0.0,
    ssh: Ssh = "ssh",
    as_json: JsonFlag = False,
) -> None:
    """Change product, lot and roll; with none of them, show the job and the products held."""
    from export.remote import parse_station

    names = {"product": product, "lot": lot, "roll": roll}
    given = [f"--{what}={name}" for what, name in names.items() if name is not None]
    if remote := parse_station(station):
        values = remote.run(["job", *given, f"--after-mm={after_mm}"], ssh)[-1]
    else:
        from edge.products.changes import change_job
        from edge.products.state import read_state

        folder, runner = _open_station(station)
        state = change_job(folder, product, lot, roll, after_mm, runner) if given else None
        values = (state or read_state(folder)).summary()
    report(as_json, values, _in_words(values))


def _open_station(text: str) -> "tuple[StationFolder, RunnerName]":
    from edge.app.config import load_config
    from edge.core.errors import InputError
    from edge.core.folder import StationFolder

    station = StationFolder(Path(text))
    if not station.config.is_file():
        raise InputError(
            f"there is no station at {text}; give user@host, or a folder made by: shadeline init"
        )
    return station, load_config(station.config).models.runner


def _in_words(values: dict[str, Any]) -> str:
    job = [f"{what} {values[what]}" for what in ("product", "lot", "roll") if values[what]]
    lines = [", ".join([f"Active: bundle {values['active'] or 'none'}", *job])]
    others = {name: held for name, held in values["products"].items() if held != values["active"]}
    return "\n".join(
        lines + [f"Also held: bundle {held}, product {n}" for n, held in others.items()]
    )
