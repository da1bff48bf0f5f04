"""Enough of a Pico's `machine` for the firmware to start under MicroPython's Unix port."""

import time

import ffi


class Pin:
    IN, OUT, PULL_UP = range(3)

    def __init__(self, number, mode, pull=None, value=0):
        pass

    def value(self, level=None):
        return 0


class WDT:
    def __init__(self, timeout):
        pass

    def feed(self):
        time.sleep_ms(1)


def reset():
    """The test starts the interpreter again."""
    ffi.open("libc.so.6").func("v", "_exit", "i")(0)
