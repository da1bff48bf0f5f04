import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest

from edge.app.backup import MANIFEST, restore_backup, write_backup
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.products.state import read_state
from edge.station.liveness import holding
from tests.edge.products.running import recorded, running, wait_for_parts
from tests.edge.station.plant import Plant


@pytest.fixture(scope="module")
def backed_up(tmp_path_factory, taught):
    """While parts were running."""
    folder = tmp_path_factory.mktemp("backed-up")
    with Plant(folder / "station", taught, taught.mixed(9), name="line 1") as plant:
        plant.wait(lambda: plant.station.reporter.counts.parts == 6)
        plant.station.records.flush()
        (plant.folder.root / "notes.txt").write_text("the technician's")
        write_backup(plant.folder, folder / "one.backup")
        plant.finish()
    return SimpleNamespace(file=folder / "one.backup", station=plant.folder, records=plant.records)


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file() and "lock" not in path.name)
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
    with running(new) as process:
        wait_for_parts(new, process, read_state(new).active, 3)
    parts, _, gaps = recorded(new)
    assert [stored.record for stored in parts[:6]] == backed_up.records[:6]
    assert "without closing its records" in gaps[0].reason, "what ran after the backup is missing"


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
