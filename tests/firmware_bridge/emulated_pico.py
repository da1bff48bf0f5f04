"""`machine` and `rp2` for CPython: pins that record level and time, and PIO in an emulator."""

import importlib.util
import os
import select
import sys
from collections import defaultdict, deque
from dataclasses import replace
from types import FunctionType, SimpleNamespace

from adafruit_pioasm import assemble
from pioemu import State, emulate

IN, OUT, PULL_UP = "in", "out", "pulled up"
PIO = SimpleNamespace(SHIFT_LEFT=0, SHIFT_RIGHT=1, OUT_LOW=2, OUT_HIGH=3)


class Source(list):
    """MicroPython's way of writing a program, turned into the text that pioasm reads."""

    def __getitem__(self, delay):
        self.append(f"{self.pop()} [{delay}]")

    def names(self):
        def instruction(name):
            return lambda *operands: self.append(" ".join(map(str, (name, *operands)))) or self

        names = {name: instruction(name) for name in ("jmp", "wait", "out", "pull", "mov", "set")}
        names |= {name: name for name in ("pins", "pin", "x", "y", "null")}
        names |= {"x_dec": "x--", "y_dec": "y--", "invert": "~{}".format}
        return names | {"label": lambda name: self.append(f"{name}:")}


def asm_pio(**options):
    def assembled(program):
        source = Source()
        FunctionType(program.__code__, source.names())()
        return list(assemble("\n".join(source))), options

    return assembled


class StateMachine:
    def __init__(self, chip, number, program, freq, **pins):
        assert 1908 <= freq <= 125e6 and number not in chip.machines
        self.chip, self.cycle_us, (self.code, options) = chip, 1e6 / freq, program
        self.pins = {name: pin.number for name, pin in pins.items()}
        self.state, self.time_us, self.running = State(), chip.time_us, False
        lows = options.get("out_init", ())
        assert set(lows) <= {options.get("set_init")} <= {None, PIO.OUT_LOW}
        # In the emulator, bit 0 is the first input, 1 the jump pin, 8 `set`, and from 16 `out`.
        self.driven = {16 + n: self.pins["out_base"] + n for n in range(len(lows))}
        self.driven |= {8: self.pins["set_base"]} if "set_init" in options else {}
        self.options = {
            "auto_push": options.get("autopush", False),
            "push_threshold": options.get("push_thresh", 32),
            "shift_isr_right": options.get("in_shiftdir") == PIO.SHIFT_RIGHT,
            "shift_osr_right": options.get("out_shiftdir") == PIO.SHIFT_RIGHT,
            "jmp_pin": 1, "set_base": 8, "set_count": 1, "out_base": 16, "out_count": len(lows),
        }  # fmt: skip
        chip.machines[number] = self
        chip.modes |= dict.fromkeys(self.driven.values(), OUT)

    def active(self, on):
        self.running = bool(on)

    def put(self, word):
        assert len(self.state.transmit_fifo) < 4 and word < 1 << 32, "this would block"
        self.state = replace(self.state, transmit_fifo=deque([*self.state.transmit_fifo, word]))

    def get(self):
        return self.state.receive_fifo.popleft()

    def exec(self, instruction):
        _, after = next(self._steps([instruction], replace(self.state, program_counter=0)))
        self.state = replace(after, program_counter=self.state.program_counter)

    def run_to(self, time_us):
        inputs = [self.chip.level(self.pins.get(name)) for name in ("in_base", "jmp_pin")]
        values = self.state.pin_values & ~3 | inputs[0] | inputs[1] << 1
        steps = self._steps(self.code, replace(self.state, pin_values=values))
        while self.running and self.time_us < time_us:
            before, self.state = next(steps)
            for bit, number in self.driven.items():
                self.chip.set(number, self.state.pin_values >> bit & 1, self.time_us)
            self.time_us += self.cycle_us * (self.state.clock - before.clock)
            if replace(self.state, clock=before.clock) == before:  # It waits.
                self.time_us = time_us

    def _steps(self, code, state):
        return emulate(code, stop_when=lambda *_: False, initial_state=state, **self.options)


class Chip:
    """Pins are known by their GP numbers alone, as to whoever wires them."""

    def __init__(self, monkeypatch):
        self.time_us, self.machines, self.modes = 0, {}, {}
        self.edges = defaultdict(list)  # For each pin, every change's time and level
        self.watchdog_ms = self.fed_us = None
        board_in, self.to_board = os.pipe()
        self.from_board, board_out = os.pipe()
        os.set_blocking(self.from_board, False)
        self._files = [os.fdopen(board_in, "rb", 0), os.fdopen(board_out, "wb", 0)]
        pin = SimpleNamespace(IN=IN, OUT=OUT, PULL_UP=PULL_UP, __call__=self._pin)
        machine = SimpleNamespace(Pin=type("Pin", (), vars(pin))(), WDT=self._watchdog)
        rp2 = SimpleNamespace(
            PIO=PIO, asm_pio=asm_pio, StateMachine=lambda *a, **k: StateMachine(self, *a, **k)
        )
        for name, module in (("machine", machine), ("rp2", rp2)):
            monkeypatch.setitem(sys.modules, name, module)
        spec = importlib.util.find_spec("firmware_bridge.controller.pico")
        self.module = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(self.module)
        self._replace_builtins()

    def _replace_builtins(self):
        def poller():
            real = select.poll()
            return SimpleNamespace(
                register=lambda stream, event: real.register(stream.file, event), ipoll=real.poll
            )

        source, sink = self._files
        out = SimpleNamespace(write=lambda data, at, count: sink.write(data[at : at + count]))
        self.module.select = SimpleNamespace(**{**vars(select), "poll": poller})
        self.module.time = SimpleNamespace(ticks_us=lambda: int(self.time_us))
        self.module.gc = SimpleNamespace(collect=lambda: self.wait(15_000))
        self.module.sys = SimpleNamespace(
            stdin=SimpleNamespace(file=source, buffer=source),
            stdout=SimpleNamespace(file=sink, buffer=out),
        )

    def _pin(self, number, mode, pull=None, value=None):
        def access(level=None):
            if level is None:
                return self.level(number)
            assert mode == OUT and all(
                number not in each.driven.values() for each in self.machines.values()
            )
            return self.set(number, int(bool(level)))

        self.modes[number] = pull or mode
        if value is not None:
            access(value)
        return SimpleNamespace(number=number, value=access)

    def _watchdog(self, timeout):
        self.watchdog_ms = timeout
        return SimpleNamespace(feed=lambda: setattr(self, "fed_us", self.time_us))

    def level(self, number):
        return self.edges[number][-1][1] if self.edges[number] else 0

    def set(self, number, level, time_us=None):
        if level != self.level(number):
            self.edges[number].append((self.time_us if time_us is None else time_us, level))

    def pulses(self, number):
        """When each began and ended."""
        times = [time_us for time_us, _ in self.edges[number]]
        return list(zip(times[::2], times[1::2], strict=False))

    def wait(self, time_us):
        self.time_us += time_us
        for machine in self.machines.values():
            machine.run_to(self.time_us)

    def close(self):
        for file in self._files:
            file.close()
        os.close(self.to_board)
        os.close(self.from_board)
