"""mbpoll as the PLC of a simulated line, over TCP."""

import re
import shutil
import socket
import struct
import subprocess

import pytest

from edge.outputs.plc import CODES, DONE, REFUSED
from tests import manual
from tests.edge.station.plant import teach_shade
from tests.edge.web.line import events, free_port, records, running, until


def test_a_plc_reads_the_last_part_and_chooses_the_job(tmp_path, needs):
    needs(shutil.which("mbpoll"), "mbpoll")
    taught, port = teach_shade(tmp_path), free_port()

    def mbpoll(options, *values):
        command = [
            *f"mbpoll -p {port} -0 -1 -B -o 5 {options} 127.0.0.1".split(),
            *map(str, values),
        ]
        said = subprocess.run(command, capture_output=True, text=True)
        found = re.findall(r"^\[\d+\]:\s+(\d+)(?: \((-\d+)\))?", said.stdout, re.M)
        return [int(signed or plain) for plain, signed in found] or said.stdout + said.stderr

    def choose(number, *names):
        block = b"".join(name.encode().ljust(48, b"\0") for name in names)
        mbpoll("-r 100", *struct.unpack(">96H", block), 0, number)
        return until(lambda: (answer := mbpoll("-r 22 -c 2")) != [number, 1] and answer)

    plc = {"tcp_host": "127.0.0.1", "tcp_port": port, "chooses_job": True}
    with (
        running(tmp_path / "line", taught, lambda _: taught.piece(3), 2, plc=plc) as line,
        socket.create_connection(("127.0.0.1", port)) as silent,
    ):
        silent.sendall(b"\0\1\0")
        verdict = until(lambda: records(line, outcomes=("reject",)))[0].record.verdict
        code, mode, *shade = mbpoll("-t 3 -r 16 -c 6")
        assert (CODES[code], mode, mbpoll("-t 3 -r 2 -c 2")) == ("off_shade", 0, [2, 1])
        truth = [100 * each for each in (verdict.dl, verdict.dc, verdict.dh, verdict.score)]
        assert shade == pytest.approx(truth, abs=40) and min(shade) < 0

        assert choose(7, "teal", "", "", "") == [7, REFUSED]
        assert choose(8, "", "Vişne/+#", "--1", "") == [8, DONE]
        assert choose(8, "", "not asked", "", "") == [8, DONE]
        assert until(lambda: records(line, lot="Vişne/+#", roll="--1"))
        assert "by the PLC" in events(line, "activated")[-1]
        assert "Illegal data address" in mbpoll("-r 0", 5)


def test_the_manual_has_each_codes_number_and_meaning():
    section = manual.page("verdicts.md").partition("## Reason codes")[2]
    listed = re.findall(r"^(\d+)\. `(\w+)`: \w", section, re.M)
    assert [(int(number), code) for number, code in listed] == [*enumerate(CODES)][1:]
