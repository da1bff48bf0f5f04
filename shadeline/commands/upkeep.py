"""Commands that keep a station going: its backup, its program and its controller's firmware."""

import os
from pathlib import Path
from typing import Annotated

import typer

from edge.core.folder import StationFolder
from shadeline.commands.groups import app
from shadeline.output import JsonFlag, note, report
from shadeline.stations import at_stations
from shadeline.technician import agrees


def _keep_previous(path: Path) -> None:
    from edge.app.backup import keep_previous

    keep_previous(path)


@app.command()
@at_stations(several=True, writes={"output": ()}, suffix=".backup", prepare=_keep_previous)
def backup(
    station: Path,
    output: Annotated[
        Path, typer.Option("--output", "-o", help="The file; for several stations, a folder.")
    ],
    as_json: JsonFlag = False,
) -> None:
    """Copy all that a station knows into one file. It may be running."""
    from edge.app.backup import write_backup

    made, problem = write_backup(StationFolder.existing(station), output)
    size_mb = output.stat().st_size / 1e6
    values = {"backup": str(output), "size_mb": size_mb, "problem": problem, **made.summary()}
    report(as_json, values, f"Wrote {output}, of {size_mb:.1f} MB: {made}.")
    if problem:
        note(f"Warning: the station is damaged, and so is its backup: {problem}")
        raise typer.Exit(1)


@app.command()
@at_stations(asks=True)
def restore(
    file: Annotated[Path, typer.Argument(help="The file that backup wrote.")],
    station: Path,
    replace: Annotated[
        bool, typer.Option("--replace", help="Replace what the station holds, without asking.")
    ] = False,
    as_json: JsonFlag = False,
) -> None:
    """Make a new or stopped station the one that was backed up."""
    from edge.app.restoring import restore_backup

    done = restore_backup(file, StationFolder(station), lambda ask: replace or agrees(ask))
    aside = done.set_aside and str(done.set_aside)
    values = {"station": str(station), "set_aside": aside, "notes": done.notes}
    report(as_json, {**values, **done.backup.summary()}, f"Restored {done.backup}.")
    for text in done.notes:
        note(f"Warning: {text}.")
    if aside:
        note(f"What was there is kept in {aside}.")
    note("Next: check it with shadeline doctor and shadeline job, and then start it.")


@app.command()
def installer(
    output: Annotated[Path, typer.Option("--output", "-o", help="The file, as shadeline.run.")],
    python: Annotated[
        str, typer.Option(help="The station's: 3.10 on JetPack 6, and 3.12 on JetPack 7.")
    ] = "3.10",
    machine: Annotated[str, typer.Option(help="The station's processor.")] = "aarch64",
    source: Annotated[Path, typer.Option(help="A checkout or a wheel.")] = Path(),
    as_json: JsonFlag = False,
) -> None:
    """Pack Shadeline and all its libraries into one file that upgrades a station offline."""
    from export.installer import make_installer

    note("Fetching the libraries.")
    release = make_installer(source, output, python, machine)
    size_mb = output.stat().st_size / 1e6
    report(
        as_json,
        {"installer": str(output), "version": release, "size_mb": size_mb},
        f"Wrote {output}: Shadeline {release}, {size_mb:.0f} MB.\n"
        f"On the station, run: sudo bash {output.name}",
    )


@app.command()
def downgrade() -> None:
    """Go back to the program from before the last upgrade, if it can read the station. Use sudo."""
    os.execvp("bash", ["bash", str(_service_files() / "install.sh"), "--back"])


@app.command()
def firmware(
    port: Annotated[
        Path, typer.Option(help="The Pico's serial port; best one under /dev/serial/by-id.")
    ] = Path("/dev/shadeline-controller"),
    as_json: JsonFlag = False,
) -> None:
    """Load the controller's firmware onto a Raspberry Pi Pico that has MicroPython."""
    from firmware_bridge.loading import load_firmware

    version = load_firmware(str(port.absolute()), note)
    text = f"The controller on {port} runs the new firmware (protocol {version})."
    report(as_json, {"port": str(port), "protocol": version}, text)


@app.command()
def systemd(as_json: JsonFlag = False) -> None:
    """Print the folder that holds the systemd unit, the udev rules and the Jetson installer."""
    folder = str(_service_files())
    report(as_json, {"folder": folder}, folder)


def _service_files() -> Path:
    package = Path(__file__).parents[1]
    in_wheel, in_checkout = package / "systemd", package.parent / "systemd"
    return in_wheel if in_wheel.is_dir() else in_checkout
