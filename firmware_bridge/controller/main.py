"""What the Pico runs at every start. If it ever stops, the watchdog resets the board."""

# ruff: noqa: PTH107
# mypy: ignore-errors

import os

from firmware_bridge.controller.firmware import Controller
from firmware_bridge.controller.pico import SERVICE_MARK, Pico


def run():
    try:
        os.remove(SERVICE_MARK)
    except OSError:
        pass
    else:
        return  # To the REPL, this once, with every output off
    controller = Controller(Pico(), int.from_bytes(os.urandom(4), "little") or 1)
    while True:
        controller.step()


run()
