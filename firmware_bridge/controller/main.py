"""What the Pico runs at every start. If it ever stops, the board resets."""

# ruff: noqa: PTH107
# mypy: ignore-errors

import os
import time

import machine
import micropython

SERVICE_MARK = "/service"


def service_wanted():
    try:
        os.remove(SERVICE_MARK)
    except OSError:
        return False
    return True


def run():
    # Imported late: compiling takes a second, in which the host may already be sending.
    from firmware_bridge.controller.firmware import Controller
    from firmware_bridge.controller.pico import Pico

    controller = Controller(Pico(SERVICE_MARK), int.from_bytes(os.urandom(4), "little") or 1)
    while True:
        controller.step()


micropython.kbd_intr(-1)  # Or a 0x03 in a frame would stop the program.
if service_wanted():
    micropython.kbd_intr(3)  # To the REPL, this once, with every output off
else:
    try:
        run()
    finally:
        time.sleep_ms(100)
        machine.reset()
