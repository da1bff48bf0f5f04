"""Against a real sshd, which these tests start on loopback with keys of their own."""

import getpass
import os
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from edge.products.state import read_state
from export.remote import DEFAULT_FOLDER, Remote, parse_station
from tests.edge.products.making import RED, make_bundle, make_station, write_faulty

SSHD = Path("/usr/sbin/sshd")
LOGIN = f"{getpass.getuser()}@127.0.0.1"


@pytest.fixture(scope="module")
def ssh(tmp_path_factory, needs):
    """The ssh command that reaches the server."""
    needs(SSHD.exists() and (os.getuid() or Path("/run/sshd").is_dir()), "sshd and /run/sshd")
    folder = tmp_path_factory.mktemp("sshd")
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
        f'ForceCommand cd {folder} && PATH={path} sh -c "$SSH_ORIGINAL_COMMAND"\n'
    )
    command = [SSHD, "-D", "-e", "-f", folder / "sshd_config"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert "Server listening" in server.stderr.readline()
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
