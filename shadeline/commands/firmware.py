"""The command that loads the controller."""

from pathlib import Path
from typing import Annotated

import typer

from shadeline import output
from shadeline.commands.groups import app


@app.command()
def firmware(
    port: Annotated[
        Path, typer.Option(help="The Pico's serial port; best one under /dev/serial/by-id.")
    ] = Path("/dev/shadeline-controller"),
    as_json: output.JsonFlag = False,
) -> None:
    """Load the controller's firmware onto a Raspberry Pi Pico that has MicroPython."""
    from firmware_bridge.loading import load_firmware

    version = load_firmware(str(port.absolute()), output.note)
    text = f"The controller on {port} runs the new firmware (protocol {version})."
    output.report(as_json, {"port": str(port), "protocol": version}, text)
