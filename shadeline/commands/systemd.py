"""The command that finds the service's files."""

from pathlib import Path

from shadeline import output
from shadeline.commands.groups import app


@app.command()
def systemd(as_json: output.JsonFlag = False) -> None:
    """Print the folder that holds the systemd unit, the udev rules and the Jetson installer."""
    package = Path(__file__).parents[1]
    in_wheel, in_checkout = package / "systemd", package.parent / "systemd"
    folder = str(in_wheel if in_wheel.is_dir() else in_checkout)
    output.report(as_json, {"folder": folder}, folder)
