"""The service's files, read by the programs that will use them."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
FILES = CHECKOUT / "systemd"
UNIT = (FILES / "shadeline.service").read_text()
RULES = (FILES / "70-shadeline.rules").read_text()


def run(*command):
    return subprocess.run(command, capture_output=True, text=True)


@pytest.fixture
def analyse(needs, tmp_path):
    needs(shutil.which("systemd-analyze"), "systemd")

    def analysed(unit, *command):
        # The program must exist for the unit to be valid.
        path = tmp_path / "shadeline.service"
        path.write_text(unit.replace("/opt/shadeline/current/bin/shadeline", "/bin/true"))
        return run("systemd-analyze", *command, path)

    return analysed


@pytest.mark.parametrize("drop_in", ["", (FILES / "csi.conf").read_text()], ids=["plain", "csi"])
def test_systemd_takes_the_unit(analyse, drop_in):
    verified = analyse(UNIT + drop_in, "verify", "--recursive-errors=no")
    assert (verified.returncode, verified.stderr) == (0, "")
    misspelt = (UNIT + drop_in).replace("WatchdogSec", "WatchDogSec")
    assert analyse(misspelt, "verify", "--recursive-errors=no").returncode != 0


def test_the_hardening_leaves_devices_and_generated_code_alone(analyse):
    report = json.loads(analyse(UNIT, "security", "--offline=true", "--json=short").stdout)
    applied = {row["json_field"]: row["set"] for row in report}
    assert all(applied[name] for name in ("UserOrDynamicUser", "ProtectSystem", "NoNewPrivileges"))
    harmful = (
        "PrivateDevices", "DeviceAllow", "ProtectClock", "MemoryDenyWriteExecute",
        "ProtectKernelTunables", "ProcSubset", "PrivateNetwork",
    )  # fmt: skip
    assert not any(applied[name] for name in harmful)


def test_udev_takes_the_rules(needs, tmp_path):
    own_mounts = ["unshare", "--map-root-user", "--mount"]
    needs(shutil.which("udevadm") and run(*own_mounts, "true").returncode == 0, "udev, namespaces")

    def complaints(rules):
        # udev reads its rules before it finds that the device does not exist.
        (tmp_path / "70-shadeline.rules").write_text(rules)
        script = 'mount --bind "$1" /etc/udev/rules.d && udevadm test /sys/devices/none'
        log = run(*own_mounts, "sh", "-c", script, "-", tmp_path).stderr
        return [line for line in log.splitlines() if "70-shadeline.rules:" in line]

    assert complaints(RULES) == []
    assert complaints(RULES.replace("SYMLINK", "SIMLINK"))


def test_the_shell_scripts_pass_shellcheck(needs):
    needs(shutil.which("shellcheck"), "shellcheck")
    checked = run("shellcheck", *FILES.glob("*.sh"), *CHECKOUT.glob(".ci/checks/*.sh"))
    assert checked.returncode == 0, checked.stdout


def test_the_command_names_their_folder(cli):
    assert Path(cli("systemd", "--json").lines[0]["folder"], "install.sh").is_file()
