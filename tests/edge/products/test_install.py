import io
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from edge import inspector
from edge.bundle import archive, signature
from edge.core.errors import InputError
from edge.products.install import install
from edge.products.loading import load_for_station
from edge.products.rules import earlier_version
from edge.products.state import read_state
from export.keys import signing_key, user_key_path
from tests.edge.products.making import BLUE, FAULTS, RED, cloth, repack, write_faulty


def files_of(station):
    return {path: path.read_bytes() for path in station.root.rglob("*") if path.is_file()}


def test_a_flash_switches_and_keeps_the_earlier_bundle(station, bundles):
    (old, old_id), (new, new_id) = bundles["old"], bundles["new"]
    assert read_state(station).active is None
    assert install(station, old).active == old_id
    state = install(station, new)
    assert (state.active, state.product, earlier_version(state, new_id)) == (
        new_id,
        "shirting",
        old_id,
    )
    assert install(station, new) == state == read_state(station)
    assert inspector.load(station.bundles / old_id).inspect(cloth(BLUE)).outcome == "pass"
    assert inspector.load(station.bundles / new_id).inspect(cloth(BLUE)).outcome == "reject"


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_bundle_is_refused_and_changes_nothing(station, bundles, tmp_path, cli, fault):
    install(station, bundles["old"][0])
    before = files_of(station)
    words = write_faulty(fault, bundles["new"][0], tmp_path / "faulty.bundle")
    refusal = cli("flash", tmp_path / "faulty.bundle", "--station", station.root).refusal
    assert words in refusal
    assert ".incoming" not in refusal
    assert files_of(station) == before
    assert not list(tmp_path.rglob("escaped"))


@pytest.mark.parametrize("name", ["/escaped", "a/../../escaped", "..\\escaped", "C:escaped"])
def test_no_kind_of_path_leaves_the_folder(bundles, tmp_path, name):
    packed = io.BytesIO(repack(bundles["old"][0], lambda files: files.update({name: b"x"})))
    # The check alone: nothing is unpacked.
    with pytest.raises(InputError, match="path outside"), archive.zipfile.ZipFile(packed) as opened:
        archive._check_members(opened.infolist(), archive.peek_label(packed, "b"), "b")


@given(st.data())
def test_a_change_to_any_byte_breaks_the_seal(bundles, data):
    packed = bytearray(bundles["old"][0].read_bytes())
    edges = st.integers(-400, 100)  # The zip's headers and the seal itself
    packed[data.draw(edges | st.integers(0, len(packed) - 1))] ^= data.draw(st.integers(1, 255))
    with pytest.raises(InputError):
        signature.verify(io.BytesIO(packed), "b")


def test_the_signature_is_checked_before_the_zip_is_read(station, bundles, tmp_path, monkeypatch):
    write_faulty("signed by a stranger", bundles["old"][0], tmp_path / "b")
    monkeypatch.delattr(archive.zipfile, "ZipFile")
    with pytest.raises(InputError, match="does not trust"):
        install(station, tmp_path / "b")


def test_inspection_takes_any_signer_but_no_damage(bundles, tmp_path):
    write_faulty("signed by a stranger", bundles["new"][0], tmp_path / "b")
    assert inspector.load(tmp_path / "b").inspect(cloth(RED)).outcome == "pass"
    write_faulty("changed by one byte", bundles["new"][0], tmp_path / "b")
    with pytest.raises(InputError, match="changed after signing"):
        inspector.load(tmp_path / "b")
    with pytest.raises(InputError, match="does not exist"):
        inspector.load(tmp_path / "absent")


def test_a_full_disk_refuses_the_flash(station, bundles, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1 << 20))
    with pytest.raises(InputError, match="disk is too full"):
        install(station, bundles["old"][0])


def test_flashing_again_repairs_a_damaged_bundle(station, bundles):
    path, bundle_id = bundles["old"]
    install(station, path)
    with (station.bundles / bundle_id / "manifest.json").open("a") as manifest:
        manifest.write(" ")
    with pytest.raises(InputError, match="has changed since it was signed"):
        load_for_station(station, bundle_id, "cpu")
    install(station, path)
    assert load_for_station(station, bundle_id, "cpu").inspector.kind == "fabric"


def test_flashes_at_once_take_turns(station, bundles):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda bundle: install(station, bundle[0]), bundles.values()))
    state = read_state(station)
    assert [change.kind for change in state.changes] == ["installed", "activated"] * 3
    assert {path.name for path in station.bundles.iterdir()} == set(state.bundles)
    assert set(state.bundles) == {bundle_id for _, bundle_id in bundles.values()}


def test_a_flash_killed_at_any_file_operation_leaves_a_whole_bundle(station, bundles, tmp_path):
    (old, old_id), (new, new_id) = bundles["old"], bundles["new"]
    install(station, old)
    command = [sys.executable, "-m", "tests.edge.products.killed_flash"]
    subprocess.run(
        [*command, station.root, new, tmp_path / "killed"],
        cwd=Path(__file__).parents[3],
        check=True,
    )
    actives = []
    for root in sorted((tmp_path / "killed").iterdir()):
        killed = type(station)(root)
        actives.append(read_state(killed).active)
        running = load_for_station(killed, actives[-1], "cpu").inspector
        assert running.inspect(cloth({old_id: BLUE, new_id: RED}[actives[-1]])).outcome == "pass"
        assert install(killed, new).active == new_id
        assert not [*root.rglob("*.tmp"), *root.rglob(".incoming")]
    switch = actives.index(new_id)
    assert switch > 20
    assert actives == [old_id] * switch + [new_id] * (len(actives) - switch)
    assert len(actives) - switch > 2


def test_data_and_folders_are_synced_before_the_switch(station, bundles, monkeypatch):
    path, bundle_id = bundles["old"]
    synced = []  # Inode, whether the bundle was in place, whether the switch was made

    def note(descriptor):
        in_place = (station.bundles / bundle_id).exists()
        synced.append((os.fstat(descriptor).st_ino, in_place, station.state.exists()))

    monkeypatch.setattr(os, "fsync", note)
    install(station, path)
    folder = station.bundles / bundle_id
    for written in (folder, *folder.rglob("*")):
        assert (written.stat().st_ino, False, False) in synced
    for written in (station.bundles, station.root, station.state):
        assert (written.stat().st_ino, True, False) in synced
    assert synced[-1] == (station.root.stat().st_ino, True, True)


def test_a_station_holds_no_private_key_and_refuses_to_trust_one(station, bundles):
    install(station, bundles["old"][0])
    secrets = signing_key().private_bytes_raw(), user_key_path().read_bytes().splitlines()[1]
    assert not any(secret in data for data in files_of(station).values() for secret in secrets)
    shutil.copy(user_key_path(), station.trusted_keys / "mistake.pub")
    with pytest.raises(InputError, match="is a private key"):
        install(station, bundles["new"][0])


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{"format_version": 3}', "upgrade Shadeline"),
        (
            '{"format_version": 2, "orders": [{"number": 1, "bundle_id": "0123456789abcdef"}]}',
            "not installed",
        ),
        ('{"format_version": 1, "act', "move it aside"),
        ('{"format_version": 1, "active": "0123456789abcdef"}', "not installed"),
    ],
)
def test_a_state_that_cannot_be_read_is_never_overwritten(station, bundles, text, words):
    station.state.write_text(text)
    with pytest.raises(InputError, match=words):
        install(station, bundles["old"][0])
    assert station.state.read_text() == text
