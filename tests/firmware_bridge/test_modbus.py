import re
import shutil
import subprocess
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.outputs.plc import PlcMap
from edge.station.status import Counts, Status
from firmware_bridge.modbus import RtuServer, answer, last_request, with_crc

SNAPSHOT = Status(
    "running", counts=Counts(70_000, 5, 3, 2), last_part=66_000, last_outcome="reject",
    stepped_s=65_576 / 4,
)  # fmt: skip


class Bus:
    """A pair of pseudo-terminals, with mbpoll as the PLC."""

    def __init__(self, folder):
        self.station, self.plc = folder / "station", folder / "plc"
        self.snapshot, self.warnings = Status("starting"), []
        self.plug()
        self.mirror = RtuServer(
            str(self.station),
            PlcMap(folder, lambda: self.snapshot, writable=False),
            self.warnings.append,
            parity="none",
            unit=7,
        )

    def plug(self):
        ends = [f"pty,raw,echo=0,link={end}" for end in (self.station, self.plc)]
        self._socat = subprocess.Popen(["socat", *ends])
        while not (self.station.exists() and self.plc.exists()):
            time.sleep(0.01)

    def unplug(self):
        self._socat.terminate()
        self._socat.wait()

    def close(self):
        self.mirror.close()
        self.unplug()

    def mbpoll(self, options, *values, unit=7, timeout_s=5):
        fixed = f"mbpoll -m rtu -b 19200 -P none -a {unit} -0 -1 -B -o {timeout_s} {options}"
        done = subprocess.run([*fixed.split(), self.plc, *values], capture_output=True, text=True)
        return done.stdout + done.stderr

    def read(self, options):
        for _ in range(20):  # The mirror may still be opening its port.
            if values := re.findall(r"^\[\d+\]:\s+(\d+)", self.mbpoll(options, timeout_s=1), re.M):
                return [int(value) for value in values]
        pytest.fail(f"no answer: {self.warnings}")


@pytest.fixture
def bus(needs, tmp_path):
    needs(shutil.which("socat") and shutil.which("mbpoll"), "socat and mbpoll")
    with closing(Bus(tmp_path)) as made:
        yield made


@pytest.mark.parametrize("table", [3, 4])
def test_a_plc_reads_the_map_as_input_or_holding_registers(bus, table):
    bus.snapshot = SNAPSHOT
    assert bus.read(f"-t {table} -r 0 -c 4") == [2, 40, 2, 1]
    assert bus.read(f"-t {table}:int -r 4 -c 6") == [66_000, 70_010, 70_000, 5, 3, 2]


def test_writes_and_other_addresses_are_refused_and_other_units_ignored(bus):
    assert bus.read("-t 3 -r 0") == [1]
    assert "Illegal function" in bus.mbpoll("-t 4 -r 0", "2")
    assert "Illegal function" in bus.mbpoll("-t 4 -r 0", "2", "2")
    assert "Illegal function" in bus.mbpoll("-t 0 -r 0", "1")
    assert "Illegal data address" in bus.mbpoll("-t 3 -r 23 -c 2")
    assert "timed out" in bus.mbpoll("-t 3 -r 0", unit=8, timeout_s=0.3)
    assert bus.read("-t 3 -r 0") == [1]


def test_the_mirror_returns_after_its_adapter_is_replugged(bus):
    assert bus.read("-t 3 -r 3") == [1]
    bus.unplug()
    bus.plug()
    assert bus.read("-t 3 -r 3") == [1]
    assert len(bus.warnings) == 1


def test_the_checksum_of_a_published_frame():
    assert with_crc(bytes.fromhex("010502000007")).hex() == "0105020000078db0"


@given(st.binary(max_size=200), st.integers(0, 0xFFFF), st.integers(0, 0xFFFF))
def test_a_request_is_found_after_any_noise_and_always_answered(noise, first, count):
    request = with_crc(bytes([7, 4]) + first.to_bytes(2, "big") + count.to_bytes(2, "big"))
    assert last_request(noise + request, 7) == request
    reply = answer(request[1:-2], PlcMap(None, lambda: SNAPSHOT, writable=False))
    assert (reply[0] == 4) == (count > 0 and first + count <= 24)


@given(st.sampled_from([3, 4, 6, 16, 23]), st.binary(max_size=12))
def test_any_bytes_are_answered_or_refused(function, data):
    reply = answer(bytes([function]) + data, PlcMap(None, lambda: SNAPSHOT, writable=False))
    assert reply[0] & 0x7F == function and (reply[0] < 0x80) <= (len(data) == 4)


@given(st.integers(0, 63))
def test_a_damaged_request_gets_no_answer(bit):
    request = bytearray(with_crc(bytes([7, 3, 0, 0, 0, 4])))
    request[bit // 8] ^= 1 << bit % 8
    assert last_request(bytes(request), 7) is None


@pytest.mark.parametrize(
    "body", ["1600040002000f", "170003000600 0e000102 00ff", "2b0e0100", "1804de", "07", "410102"]
)
def test_any_other_function_is_answered_as_illegal(body):
    request = with_crc(bytes.fromhex("07" + body))
    assert last_request(b"\x07" + request, 7) == request
    reply = answer(request[1:-2], PlcMap(None, lambda: SNAPSHOT, writable=True))
    assert reply == bytes([request[1] | 0x80, 1])
