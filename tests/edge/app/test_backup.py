import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from edge.app.backup import MANIFEST, write_backup
from edge.app.restoring import restore_backup
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.products.changes import change_job
from edge.products.state import read_state
from edge.station.liveness import holding
from edge.station.permit import write_stop
from tests.edge.products.running import recorded, running, wait_for_parts
from tests.edge.station.plant import Plant


@pytest.fixture(scope="module")
def backed_up(tmp_path_factory, taught):
    """While parts were running."""
    folder = tmp_path_factory.mktemp("backed-up")
    with Plant(folder / "station", taught, taught.mixed(9), name="line 1") as plant:
        change_job(plant.folder, None, "L1", None, 0, "cpu", None)
        plant.station.jobs.poll()
        plant.wait(lambda: plant.station.reporter.counts.parts == 6)
        plant.station.records.flush()
        (plant.folder.root / "notes.txt").write_text("the technician's")
        write_backup(plant.folder, folder / "one.backup")
        plant.finish()
    return SimpleNamespace(file=folder / "one.backup", station=plant.folder, records=plant.records)


def contents(root):
    files = (
        p
        for p in root.rglob("*")
        if p.is_file() and p.suffix in (".toml", ".json", ".npz", ".sqlite", ".pub")
    )
    return {path: path.read_bytes() for path in files}


def test_a_new_station_becomes_the_old_one_and_grades_on(backed_up, cli, tmp_path):
    new = StationFolder(tmp_path / "new")
    assert cli("key", tmp_path / "other").code == 0
    assert cli("init", new.root, "--real", "--trust", tmp_path / "other.pub").code == 0
    [done] = cli("restore", backed_up.file, "--station", new.root, "--json").lines
    assert (done["name"], done["records"], done["set_aside"]) == ("line 1", 6, None)
    assert read_state(new).products == read_state(backed_up.station).products
    assert len(list(new.trusted_keys.iterdir())) == 2 and (new.root / "notes.txt").is_file()
    assert cli("replay", "--station", new.root).code == 0
    words = "--station", new.root, "--lot", "L1", "-o", tmp_path / "lot.html", "--json"
    assert not cli("certificate", *words).lines[0]["conforms"], "more of it may have run"
    assert cli("events", "--station", new.root, "--json").lines[-1]["kind"] == "restored"
    with running(new) as process:
        wait_for_parts(new, process, read_state(new).active, 3)
    parts, _, gaps = recorded(new)
    assert [stored.record for stored in parts[:6]] == backed_up.records[:6]
    assert "restored from a backup" in gaps[0].reason


def test_a_station_in_use_is_replaced_only_when_asked_and_is_kept(backed_up, cli, tmp_path):
    station = StationFolder(tmp_path / "station")
    cli("restore", backed_up.file, "--station", station.root)
    station.config.write_text(station.config.read_text().replace("line 1", "line 2"))
    before = contents(station.root)
    with pytest.raises(InputError, match="is in use, and is unchanged"):
        restore_backup(backed_up.file, station, lambda question: False)
    with holding(station.devices_lock):
        assert "stop it" in cli("restore", backed_up.file, "--station", station.root).refusal
    assert contents(station.root) == before
    [done] = cli("restore", backed_up.file, "--station", station.root, "--replace", "--json").lines
    assert "line 2" in (Path(done["set_aside"]) / "station.toml").read_text()
    assert "line 1" in station.config.read_text()
    (tmp_path / "letter.txt").touch()
    assert "other files" in cli("restore", backed_up.file, "--station", tmp_path).refusal


