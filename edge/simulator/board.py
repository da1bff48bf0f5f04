"""The controller's board, simulated: pins that are attributes, and a pseudo-terminal for USB."""

import os
import random
import tempfile
import tty
from contextlib import suppress
from pathlib import Path

from firmware_bridge.controller import messages as wire

READ_BYTES = 4096


class Cable:
    """The host opens `path`, which vanishes and returns as a USB device's name does."""

    def __init__(self, rng: random.Random) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="shadeline-")
        self.path = Path(self._folder.name) / "controller"
        self.noise = 0.0  # The share of bytes that are corrupted, lost or doubled
        self.losses = 0.0  # The share of writes that vanish
        self.delay_s = 0.0  # The most by which a write is late, so that they change places
        self.echo_s = 0.0  # The same, for a second copy of each
        self.now_s = 0.0
        self._late: tuple[list[tuple[float, bytes]], list[tuple[float, bytes]]] = [], []  # In, out
        self._rng = rng
        self._ends: tuple[int, int] | None = None
        self.plug()

    def plug(self) -> None:
        if self._ends is None:
            self._ends = ours, theirs = os.openpty()
            tty.setraw(theirs)
            os.set_blocking(ours, False)
            self.path.symlink_to(os.ttyname(theirs))

    def unplug(self) -> None:
        if self._ends is not None:
            self.path.unlink()
            for end in self._ends:
                os.close(end)
            self._ends = None

    def read(self) -> bytes:
        self.write(b"")
        data = b""
        with suppress(BlockingIOError):
            data = os.read(self._ends[0], READ_BYTES) if self._ends else b""
        return self._carried(data, self._late[0])

    def write(self, data: bytes) -> None:
        if (data := self._carried(data, self._late[1])) and self._ends is not None:
            with suppress(BlockingIOError):
                os.write(self._ends[0], data)

    def _carried(self, data: bytes, late: list[tuple[float, bytes]]) -> bytes:
        """What arrives now."""
        rng = self._rng
        if data and not (self.losses and rng.random() < self.losses):
            late.append(
                (self.now_s + (self.delay_s and rng.uniform(0, self.delay_s)), self._garbled(data))
            )
            if self.echo_s:
                late.append((self.now_s + rng.uniform(0, self.echo_s), data))
        if not late:
            return b""
        due = b"".join(each for at_s, each in late if at_s <= self.now_s)
        late[:] = [each for each in late if each[0] > self.now_s]
        return due

    def close(self) -> None:
        self.unplug()
        self._folder.cleanup()

    def _garbled(self, data: bytes) -> bytes:
        if not self.noise:
            return data
        rng, garbled = self._rng, bytearray()
        for byte in data:
            if rng.random() < self.noise:
                garbled.extend(rng.choice([[], [byte, byte], [byte ^ rng.randrange(1, 256)]]))
            else:
                garbled.append(byte)
        return bytes(garbled)


class SimulatedBoard:
    """A Board whose inputs the rig sets, and whose outputs it reads."""

    def __init__(self, cable: Cable) -> None:
        self.read, self._send = cable.read, cable.write
        self.time_us = self.count = 0
        self._blocked, self._edge_us = [False, False], [0, 0]
        self.triggered = self.collected = False  # Each until the rig has taken note
        self.in_service = False
        self.lose_power()

    @property
    def lamp(self) -> int:
        """The one that is lit now; 0 is none."""
        return self._lamp if self.time_us < self._dark_at_us else 0

    def lose_power(self) -> None:
        self.gates = [False] * (1 + wire.SORT_GATES)
        self.permit = False
        self._lamp = self._dark_at_us = self.led = 0

    def block(self, sensor: int, blocked: bool) -> None:
        if blocked != self._blocked[sensor]:
            self._blocked[sensor], self._edge_us[sensor] = blocked, self.time_us

    def write(self, data: bytes) -> int:
        self._send(data)
        return len(data)

    def ticks_us(self) -> int:
        return self.time_us & wire.TIME_MASK

    def encoder(self) -> int:
        return self.count & 0xFFFF

    def is_blocked(self, sensor: int) -> bool:
        return self._blocked[sensor]

    def edge_age_us(self, sensor: int) -> int:
        return self.time_us - self._edge_us[sensor]

    def set_gate(self, number: int, energised: bool) -> None:
        self.gates[number] = energised

    def set_permit(self, energised: bool) -> None:
        self.permit = energised

    def strobe(self, lamp: int, lead_us: int, length_us: int) -> None:
        self._lamp, self._dark_at_us = lamp, self.time_us + lead_us + length_us
        self.triggered = True

    def collect_garbage(self) -> None:
        self.collected = True

    def set_led(self, colours: int) -> None:
        self.led = colours

    def feed_watchdog(self) -> None:
        """Simulated firmware cannot hang."""

    def enter_service(self) -> None:
        self.in_service = True
