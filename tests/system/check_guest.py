"""The installed service under a live systemd and udev. The tests share one guest, in this order."""

import json
import random
import shutil
import subprocess
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from edge.app.backup import write_backup
from edge.files.images import write_image
from edge.products.install import install
from export import keys
from export.installer import make_installer
from export.packing import export_bundle
from tests.edge.products.making import BLUE, cloth, make_station
from tests.system.guest import Guest

CHECKOUT = Path(__file__).parents[2]
STATION = "/var/lib/shadeline"
CUTS = ["running"] * 8 + ["flashing"] * 7 + ["upgrading"] * 2 + ["switching"] * 2 + ["compiling"]
CONFIGURATION = (
    'devices = "simulator"\n[lamps]\nwarm_up_s = 0\n[simulator]\npace = 0.5\nspeed_mm_s = 800\n'
)
RECORDS = f"""sudo -u fitter python3 -c '
import hashlib, json, sqlite3, sys
base = sqlite3.connect("file:{STATION}/records/records.sqlite?mode=ro", uri=True)
last = int(sys.argv[1]) or base.execute("SELECT max(id) FROM parts").fetchone()[0]
rows = base.execute("SELECT * FROM parts JOIN details USING (id) WHERE id <= ?", [last]).fetchall()
sound = base.execute("PRAGMA integrity_check").fetchone()[0]
print(json.dumps([last, len(rows), hashlib.sha256(repr(rows).encode()).hexdigest(), sound]))' """
PASSED = f"""sudo -u fitter python3 -c '
import sqlite3, sys
base = sqlite3.connect("file:{STATION}/records/records.sqlite?mode=ro", uri=True)
query = "SELECT 1 FROM parts WHERE id > ? AND outcome = ?"
sys.exit(not base.execute(query, [int(sys.argv[1]), "pass"]).fetchone())' """
# A later release, whose records no earlier one can read
MIGRATION = {
    "VERSION = 2": "VERSION = 3",
    "(_FORMAT_1, _FORMAT_2)": "(_FORMAT_1, _FORMAT_2, 'PRAGMA user_version = 3;')",
}