def test_damage_anywhere_is_refused_or_changes_nothing(backed_up, tmp_path):
    data, damaged = backed_up.file.read_bytes(), tmp_path / "damaged.backup"
    restore_backup(backed_up.file, StationFolder(tmp_path / "whole"), bool)
    whole, refused = list(contents(tmp_path / "whole").values()), 0
    places = [*range(0, len(data), len(data) // 20), *range(len(data) - 1500, len(data), 37)]
    for at in places:
        damaged.write_bytes(data[:at] + bytes([data[at] ^ 0x55]) + data[at + 1 :])
        station = StationFolder(tmp_path / str(at))
        try:
            restore_backup(damaged, station, bool)
            assert sorted(contents(station.root).values()) == sorted(whole)
        except InputError:
            refused += 1
            assert not contents(station.root)
    assert refused > 30
    damaged.write_bytes(data[:-100])
    with pytest.raises(InputError, match="damaged"):
        restore_backup(damaged, StationFolder(tmp_path / "cut"), bool)


def test_a_backup_from_a_newer_release_or_with_a_path_outside_is_refused(backed_up, cli, tmp_path):
    station = StationFolder(tmp_path / "station")
    restore_backup(backed_up.file, station, bool)
    with zipfile.ZipFile(backed_up.file) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    with closing(sqlite3.connect(database := station.records / "records.sqlite")) as connection:
        connection.execute("PRAGMA user_version = 9")
    changes = {"records/records.sqlite": database.read_bytes()}, {"../outside": b"x"}
    for change, words in zip(changes, ("newer format (9)", "damaged"), strict=True):
        made = json.loads(files[MANIFEST])
        made["files"] |= {name: len(data) for name, data in change.items()}
        with zipfile.ZipFile(tmp_path / "odd.backup", "w") as archive:
            for name, data in (files | change | {MANIFEST: json.dumps(made)}).items():
                archive.writestr(name, data)
        assert words in cli("restore", tmp_path / "odd.backup", "--station", tmp_path / "n").refusal
        assert not contents(tmp_path / "n")


def test_a_restore_brings_back_no_bypass_nor_withdrawn_key_and_ends_no_stop(
    backed_up, cli, tmp_path
):
    station, file = StationFolder(tmp_path / "station"), tmp_path / "line.backup"
    where = "--station", station.root
    cli("restore", backed_up.file, *where)
    cli("key", tmp_path / "colleague")
    (tmp_path / "colleague.pub").rename(station.trusted_keys / "colleague.pub")
    cli("mode", "bypass", *where)
    assert "bypass" in cli("status", *where).out and "in bypass" in cli("doctor", *where).out
    cli("backup", *where, "-o", file)
    (station.trusted_keys / "colleague.pub").unlink()
    write_stop(station, "the gate is stuck")
    notes = " ".join(cli("restore", file, *where, "--replace", "--json").lines[0]["notes"])
    assert all(words in notes for words in ("set to inspect", "colleague.pub", "gate is stuck"))
    assert cli("status", *where, "--json").lines[0]["mode"] == "inspect" and station.stop.exists()
    assert len(list(station.trusted_keys.iterdir())) == 1


def test_a_damaged_station_is_saved_and_restored_and_spoils_no_good_backup(
    backed_up, cli, tmp_path
):
    station, file = StationFolder(tmp_path / "station"), tmp_path / "line.backup"
    cli("restore", backed_up.file, "--station", station.root)
    assert cli("backup", "--station", station.root, "-o", file).code == 0
    good = file.read_bytes()
    next(station.bundles.glob("*/arrays.npz")).write_bytes(b"cut")
    again = cli("backup", "--station", station.root, "-o", file)
    assert (again.code, "arrays.npz" in again.err) == (1, True)
    assert (tmp_path / "line.backup.previous").read_bytes() == good
    [done] = cli("restore", file, "--station", tmp_path / "new", "--json").lines
    assert done["records"] == 6 and "arrays.npz" in done["notes"][0]


def test_a_restore_that_was_cut_short_says_so_and_can_be_run_again(
    backed_up, cli, tmp_path, monkeypatch
):
    where = backed_up.file, "--station", tmp_path
    with monkeypatch.context() as patch:
        patch.setattr(
            Path, "replace", lambda own, to: own.rename(to) if own.name != "records" else 1 / 0
        )
        with pytest.raises(ZeroDivisionError):
            cli("restore", *where)
    assert "restore again" in cli("status", *where[1:]).refusal
    assert cli("restore", *where, "--replace").code == cli("status", *where[1:]).code == 0
