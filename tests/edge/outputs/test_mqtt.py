"""A simulated line, and Debian's mosquitto with TLS and a password."""

import json
import shutil
import signal
import subprocess
import sys
from contextlib import ExitStack, contextmanager
from urllib.parse import quote

import pytest

from edge.products.changes import change_job
from tests.edge.station.plant import commission, teach_shade
from tests.edge.web.line import free_port, records, running, until

NAME = 'Hat "1"/+# İ'
MOSQUITTO = shutil.which("mosquitto", path="/usr/sbin:/usr/bin")


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    return teach_shade(tmp_path_factory.mktemp("taught"))


class Broker:
    """Its one subscriber has a session that lasts, so it misses nothing that the broker takes."""

    def __init__(self, folder):
        self.folder, self.port = folder, free_port()
        self._run(
            "openssl req -x509 -newkey ed25519 -nodes -keyout key.pem -out ca.pem -subj /CN=broker "
            "-addext subjectAltName=IP:127.0.0.1"
        )
        self._run("mosquitto_passwd -c -b passwords line secret")
        (folder / "secret").write_text("secret\r\n")
        (folder / "conf").write_text(
            f"user root\nlistener {self.port} 127.0.0.1\ncertfile ca.pem\nkeyfile key.pem\n"
            "password_file passwords\npersistence true\nmax_queued_messages 0\n"
        )
        self.settings = {
            "host": "127.0.0.1", "port": self.port, "ca_file": str(folder / "ca.pem"),
            "username": "line", "password_file": str(folder / "secret"),
        }  # fmt: skip

    def _run(self, command):
        subprocess.run(command.split(), cwd=self.folder, check=True, capture_output=True)

    @contextmanager
    def up(self):
        listen = (
            f"mosquitto_sub -h 127.0.0.1 -p {self.port} --cafile ca.pem -u line -P secret "
            "-c -i plant -q 1 -t # -F %j"
        )
        with ExitStack() as stack, (self.folder / "heard").open("a") as heard:
            options = {"cwd": self.folder, "stderr": subprocess.PIPE, "text": True}
            broker = stack.enter_context(subprocess.Popen([MOSQUITTO, "-c", "conf"], **options))
            stack.callback(broker.terminate)
            next(line for line in broker.stderr if "running" in line)
            listener = stack.enter_context(
                subprocess.Popen(listen.split(), stdout=heard, **options)
            )
            stack.callback(listener.terminate)
            next(line for line in broker.stderr if "as plant" in line)
            yield

    def heard(self, kind):
        lines = (self.folder / "heard").read_text("utf-8").split("\n")[:-1]
        topic = f"shadeline/{quote(NAME, safe='')}/{kind}"
        return [json.loads(m["payload"]) for m in map(json.loads, lines) if m["topic"] == topic]


@pytest.fixture
def broker(tmp_path, needs):
    needs(MOSQUITTO and shutil.which("mosquitto_sub"), "mosquitto and mosquitto-clients")
    return Broker(tmp_path)


def test_nothing_is_lost_while_the_broker_is_away(broker, tmp_path, taught):
    def piece(number):
        return taught.piece(5.0 * (number % 3 == 0))

    with ExitStack() as later:
        tables = {"name": NAME, "mqtt": broker.settings}
        with running(tmp_path / "line", taught, piece, 4, **tables) as line:
            with broker.up():
                change_job(line.folder, lot=NAME, roll="R1")
                until(lambda: [each for each in broker.heard("parts") if each["roll"] == "R1"])
            change_job(line.folder, roll="R2")
            until(lambda: len(records(line, roll="R2")) > 10)
            later.enter_context(broker.up())
            until(lambda: [each for each in broker.heard("parts") if each["roll"] == "R2"])
        until(lambda: broker.heard("status")[-1]["state"] == "stopped")
        until(lambda: broker.heard("events")[-1]["kind"] == "stopped")
    parts = {each["record"]: (each["lot"], each["outcome"]) for each in broker.heard("parts")}
    assert parts == {s.id: (s.record.job.lot, s.record.verdict.outcome) for s in records(line)}
    roll, own = broker.heard("rolls")[-1], records(line, roll="R1")
    assert (roll["roll"], roll["last_record"], len(roll["code_555"])) == ("R1", own[-1].id, 3)
    assert roll["pass"] == sum(each.record.verdict.outcome == "pass" for each in own)


def test_a_crash_leaves_the_will_and_an_untrusted_broker_gets_nothing(broker, tmp_path, taught):
    def start(stack, name, settings):
        commission(tmp_path / name, taught, name=NAME, mqtt=settings)
        command = [sys.executable, "-m", "shadeline", "run", tmp_path / name]
        process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        stack.callback(process.kill)
        return process

    with broker.up(), ExitStack() as stack:
        wary = start(stack, "wary", broker.settings | {"ca_file": None})
        next(line for line in wary.stderr if "not trusted" in line)
        wary.kill()
        assert broker.heard("status") == []
        process = start(stack, "line", broker.settings)
        until(lambda: broker.heard("status"))
        process.send_signal(signal.SIGKILL)
        until(lambda: broker.heard("status")[-1]["state"] == "offline")
