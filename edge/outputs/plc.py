"""The station's registers for a PLC: its status, and where allowed the choice of its job."""

import logging
import struct
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from pydantic import Field

from edge.core.errors import InputError
from edge.core.settings import Settings
from edge.core.workers import run_command
from edge.station.status import Status
from firmware_bridge.modbus import Parity, RtuServer, TcpServer

BEATS_PER_S = 4
MAP_VERSION = 1
STATES = ("stopped", "starting", "running", "warning", "fault", "bypass", "shadow")
OUTCOMES = (None, "pass", "reject", "review", "uninspected")
MODES = ("inspect", "shadow", "bypass")
# PLC programs hold these numbers, so a new code goes at the end.
CODES = (
    None, "ok", "off_shade", "off_limit", "shaded", "borderline", "patch", "texture", "metameric",
    "flaw", "many_marks", "unwanted_class", "off_tone", "no_route", "unknown_class", "close_call",
    "cut_off", "not_alone", "not_whole", "wrong_size", "other_length", "glare", "no_part",
    "low_signal", "other_exposure", "too_fast", "station_fault", "no_frame", "black_frame",
    "repeated_frame", "unreadable", "frame_misfit", "model_failed", "not_a_number", "not_graded",
    "unchecked", "overload", "late", "outside_view", "too_long", "too_close", "unsensed",
    "uncleared", "no_gate", "untracked", "host_lost", "interrupted",
)  # fmt: skip
OTHER_CODE, NOT_MEASURED = 999, -32768
JOB_ADDRESS = 100
NONE_YET, BUSY, DONE, REFUSED = range(4)
_NAMES = ("product", "lot", "roll", "customer")
_JOB = struct.Struct(">" + "48s" * len(_NAMES) + "2H")  # Then the metres, and the request's number

log = logging.getLogger(__name__)


class PlcSettings(Settings):
    port: str | None = Field(
        default=None, description="A serial port on which to answer a PLC by Modbus RTU."
    )
    baud: int = Field(default=19200, gt=0, description="The bus's speed.")
    parity: Parity = Field(default="even", description="even, odd or none; 8 bits, one stop bit.")
    unit: int = Field(default=1, ge=1, le=247, description="The station's address on the bus.")
    tcp_host: str | None = Field(
        default=None, description="The station's address on which to answer by Modbus TCP."
    )
    tcp_port: int = Field(default=5020, ge=1, le=65535, description="Its port.")
    chooses_job: bool = Field(
        default=False,
        description="Let the PLC choose the product, lot and roll. Modbus has no password, so "
        "anything that reaches the bus or the port then can.",
    )


@contextmanager
def open_plc(settings: PlcSettings, station: Path, status: Callable[[], Status]) -> Iterator[None]:
    registers = PlcMap(station, status, settings.chooses_job)
    with ExitStack() as servers:
        if settings.port is not None:
            bus = settings.baud, settings.parity, settings.unit
            servers.callback(RtuServer(settings.port, registers, log.warning, *bus).close)
        if settings.tcp_host is not None:
            address = settings.tcp_host, settings.tcp_port
            servers.callback(TcpServer(*address, registers, log.warning).close)
        yield


class PlcMap:
    """docs/plc.md has the map."""

    def __init__(self, station: Path, status: Callable[[], Status], writable: bool) -> None:
        self._station, self._status, self.writable = station, status, writable
        self._job = bytearray(_JOB.size)
        self._answer = 0, NONE_YET  # To the request of this number
        self._lock = threading.Lock()

    def read(self, first: int, count: int) -> bytes:
        if first >= JOB_ADDRESS and self.writable:
            return bytes(self._job[2 * (first - JOB_ADDRESS) :][: 2 * count])
        table = status_registers(self._status()) + struct.pack(">2H", *self._answer)
        return table[2 * first :][: 2 * count]

    def write(self, first: int, values: bytes) -> bool:
        at = 2 * (first - JOB_ADDRESS)
        if not 0 <= at <= _JOB.size - len(values):
            return False
        with self._lock:
            self._job[at : at + len(values)] = values
            self._take_request()
        return True

    def _take_request(self) -> None:
        """A PLC may write the same block on every scan: only a new number asks anew."""
        *names, metres, number = _JOB.unpack(self._job)
        if number and number != self._answer[0] and self._answer[1] != BUSY:
            self._answer = number, BUSY
            threading.Thread(target=self._choose, args=(names, metres, number), daemon=True).start()

    def _choose(self, names: list[bytes], metres: int, number: int) -> None:
        result = DONE
        try:
            texts = [name.partition(b"\0")[0].decode().strip() for name in names]
            options = [f"--{key}={text}" for key, text in zip(_NAMES, texts, strict=True) if text]
            if not options:
                raise InputError("it names no product, lot, roll or customer")
            run_command(self._station, "the PLC", ["job", *options, f"--after-mm={1e3 * metres}"])
        except (InputError, UnicodeDecodeError, OSError) as error:
            log.warning("the PLC's request %d is refused: %s", number, error)
            result = REFUSED
        with self._lock:
            self._answer = number, result


def status_registers(status: Status) -> bytes:
    """Numbers of 32 bits have their high word first, and wrap."""
    counts, heartbeat = status.counts, int((status.stepped_s or 0) * BEATS_PER_S) & 0xFFFF
    totals = counts.parts, counts.passed, counts.rejected, counts.review, counts.uninspected
    shade = [max(-32767, min(round(100 * each), 32767)) for each in status.last_shade or ()]
    return struct.pack(
        ">4H6I2H4h",
        *(STATES.index(status.state), heartbeat, OUTCOMES.index(status.last_outcome), MAP_VERSION),
        *(value & 0xFFFFFFFF for value in (status.last_part or 0, *totals)),
        CODES.index(status.last_code) if status.last_code in CODES else OTHER_CODE,
        MODES.index(status.mode),
        *(shade or [NOT_MEASURED] * 4),
    )
