import io
import logging
import os
import re
import select
import threading
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge.core.events import one_line
from edge.outputs.log import ConsoleSettings, open_log

log = logging.getLogger("edge.test")


@pytest.fixture
def terminal():
    screen, port = os.openpty()
    yield screen, os.ttyname(port)
    os.close(screen)
    os.close(port)


def read_until(screen, ending, poke=lambda: None):
    heard, deadline_s = b"", time.monotonic() + 30
    while ending not in heard:
        assert time.monotonic() < deadline_s, heard[-500:]
        if select.select([screen], [], [], 0.2)[0]:
            heard += os.read(screen, 65536)
        else:
            poke()
    return heard.decode(errors="replace")


@given(st.text(st.characters()))
def test_any_text_is_one_printable_line(text):
    assert one_line(text).isprintable()
    assert one_line(text) == text or not text.isprintable()


def test_names_stay_text_on_the_console_and_in_the_journal(terminal):
    journal = io.StringIO()
    with open_log(ConsoleSettings(port=terminal[1]), journal):
        log.warning("lot <b>x</b> =1+1 Elazığ Vişne %s\n\x1b[2J.")
    line = read_until(terminal[0], b"\n")
    assert re.fullmatch(r"\d{4}-\d\d-\d\d [\d:.]{12} WARNING .*\r\n", line)
    assert line.endswith("lot <b>x</b> =1+1 Elazığ Vişne %s\\n\\x1b[2J.\r\n")
    assert journal.getvalue() == line.replace("\r", "")


def test_a_blocked_console_holds_up_nobody_and_counts_what_it_lost(terminal):
    with open_log(ConsoleSettings(port=terminal[1]), io.StringIO()):
        flood = threading.Thread(target=lambda: [log.info(f"part {n:200}") for n in range(5000)])
        flood.start()
        flood.join(30)
        assert not flood.is_alive()
        log.error("lamp dead")
        heard = read_until(terminal[0], b"lamp dead\r\n")
    lost = sum(map(int, re.findall(r"(\d+) log lines were lost", heard)))
    assert lost > 0
    assert lost + heard.count("part") == 5000


def test_a_missing_console_is_reported_once_and_used_when_it_appears(terminal, tmp_path):
    journal, port = io.StringIO(), tmp_path / "console"
    with open_log(ConsoleSettings(port=str(port)), journal):
        while "cannot be written" not in journal.getvalue():
            log.info("unseen")
            time.sleep(0.01)
        port.symlink_to(terminal[1])
        log.info("seen now")
        assert "log lines were lost" in read_until(terminal[0], b"seen now")
    assert journal.getvalue().count("cannot be written") == 1


def test_the_journal_gets_priorities_and_no_second_date(tmp_path, monkeypatch):
    with (tmp_path / "journal").open("w") as stream:
        file = os.fstat(stream.fileno())
        monkeypatch.setenv("JOURNAL_STREAM", f"{file.st_dev}:{file.st_ino}")
        with open_log(ConsoleSettings(), stream):
            log.info("started")
            log.error("lamp dead")
    assert (tmp_path / "journal").read_text() == "<6>started\n<3>lamp dead\n"