def make_release(folder, name, number, changes):
    source = folder / "source"
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=CHECKOUT)
    for file in listed.decode().splitlines():
        (source / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(CHECKOUT / file, source / file)
    numbered = {'\nversion = "': f'\nversion = "{number}!'}
    for file, edits in (("pyproject.toml", numbered), ("edge/records/schema.py", changes)):
        for old, new in edits.items():
            text = (source / file).read_text()
            assert old in text
            (source / file).write_text(text.replace(old, new))
    make_installer(source, folder / "srv" / name, "3.11", "x86_64")


@pytest.fixture(scope="module")
def made(tmp_path_factory, cli_process):
    folder = tmp_path_factory.mktemp("made")
    (files := folder / "srv").mkdir()
    for number, changes in ((1, {}), (2, {}), (3, MIGRATION)):
        make_release(folder, f"{number}.run", number, changes)
    # A small product with no flaw search, since the emulator is some twenty times slower
    write_image(folder / "cloth.png", cloth(BLUE))
    train = "train", "fabric", folder / "cloth.png", "--no-surface", "-o", folder / "shade"
    assert cli_process(*train).code == 0
    station = make_station(folder / "station")
    station.config.write_text(CONFIGURATION)
    export_bundle(folder / "shade", folder / "shade.bundle")
    install(station, folder / "shade.bundle")
    write_backup(station, files / "line.backup")
    (files / "line.backup").chmod(0o644)
    shutil.copy(keys.write_public_key(keys.user_key_path()), files / "key.pub")
    ids = [
        export_bundle(folder / "shade", files / f"{number}.bundle", product=f"shade {number}")
        for number in range(CUTS.count("flashing") + 2)
    ]
    stick = folder / "stick"
    subprocess.run(["mkfs.vfat", "-C", stick, "16384"], check=True)
    subprocess.run(["mcopy", "-i", stick, files / "0.bundle", files / "1.bundle", "::"], check=True)
    return SimpleNamespace(files=files, stick=stick, ids=[each.bundle_id for each in ids])


@pytest.fixture(scope="module")
def guest(made, tmp_path_factory):
    guest = Guest(tmp_path_factory.mktemp("guest"), made.files)
    try:
        guest.power_on()
        yield guest
    finally:
        guest.cut_power()


def shadeline(guest, words):
    out = guest.run(f"cd /tmp && sudo -u fitter shadeline {words} --station {STATION} --json")
    return [json.loads(line) for line in out.splitlines()]


def release(guest):
    found = guest.run("cd /opt/shadeline/current/lib/*/site-packages && ls -d shadeline-*")
    return int(found.removeprefix("shadeline-").partition("!")[0])


def active_bundle(guest):
    return json.loads(guest.run(f"cat {STATION}/jobs.json"))["orders"][-1]["bundle_id"]


def wait_until_parts_pass(guest):
    guest.wait_for("systemctl is-active shadeline")
    guest.wait_for(PASSED + "0")
    last = json.loads(guest.run(RECORDS + "0"))[0]
    guest.wait_for(PASSED + str(last))


def unit(guest, name):
    return guest.run(f"systemctl show shadeline --value -p {name}")


def test_the_first_boot_waits_for_its_devices(guest):
    assert guest.run("ls /sys/class/net") == "lo"
    guest.run("head -c 9999999 /srv/1.run >/tmp/cut.run")
    assert "is damaged" in guest.try_to("bash /tmp/cut.run")[2]
    guest.run("SUDO_USER=fitter bash /srv/1.run --no-gpu --trust /srv/key.pub")
    guest.cut_power()
    guest.power_on()
    guest.wait_for(f"shadeline status --station {STATION} | grep 'fault: the controller on'")
    assert (unit(guest, "ActiveState"), unit(guest, "NRestarts")) == ("active", "0")


def test_udev_names_a_device_with_the_picos_ids(guest):
    guest.run("modprobe dummy_hcd && modprobe g_serial idVendor=0x2e8a idProduct=0x0005")
    guest.wait_for("test $(stat -Lc %G /dev/shadeline-controller) = dialout", 30)
    guest.wait_for(f"shadeline status --station {STATION} | grep 'does not answer'", 120)
    guest.run("systemctl stop shadeline && rmmod g_serial")


def test_a_technician_restores_a_backup_and_the_sandboxed_service_grades(guest):
    shadeline(guest, "restore /srv/line.backup")
    guest.run("systemctl start shadeline")
    wait_until_parts_pass(guest)
    pid = unit(guest, "MainPID")
    facts = guest.run(f"cat /proc/{pid}/status").split("\n")
    assert {"NoNewPrivs:\t1", "Seccomp:\t2", f"CapEff:\t{0:016}"} <= set(facts)
    for place in ("/opt/shadeline", "/etc", "/home/fitter", "/usr/local/bin"):
        assert guest.try_to(f"nsenter -mt {pid} touch {place}/x")[0], place
    page = "import urllib.request as r; print(r.urlopen('http://127.0.0.1:8470/').status)"
    guest.wait_for(f'python3 -c "{page}"')
    shadeline(guest, "doctor -o /tmp/help.txt")
    assert "running: all is well" in guest.run("sed -n '/^## journalctl/,$p' /tmp/help.txt")


def test_the_watchdog_restarts_a_station_that_hangs(guest):
    pid = unit(guest, "MainPID")
    guest.run(f"kill -STOP {pid}")
    guest.wait_for("test $(systemctl show shadeline --value -p NRestarts) = 1", 180)
    wait_until_parts_pass(guest)
    assert "Watchdog timeout" in guest.run("journalctl -u shadeline --no-pager | grep -i watchdog")


def test_each_bundle_on_a_stick_is_installed_and_the_job_stays(guest, made):
    guest.plug_in(made.stick)
    guest.wait_for(f"test $(shadeline events --station {STATION} | grep -c 'USB stick') = 2")
    [job] = shadeline(guest, "job")
    assert job["product"] == "shade" and set(made.ids[:2]) < set(job["products"].values())


def test_an_upgrade_and_the_way_back(guest):
    for command, number in (("bash /srv/2.run", 2), ("shadeline downgrade", 1)):
        before = json.loads(guest.run(RECORDS + "0"))
        guest.run(command)
        wait_until_parts_pass(guest)
        assert release(guest) == number
        assert json.loads(guest.run(RECORDS + str(before[0]))) == before


def test_the_station_and_its_records_survive_every_power_cut(guest, made):
    rng, bundles = random.Random(0), iter(range(2, len(made.ids)))
    started_s = time.monotonic()
    shadeline(guest, "flash /srv/0.bundle")
    flash_s = time.monotonic() - started_s
    for number, during in enumerate(rng.sample(CUTS, len(CUTS)), 1):
        may_run = {active_bundle(guest)}
        before = json.loads(guest.run(RECORDS + "0"))
        if during == "flashing":
            may_run.add(made.ids[bundle := next(bundles)])
            guest.begin(f"sudo -u fitter shadeline flash /srv/{bundle}.bundle --station {STATION}")
            time.sleep(rng.uniform(0.5, 1.1) * flash_s)
        elif during in ("upgrading", "switching"):
            slot = guest.run("readlink /opt/shadeline/current")
            guest.begin(f"bash /srv/{3 - release(guest)}.run")
            if during == "switching":
                same = f"test $(readlink /opt/shadeline/current) = {slot}"
                guest.run(f"while {same}; do sleep 0.3; done")
            time.sleep(rng.uniform(40, 150) if during == "upgrading" else rng.uniform(0, 8))
        elif during == "compiling":
            guest.run("systemctl stop shadeline; rm -r /var/cache/shadeline/*; sync")
            guest.run("systemctl start shadeline")
        if during in ("running", "compiling"):
            time.sleep(rng.uniform(0, 8))
            before = json.loads(guest.run(RECORDS + "0"))
        guest.cut_power()
        started_s = time.monotonic()
        guest.power_on()
        wait_until_parts_pass(guest)
        [status] = shadeline(guest, "status")
        print(f"cut {number}, {during}: release {release(guest)}, {before[0]} records kept, "
              f"passing {time.monotonic() - started_s:.0f} s after power", flush=True)  # fmt: skip
        assert json.loads(guest.run(RECORDS + str(before[0]))) == before and before[3] == "ok"
        assert status["deciding"] in may_run and status["counts"]["passed"] > 0
        assert unit(guest, "NRestarts") == "0"
    crashes = [e for e in shadeline(guest, "events --since 2000-01-01") if e["kind"] == "crashed"]
    assert len(crashes) >= len(CUTS) - CUTS.count("switching")
    shadeline(guest, "replay")


def test_the_way_back_over_migrated_records_is_refused_until_a_backup_is_restored(guest):
    earlier = release(guest)
    shadeline(guest, "backup -o /tmp/before.backup")
    guest.run("bash /srv/3.run")
    assert guest.run("shadeline --version").startswith("shadeline 3!")
    wait_until_parts_pass(guest)
    assert "records.sqlite has a newer format (3)" in guest.try_to("shadeline downgrade")[2]
    assert (release(guest), unit(guest, "ActiveState")) == (3, "active")
    guest.run("systemctl stop shadeline")
    shadeline(guest, "restore /tmp/before.backup --replace")
    guest.run("shadeline downgrade && systemctl start shadeline")
    wait_until_parts_pass(guest)
    assert release(guest) == earlier
