"""The Raspberry Pi Pico's pins. No other file touches hardware."""

# PIO's assembler supplies its own names, and MicroPython has neither pathlib nor type stubs.
# ruff: noqa: F821, PTH123
# mypy: ignore-errors

import select
import sys
import time

import machine
import rp2

ENCODER_A, ENCODER_B, SENSOR, EXIT_SENSOR = 2, 3, 4, 5
LAMP_PINS, TRIGGER = (6, 7, 8), 9
GATE_PINS, PERMIT = (10, 11, 12, 13), 14
LED_PINS = (16, 17, 18)  # Green, amber, red

WATCHDOG_MS = 500
READ_BYTES = 64  # In one step, so that a flood cannot hold up the gates
PUSH_FORWARD, PUSH_BACKWARD = 0x4030, 0x4050  # PIO's in_(x, 16) and in_(y, 16)


@rp2.asm_pio(autopush=True, push_thresh=16, in_shiftdir=rp2.PIO.SHIFT_LEFT)
def _count_edges():
    """At each edge of A, B gives the direction. x counts down forwards, and y backwards."""
    label("low")
    wait(1, pin, 0)
    jmp(pin, "rose_backwards")
    jmp(x_dec, "high")
    jmp("high")
    label("rose_backwards")
    jmp(y_dec, "high")
    label("high")
    wait(0, pin, 0)
    jmp(pin, "fell_forwards")
    jmp(y_dec, "low")
    jmp("low")
    label("fell_forwards")
    jmp(x_dec, "low")


def _output(number):
    return machine.Pin(number, machine.Pin.OUT, value=0)


def _input(number):
    return machine.Pin(number, machine.Pin.IN, machine.Pin.PULL_UP)


def _poller(stream, event):
    poller = select.poll()
    poller.register(stream, event)
    return poller


class Pico:
    def __init__(self, service_mark):
        self._service_mark = service_mark
        self._gates = [_output(number) for number in GATE_PINS]
        self._lamps = [_output(number) for number in LAMP_PINS]
        self._leds = [_output(number) for number in LED_PINS]
        self._own_led = _output("LED")
        self.set_permit, self.set_trigger = _output(PERMIT).value, _output(TRIGGER).value
        # Pulled up, so that a cut wire reads as one endless part, which is rejected.
        self._sensor, self._exit_sensor = _input(SENSOR), _input(EXIT_SENSOR)
        self._encoder = rp2.StateMachine(
            0, _count_edges, freq=2_000_000, in_base=_input(ENCODER_A), jmp_pin=_input(ENCODER_B)
        )
        self._encoder.active(1)
        self._colours = 0
        self._readable = _poller(sys.stdin, select.POLLIN)
        self._writable = _poller(sys.stdout, select.POLLOUT)
        self.ticks_us = time.ticks_us
        self.feed_watchdog = machine.WDT(timeout=WATCHDOG_MS).feed

    def encoder(self):
        self._encoder.exec(PUSH_FORWARD)
        forwards = self._encoder.get()
        self._encoder.exec(PUSH_BACKWARD)
        return self._encoder.get() - forwards

    def sensor(self):
        return self._sensor.value() == 1

    def exit_sensor(self):
        return self._exit_sensor.value() == 1

    def read(self):
        data = b""
        while len(data) < READ_BYTES and self._readable.poll(0):
            data += sys.stdin.buffer.read(1)
        return data

    def write(self, data):
        if self._writable.poll(0):
            sys.stdout.buffer.write(data)

    def set_gate(self, number, energised):
        self._gates[number].value(energised)

    def set_lamp(self, number):
        for index, lamp in enumerate(self._lamps):
            lamp.value(index + 1 == number)

    def set_led(self, colours):
        if colours != self._colours:
            self._colours = colours
            self._own_led.value(colours)
            for index, led in enumerate(self._leds):
                led.value(colours >> index & 1)

    def enter_service(self):
        time.sleep_ms(100)  # For the acknowledgement to leave
        self.feed_watchdog()  # Erasing flash can take 400 ms.
        open(self._service_mark, "w").close()
        machine.reset()
