"""A Modbus server, over RTU and TCP, for a plant's PLC. It moves no gate."""

import asyncio
import struct
import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Literal, Protocol

import serial

Parity = Literal["even", "odd", "none"]

READ_HOLDING, READ_INPUT, WRITE_ONE, WRITE_SEVERAL = 3, 4, 6, 16
ILLEGAL_FUNCTION, ILLEGAL_ADDRESS, ILLEGAL_VALUE = 1, 2, 3
MAX_REGISTERS = 125
MAX_FRAME_BYTES = 256
# Longer than the protocol's 3.5 characters, because USB adapters hold input for up to 16 ms.
SILENCE_S = 0.1
RETRY_S = 0.5
IDLE_S = 120.0
_COUNT_AT = {15: 6, 16: 6, 20: 2, 21: 2, 23: 10}  # Where a function has its count of bytes
_TCP_HEADER = struct.Struct(">3HB")  # Transaction, protocol, length and unit


class Registers(Protocol):
    writable: bool

    def read(self, first: int, count: int) -> bytes:
        """Fewer bytes than were asked for, if some address has none."""

    def write(self, first: int, values: bytes) -> bool: ...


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
    """As its function says. Where that is not known, the checksum alone finds the end."""
    function = request[1]
    if function in _COUNT_AT:
        at = _COUNT_AT[function]
        return at + 3 + request[at] if len(request) > at else None
    if function >= 0x80:  # A reply
        return None
    return 8 if 1 <= function <= 6 else len(request)


def answer(request: bytes, registers: Registers) -> bytes:
    """From a function and its data, without the unit or the checksum."""
    function = request[0]
    writes = function in (WRITE_ONE, WRITE_SEVERAL) and registers.writable
    if not writes and function not in (READ_HOLDING, READ_INPUT):
        return bytes([function | 0x80, ILLEGAL_FUNCTION])
    first, count = struct.unpack(">2H", request[1:5].ljust(4, b"\0"))
    values = request[3:5] if function == WRITE_ONE else request[6:]
    size = 6 + 2 * count if function == WRITE_SEVERAL else 5
    if len(request) != size or not (function == WRITE_ONE or 1 <= count <= MAX_REGISTERS):
        return bytes([function | 0x80, ILLEGAL_VALUE])
    if writes and registers.write(first, values):
        return request[:5]
    if not writes and len(values := registers.read(first, count)) == 2 * count:
        return bytes([function, len(values)]) + values
    return bytes([function | 0x80, ILLEGAL_ADDRESS])


class TcpServer:
    """On its own thread. It answers to any unit, and a silent client holds up no other."""

    def __init__(
        self, host: str, port: int, registers: Registers, warn: Callable[[str], None]
    ) -> None:
        self._address, self._registers, self._warn = (host, port), registers, warn
        self._closing = threading.Event()
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._keep_serving()), name="plc-tcp", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    async def _keep_serving(self) -> None:
        server, told = None, False
        while not self._closing.is_set():
            try:
                server = server or await asyncio.start_server(self._serve, *self._address)
            except OSError as error:
                if not told:
                    self._warn(f"Modbus TCP cannot listen ({error}); see [plc]")
                told = True
            await asyncio.sleep(RETRY_S)
        if server:
            server.close()

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        ended = OSError, EOFError, asyncio.TimeoutError, asyncio.CancelledError
        with closing(writer), suppress(*ended):
            while True:
                header = await asyncio.wait_for(reader.readexactly(_TCP_HEADER.size), IDLE_S)
                transaction, protocol, length, unit = _TCP_HEADER.unpack(header)
                if protocol or not 2 <= length <= MAX_FRAME_BYTES:
                    return
                request = await asyncio.wait_for(reader.readexactly(length - 1), IDLE_S)
                reply = answer(request, self._registers)
                writer.write(_TCP_HEADER.pack(transaction, 0, len(reply) + 1, unit) + reply)
                await asyncio.wait_for(writer.drain(), IDLE_S)


class RtuServer:
    """On its own thread. It reopens a port that goes away."""

    def __init__(
        self,
        port: str,
        registers: Registers,
        warn: Callable[[str], None],
        baud: int = 19200,
        parity: Parity = "even",
        unit: int = 1,
    ) -> None:
        self._port, self._baud, self._parity, self._unit = port, baud, parity, unit
        self._registers, self._warn = registers, warn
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
                port.write(with_crc(request[:1] + answer(request[1:-2], self._registers)))
