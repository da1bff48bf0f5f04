"""A read-only Modbus RTU mirror of the station, for a plant's PLC. It moves no gate."""

import struct
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import serial

State = Literal["stopped", "starting", "running", "warning", "fault", "bypass", "shadow"]
Outcome = Literal["pass", "reject", "review", "uninspected"]
Parity = Literal["even", "odd", "none"]

MAP_VERSION = 1
STATE_CODES = {
    "stopped": 0, "starting": 1, "running": 2, "warning": 3, "fault": 4, "bypass": 5, "shadow": 6,
}  # fmt: skip
OUTCOME_CODES = {None: 0, "pass": 1, "reject": 2, "review": 3, "uninspected": 4}


READ_HOLDING, READ_INPUT = 3, 4
ILLEGAL_FUNCTION, ILLEGAL_ADDRESS, ILLEGAL_VALUE = 1, 2, 3
MAX_REGISTERS = 125
MAX_FRAME_BYTES = 256
# Longer than the protocol's 3.5 characters, because USB adapters hold input for up to 16 ms.
SILENCE_S = 0.1
RETRY_S = 0.5


@dataclass(frozen=True)
class PlcSnapshot:
    state: State
    heartbeat: int = 0
    parts: int = 0
    passed: int = 0
    rejected: int = 0
    review: int = 0
    uninspected: int = 0
    last_part: int = 0
    last_outcome: Outcome | None = None


def registers(snapshot: PlcSnapshot) -> bytes:
    """The whole map. Numbers of 32 bits have their high word first, and wrap."""
    state, outcome = STATE_CODES[snapshot.state], OUTCOME_CODES[snapshot.last_outcome]
    words = (state, snapshot.heartbeat & 0xFFFF, outcome, MAP_VERSION)
    counts = (snapshot.passed, snapshot.rejected, snapshot.review, snapshot.uninspected)
    longs = (snapshot.last_part, snapshot.parts, *counts)
    return struct.pack(">4H6I", *words, *(value & 0xFFFFFFFF for value in longs))


def with_crc(body: bytes) -> bytes:
    crc = 0xFFFF
    for byte in body:
        crc ^= byte
        for _ in range(8):
            crc = (crc >> 1) ^ 0xA001 if crc & 1 else crc >> 1
    return body + crc.to_bytes(2, "little")


def last_request(heard: bytes, unit: int) -> bytes | None:
    """The request to this unit that `heard` ends with, whatever noise or traffic came before."""
    for start in range(len(heard) - 3):
        frame = heard[start:]
        if frame[0] == unit and len(frame) == _length(frame) and with_crc(frame[:-2]) == frame:
            return frame
    return None


def _length(request: bytes) -> int | None:
    function = request[1]
    if function in (15, 16):  # The writes that carry a byte count
        return 9 + request[6] if len(request) > 6 else None
    if function in (7, 11, 12, 17):  # Diagnostics without data
        return 4
    return 8 if 1 <= function <= 8 else None


def answer(request: bytes, table: bytes) -> bytes:
    unit, function = request[:2]
    fault = ILLEGAL_FUNCTION
    if function in (READ_HOLDING, READ_INPUT):
        first, count = struct.unpack_from(">2H", request, 2)
        values = table[2 * first : 2 * (first + count)]
        if count and len(values) == 2 * count:
            return with_crc(bytes([unit, function, len(values)]) + values)
        fault = ILLEGAL_ADDRESS if 1 <= count <= MAX_REGISTERS else ILLEGAL_VALUE
    return with_crc(bytes([unit, function | 0x80, fault]))


class PlcMirror:
    """A Modbus server on its own thread. It reopens a port that goes away."""

    def __init__(
        self,
        port: str,
        snapshot: Callable[[], PlcSnapshot],
        warn: Callable[[str], None],
        baud: int = 19200,
        parity: Parity = "even",
        unit: int = 1,
    ) -> None:
        self._port, self._baud, self._parity, self._unit = port, baud, parity, unit
        self._snapshot, self._warn = snapshot, warn
        self._failing = False
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._keep_serving, name="plc", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _keep_serving(self) -> None:
        while not self._closing.is_set():
            try:
                with self._open() as port:
                    self._failing = False
                    self._serve(port)
            except Exception as error:  # Serial ports also fail with termios.error and ValueError.
                if not self._failing:
                    self._warn(f"the PLC's port cannot be used ({error}); check its adapter")
                self._failing = True
                self._closing.wait(RETRY_S)

    def _open(self) -> serial.Serial:
        return serial.Serial(
            self._port,
            self._baud,
            parity=self._parity[0].upper(),
            timeout=SILENCE_S,
            write_timeout=RETRY_S,
            exclusive=True,
        )

    def _serve(self, port: serial.Serial) -> None:
        turnaround_s = max(3.5 * 11 / self._baud, 0.00175)
        heard = b""
        while not self._closing.is_set():
            chunk = port.read(max(1, port.in_waiting))
            heard = (heard + chunk)[-MAX_FRAME_BYTES:] if chunk else b""
            if request := last_request(heard, self._unit):
                heard = b""
                time.sleep(turnaround_s)
                port.write(answer(request, registers(self._snapshot())))
