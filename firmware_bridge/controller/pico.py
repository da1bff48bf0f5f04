"""The Raspberry Pi Pico's pins. No other file touches hardware."""

# PIO's assembler supplies its own names, and MicroPython has neither pathlib nor type stubs.
# ruff: noqa: F821, PTH123
# mypy: ignore-errors

import gc
import select
import sys
import time

import machine
import rp2

ENCODER_A, ENCODER_B, SENSOR_PINS = 2, 3, (4, 5)  # The part sensor, then the exit sensor
FIRST_LAMP, TRIGGER = 6, 9
GATE_PINS, PERMIT = (10, 11, 12, 13), 14
LED_PINS = (16, 17, 18)  # Green, amber, red

WATCHDOG_MS = 500
READ_BYTES = 64  # In one step, so that a flood cannot hold up the gates
PUSH_X, PUSH_Y = 0x4030, 0x4050  # PIO's in_(x, 16) and in_(y, 16)
AGE_STEP_US, LEAD_STEP_US = 100, 16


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


@rp2.asm_pio(autopush=True, push_thresh=16, in_shiftdir=rp2.PIO.SHIFT_LEFT)
def _time_edges():
    """x counts down from the pin's last edge, once in two cycles, whatever Python is doing."""
    label("fell")
    mov(x, invert(null))
    label("low")
    jmp(pin, "rose")
    jmp(x_dec, "low")
    label("rose")
    mov(x, invert(null))
    label("high")
    jmp(pin, "still_high")
    jmp("fell")
    label("still_high")
    jmp(x_dec, "high")


@rp2.asm_pio(
    out_init=(rp2.PIO.OUT_LOW,) * 3, set_init=rp2.PIO.OUT_LOW, out_shiftdir=rp2.PIO.SHIFT_RIGHT
)
def _strobe():
    """One word says which lamp, its lead and the trigger's length, so it always ends by itself."""
    pull()
    out(pins, 3)
    out(x, 7)
    label("leading")
    jmp(x_dec, "leading")[15]
    out(x, 22)
    set(pins, 1)
    label("exposing")
    jmp(x_dec, "exposing")
    set(pins, 0)
    mov(pins, null)


def _output(number):
    return machine.Pin(number, machine.Pin.OUT, value=0)


def _input(number):
    return machine.Pin(number, machine.Pin.IN, machine.Pin.PULL_UP)


def _started(number, program, **options):
    state_machine = rp2.StateMachine(number, program, **options)
    state_machine.active(1)
    return state_machine


def _poller(stream, event):
    poller = select.poll()
    poller.register(stream, event)
    return poller


def _is_ready(poller):
    for _ in poller.ipoll(0):  # Unlike poll, it makes no garbage.
        return True
    return False


class Pico:
    def __init__(self, service_mark):
        self._service_mark = service_mark
        self._gates = [_output(number) for number in GATE_PINS]
        self._leds = [_output(number) for number in LED_PINS]
        self._own_led = _output("LED")
        self.set_permit = _output(PERMIT).value
        # Pulled up, so that a cut wire reads as one endless part, which is rejected.
        self._sensors = [_input(number) for number in SENSOR_PINS]
        # All on the first PIO block: a Pico W's radio, which has its LED, takes the second.
        self._encoder = _started(
            0, _count_edges, freq=2_000_000, in_base=_input(ENCODER_A), jmp_pin=_input(ENCODER_B)
        )
        self._timers = [
            _started(1 + index, _time_edges, freq=2_000_000 // AGE_STEP_US, jmp_pin=sensor)
            for index, sensor in enumerate(self._sensors)
        ]
        self._strobe = _started(
            3, _strobe, freq=1_000_000, out_base=_output(FIRST_LAMP), set_base=_output(TRIGGER)
        )
        self._colours = 0
        self._readable = _poller(sys.stdin, select.POLLIN)
        self._writable = _poller(sys.stdout, select.POLLOUT)
        self.ticks_us, self.collect_garbage = time.ticks_us, gc.collect
        self.feed_watchdog = machine.WDT(timeout=WATCHDOG_MS).feed

    def encoder(self):
        self._encoder.exec(PUSH_X)
        forwards = self._encoder.get()
        self._encoder.exec(PUSH_Y)
        return self._encoder.get() - forwards

    def is_blocked(self, sensor):
        return self._sensors[sensor].value() == 1

    def edge_age_us(self, sensor):
        timer = self._timers[sensor]
        timer.exec(PUSH_X)
        return (0xFFFF - timer.get()) * AGE_STEP_US

    def read(self):
        if not _is_ready(self._readable):
            return b""
        data, byte = bytearray(), bytearray(1)
        while len(data) < READ_BYTES and _is_ready(self._readable):
            sys.stdin.buffer.readinto(byte)
            data.extend(byte)
        return bytes(data)

    def write(self, data):
        """A byte at a time: "ready" promises room for one, and a longer write would wait."""
        taken = 0
        while taken < len(data) and _is_ready(self._writable):
            sys.stdout.buffer.write(data, taken, 1)
            taken += 1
        return taken

    def set_gate(self, number, energised):
        self._gates[number].value(energised)

    def strobe(self, lamp, lead_us, length_us):
        self._strobe.put((1 << lamp) >> 1 | lead_us // LEAD_STEP_US << 3 | length_us << 10)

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
