"""The page's door, its metrics, and what it says when the station ends."""

import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import ExitStack
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
from prometheus_client.parser import text_string_to_metric_families

from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.station import liveness
from edge.station.status import Status
from edge.web import pin
from tests.edge.station.plant import commission, teach_shade
from tests.edge.web.line import PIN, ask, events, running, until

NAME = '=1+1 "\\ Elazığ'


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    return teach_shade(tmp_path_factory.mktemp("taught"))


@pytest.fixture(scope="module")
def line(tmp_path_factory, taught):
    root = tmp_path_factory.mktemp("line")
    with running(root, taught, lambda _: taught.piece(), name=NAME) as made:
        yield made


def test_it_is_on_loopback_at_the_lowest_priority(line):
    assert line.url.startswith("http://127.0.0.1:")
    assert os.getpriority(os.PRIO_PROCESS, line.station.page.feed.child.pid) == 19
    for path in ("/static/../server.py", "/standards/..", "/parts/x", "/parts/" + "9" * 30):
        assert ask(line.url, path)[0] == 404


@pytest.mark.parametrize(
    "headers",
    [{"Host": "elsewhere.example"}, {"Origin": "http://elsewhere.example"}, {"Origin": "null"},
     {"Content-Type": "text/plain"}],
)  # fmt: skip
def test_another_site_changes_nothing(line, headers):
    assert ask(line.url, "/do/job", {"lot": "theirs"}, **headers)[0] == 403
    assert ask(line.url, "/", Host="elsewhere.example")[0] == 403


def test_from_elsewhere_every_change_needs_the_pin_and_cannot_lock_the_line_out(line):
    def from_elsewhere(**fields):
        return ask(line.url, "/do/job", {"lot": "far", **fields}, **{"X-Forwarded-For": "x"})

    assert from_elsewhere() == {"pin": ""} and "done" in from_elsewhere(pin=PIN)
    for _ in range(pin.FREE_TRIES):
        assert from_elsewhere(pin="1") == {"pin": "Wrong PIN"}
    assert "too many wrong PINs" in from_elsewhere(pin=PIN)["refused"]
    assert "5 wrong PINs" in events(line, "alarm")[-1]
    assert ask(line.url, "/do/mode", {"mode": " bypass "}) == {"pin": ""}
    assert "refused" in ask(line.url, "/do/mode", {"mode": "off", "pin": PIN})
    assert "cannot be a name" in ask(line.url, "/do/job", {"lot": "a\0b"})["refused"]


def test_there_is_no_pin_until_one_is_set_and_it_is_not_stored(tmp_path, cli_process):
    (tmp_path / "station.toml").touch()
    guard = pin.PinGuard(StationFolder(tmp_path), print)
    with pytest.raises(InputError, match="none is set"):
        guard.check("0000", True, "")
    assert "4 to 12 digits" in cli_process("pin", "--station", tmp_path, input="12\n").refusal
    assert cli_process("pin", "--station", tmp_path, input="90817263\n").code == 0
    guard.check("90817263", True, "")
    assert "90817263" not in (tmp_path / "pin.json").read_text()


def test_idle_and_slow_viewers_lock_no_one_out(line):
    address = urlsplit(line.url)
    with ExitStack() as idle:
        for number in range(300):
            connection = idle.enter_context(
                socket.create_connection((address.hostname, address.port))
            )
            connection.sendall(b"GET / HTTP/1.1\r\nHo"[: 18 * (number % 2)])
        assert ask(line.url, "/")[0] == 200


def test_metrics_parse_and_keep_names(line):
    until(lambda: "shadeline_last_score" in ask(line.url, "/metrics")[1])
    families = text_string_to_metric_families(ask(line.url, "/metrics")[1])
    samples = [sample for family in families for sample in family.samples]
    values = {(sample.name, *sample.labels.values()): sample.value for sample in samples}
    assert values["shadeline_parts_total", "pass"] > 0 == values["shadeline_state", "fault"]
    assert 0 < values["shadeline_last_score",] < 1
    (job,) = [sample.labels for sample in samples if sample.name == "shadeline_job_info"]
    assert job["name"] == NAME


def test_a_busy_port_warns_once_and_is_taken_when_free(tmp_path, taught, caplog):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        page = {"port": busy.getsockname()[1]}
        free = lambda _: (busy.close() if "in use" in caplog.text else None) or taught.piece()  # noqa: E731
        with running(tmp_path, taught, free, page=page) as line:
            assert ask(line.url, "/")[0] == 200
    assert caplog.text.count("in use") == 1


def test_a_hang_and_a_crash_read_as_what_they_are(tmp_path, taught):
    commission(tmp_path, taught, page={"port": 0})

    def start(stack):
        command = [sys.executable, "-m", "shadeline", "run", tmp_path]
        process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        stack.callback(process.kill)
        return process, next(each for each in process.stderr if "page is at" in each).split()[-1]

    with ExitStack() as stack:
        process, url = start(stack)
        process.send_signal(signal.SIGSTOP)
        until(lambda: ">Hung<" in ask(url, "/live")[1])
        assert 'shadeline_state{state="silent"} 1' in ask(url, "/metrics")[1]
        process.kill()
        until(lambda: ">Crashed<" in ask(url, "/live")[1])
        _, url = start(stack)
        until(lambda: "restarted: it crashed" in ask(url, "/live")[1])


def test_the_live_demo_serves_its_page_until_it_is_stopped(tmp_path):
    command = [sys.executable, "-m", "shadeline", "demo", "--live", "--cloth", "-o", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(each for each in process.stderr if "page is at" in each).split()[-1]
            until(lambda: "ΔH*" in (page := ask(url, "/")[1]) and "D-2231" in page)
        finally:
            process.terminate()
            process.stderr.read()
    assert process.returncode == 0


def test_a_start_that_never_ends_is_a_fault():
    starting = Status("starting")
    assert liveness.as_seen(starting).state == "starting"
    stuck = liveness.as_seen(replace(starting, made_s=time.monotonic() - liveness.START_S - 1))
    assert stuck.state == "fault" and "hung while starting" in stuck.reason
