"""Commands that take a station from its box to a running line."""

from pathlib import Path
from typing import Annotated

import typer

from shadeline.commands.groups import app
from shadeline.output import JsonFlag, report


@app.command()
def init(
    folder: Annotated[Path, typer.Argument(help="The new station's folder.")],
    real: Annotated[
        bool, typer.Option("--real", help="Use a real camera and controller, not the simulator.")
    ] = False,
    trust: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE.pub", help="A public key to trust instead of your own."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Make a station folder with a commented configuration."""
    from edge.bundle.trust import read_public_key
    from edge.commissioning.template import check_unused, make_station
    from edge.station.config import StationConfig
    from edge.station.folder import StationFolder
    from export.keys import signing_key

    station = StationFolder(folder)
    check_unused(station)
    keys = [read_public_key(path) for path in trust] if trust else [signing_key().public_key()]
    config = StationConfig(devices="real" if real else "simulator")
    trusted = make_station(folder, config, keys)
    report(
        as_json,
        {"station": str(folder), "config": str(station.config), "trusted": trusted},
        f"Wrote {station.config} for {'real devices' if real else 'the simulator'}, trusting key "
        f"{', '.join(trusted)}.\nNext: shadeline doctor --station {folder}",
    )
