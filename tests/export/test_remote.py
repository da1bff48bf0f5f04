"""Against a real sshd, which these tests start on loopback with keys of their own."""

import getpass
import json
import os
import shlex
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import pytest

from edge.core.locks import is_locked
from edge.products.state import read_state
from export.remote import DEFAULT_FOLDER, Remote, parse_station
from tests.edge.products.making import RED, make_bundle, make_station, write_faulty
from tests.edge.products.running import running, wait_for_parts

SSHD = Path("/usr/sbin/sshd")
LOGIN = f"{getpass.getuser()}@127.0.0.1"


@pytest.fixture(scope="module")
def ssh(tmp_path_factory, needs):
    needs(SSHD.exists() and (os.getuid() or Path("/run/sshd").is_dir()), "sshd and /run/sshd")
    with serving(tmp_path_factory.mktemp("sshd")) as command:
        yield command


@contextmanager
def serving(folder):
    """Gives the ssh command that reaches the server."""
    for name in ("host", "client"):
        subprocess.run(
            ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", folder / name], check=True
        )
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    (folder / "known").write_text(f"[127.0.0.1]:{port} {(folder / 'host.pub').read_text()}")
    # Shell start-up files may reset PATH, so the server puts this shadeline on it afterwards.
    path = shlex.quote(f"{Path(sys.executable).parent}:/usr/bin:/bin")
    (folder / "sshd_config").write_text(
        f"ListenAddress 127.0.0.1:{port}\nHostKey {folder}/host\nPidFile none\nUsePAM no\n"
        f"AuthorizedKeysFile {folder}/client.pub\nStrictModes no\nPasswordAuthentication no\n"
        f'ForceCommand echo Hello && cd {folder} && PATH={path} sh -c "$SSH_ORIGINAL_COMMAND"\n'
    )
    command = [SSHD, "-D", "-e", "-f", folder / "sshd_config"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert "Server listening" in server.stderr.readline()
            threading.Thread(target=server.stderr.read, daemon=True).start()
            yield (
                f"ssh -F none -p {port} -i {folder}/client -o IdentitiesOnly=yes -o BatchMode=yes "
                f"-o IdentityAgent=none -o UserKnownHostsFile={folder}/known"
            )
        finally:
            server.terminate()


def test_flash_job_and_rollback_over_ssh_keep_names_as_text(cli, ssh, tmp_path):
    def remote(*arguments):
        return cli(*arguments, "--station", f"{LOGIN}:{station.root}", "--ssh", ssh, "--json")

    station = make_station(tmp_path / "line 1; it's $HOME")
    old, old_id = make_bundle(tmp_path, "old", product="<b>x</b>")
    new, new_id = make_bundle(tmp_path, "new", RED, product="<b>x</b>")
    assert cli("flash", old, "--station", station.root).code == 0
    assert remote("flash", new).lines[0]["active"] == new_id == read_state(station).active

    lot, roll = "Elazığ Vişne =1+1", "--x '$(echo a)' `echo b` \"*\""
    (job,) = remote("job", "--product", "<b>x</b>", "--lot", lot, f"--roll={roll}").lines
    (state,) = read_state(station).orders
    assert (job["lot"], job["roll"]) == (state.lot, state.roll) == (lot, roll)

    words = write_faulty("signed by a stranger", new, tmp_path / "faulty")
    assert words in remote("flash", tmp_path / "faulty").refusal
    assert remote("rollback").lines[0]["active"] == old_id
    assert remote("product", "set", "<b>x</b>", "--tolerance", 0.6).code == 0
    (listed,) = remote("product", "list").lines
    assert listed["specification"]["tolerance"] == 0.6
    assert remote("product", "show", "<b>x</b>").lines == [listed]
    assert "choose another" in remote("product", "remove", "<b>x</b>").refusal


def test_files_go_there_and_come_back_under_their_own_names(cli, ssh, tmp_path, monkeypatch):
    station, (bundle, bundle_id) = make_station(tmp_path / "line"), make_bundle(tmp_path, "blue")
    station.config.write_text(station.config.read_text() + "[page]\nenabled = false\n")
    there = "--station", f"{LOGIN}:{station.root}", "--ssh", ssh
    (tmp_path / "desk").mkdir()
    monkeypatch.chdir(tmp_path / "desk")
    left_before = set(Path("/var/tmp").glob("tmp.*"))
    assert cli("flash", bundle, *there).code == 0
    with running(station) as process:
        wait_for_parts(station, process, bundle_id, 3)
        for _ in range(2):
            taken = cli("capture", "größe", "--count", 1, *there, "--json").lines
        assert Path(taken[0]["sample"]).is_file() and taken[0]["sample"].startswith("größe/")
        assert len(Path("größe/graded.csv").read_text().splitlines()) == 3
        assert cli("mode", "shadow", *there).out.endswith("The mode is now shadow.\n")
        assert cli("backup", "-o", "one.backup", *there).code == 0
    Path("report").mkdir()
    Path("report/notes.txt").write_text("mine")
    assert cli("report", *there, "--json").lines[0]["page"] == "report/report.html"
    assert {"notes.txt", "parts.csv", "report.html"} <= {
        each.name for each in Path("report").iterdir()
    }
    assert "is no backup" in cli("backup", "-o", "report/notes.txt", *there).refusal
    assert Path("one.backup").stat().st_mode & 0o77 == 0

    there = "--station", f"{LOGIN}:{tmp_path / 'new'}", "--ssh", ssh
    assert cli("restore", "one.backup", *there, "--json").lines[0]["products"] == 1
    assert "absent.backup is not a file" in cli("restore", "absent.backup", *there).refusal
    assert cli("doctor", "-o", "help.txt", *there).code == 0
    support = Path("help.txt").read_text()
    assert "every one passes" in support, "the old station's events"
    assert 'mode": "shadow' not in support, "a restored station inspects"
    assert set(Path("/var/tmp").glob("tmp.*")) <= left_before


def test_several_bundles_go_to_several_stations_and_one_failure_stops_no_other(cli, ssh, tmp_path):
    near, far = (make_station(tmp_path / name) for name in ("near", "far"))
    (tmp_path / "bundles").mkdir()
    first, first_id = make_bundle(tmp_path, "first", product="blue")
    assert cli("flash", first, "--station", far.root).code == 0
    ids = [make_bundle(tmp_path / "bundles", n, product=n)[1] for n in ("blue", "also")]
    write_faulty("cut short", first, tmp_path / "bundles" / "cut.bundle")
    names = [str(near.root), f"{LOGIN}:{far.root}", f"{LOGIN}:{tmp_path / 'none'}"]
    each = [f"--station={name}" for name in names] + ["--ssh", ssh]

    done = cli("flash", tmp_path / "bundles", *each, "--json")
    lines = [json.loads(line) for line in done.out.splitlines()]
    assert done.code == 2 and [line["station"] for line in lines] == [
        *[names[0]] * 4, *[names[1]] * 4, names[2],
    ]  # fmt: skip
    assert [line.get("installed") for line in lines[4:8]] == [None, *ids, None]
    assert lines[4]["bundle"] == str(tmp_path / "bundles" / "cut.bundle")
    assert "there is no station" in lines[-1]["error"]
    assert (read_state(near).active, read_state(far).active) == (None, ids[0]) != (None, first_id)

    again = cli("flash", first, tmp_path / "bundles" / "also.bundle", "--station", far.root)
    assert "is installed already" in again.out
    assert (again.code, read_state(far).active) == (2, ids[0]), "a folder never goes back"

    assert len(cli("status", *each[:2], "--ssh", ssh, "--json").lines) == 2
    assert cli("backup", "-o", tmp_path / "all", *each[:2], "--ssh", ssh).code == 0
    assert len(list((tmp_path / "all").glob("*.backup"))) == 2
    assert "takes one --station" in cli("mode", "bypass", *each).refusal


def test_a_question_is_put_over_ssh_and_a_lost_caller_frees_the_station(ssh, tmp_path):
    station = make_station(tmp_path / "line")
    words = ["prune", "--station", f"{LOGIN}:{station.root}", "--ssh", ssh]
    pipes = dict.fromkeys(("stdin", "stderr"), subprocess.PIPE)
    command = [sys.executable, "-m", "shadeline", *words]
    with subprocess.Popen(command, start_new_session=True, **pipes) as process:
        assert process.stderr.read(15) == b"Delete for good" and is_locked(station.devices_lock)
        os.killpg(process.pid, 2)
        for _ in range(200):
            time.sleep(0.05 * is_locked(station.devices_lock))
        assert not is_locked(station.devices_lock)


def test_a_login_that_fails_is_one_line(cli, ssh):
    without_key = f"{ssh} -o PubkeyAuthentication=no"
    refusal = cli("rollback", "--station", LOGIN, "--ssh", without_key).refusal
    assert "Permission denied" in refusal
    assert "OpenSSH client" in cli("rollback", "--station", LOGIN, "--ssh", "./absent").refusal


def test_addresses_are_told_from_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "line@plant").mkdir()
    assert parse_station("pi@line-1.local") == Remote("pi@line-1.local", DEFAULT_FOLDER)
    assert parse_station("pi@[::1]:~/a b") == Remote("pi@::1", "a b")
    for folder in ("station", "line@plant", "./a@b", "a/b@c", "-oOption@host", "C:\\a@b"):
        assert parse_station(folder) is None
