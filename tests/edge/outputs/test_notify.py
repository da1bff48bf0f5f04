import os
import socket

import pytest

from edge.outputs.systemd import Notifier


@pytest.fixture(params=["path", "abstract"])
def systemd(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # A socket's path must be short.
    name = "notify" if request.param == "path" else f"@shadeline-test-{os.getpid()}"
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as listener:
        listener.bind(name.replace("@", "\0"))
        listener.setblocking(False)
        yield listener, {"NOTIFY_SOCKET": name, "WATCHDOG_USEC": "8000000"}


def heard(listener):
    messages = []
    while True:
        try:
            messages.append(listener.recv(4096).decode())
        except BlockingIOError:
            return messages


def test_a_life_from_start_to_stop(systemd):
    notifier = Notifier(systemd[1])
    notifier.extend_start(90)
    notifier.ready()
    notifier.status("lot x\nREADY=1")
    notifier.status("lot x\nREADY=1")
    notifier.stopping()
    assert heard(systemd[0]) == [
        "EXTEND_TIMEOUT_USEC=90000000", "READY=1", "STATUS=lot x\\nREADY=1", "STOPPING=1",
    ]  # fmt: skip


def test_the_watchdog_is_fed_by_progress_alone_and_sparingly(systemd):
    now_s = 0.0
    notifier = Notifier(systemd[1], lambda: now_s)
    now_s = 60.0
    assert heard(systemd[0]) == []
    for _ in range(400):
        notifier.progress(now_s)
        now_s += 1 / 128
    assert heard(systemd[0]) == ["WATCHDOG=1"] * 4
    notifier.progress(now_s)
    heard(systemd[0])
    stalled_s, now_s = now_s, now_s + 60
    notifier.progress(stalled_s)
    assert heard(systemd[0]) == []


def test_a_full_socket_does_not_block_and_the_status_is_sent_again(systemd):
    notifier = Notifier(systemd[1])
    for number in range(5000):
        notifier.status(str(number))
    assert "STATUS=4999" not in heard(systemd[0])
    notifier.status("4999")
    assert heard(systemd[0]) == ["STATUS=4999"]
