"""The size cap and lost records, through `shadeline run`."""

import sqlite3
from contextlib import closing

import pytest

from edge.inference.plans import ENGINES
from edge.products.install import install
from edge.products.state import read_state
from edge.records.reader import RecordReader, Selection
from tests.edge.products.making import make_bundle, make_station, repack
from tests.edge.products.running import recorded


@pytest.fixture
def station(tmp_path):
    station = make_station(tmp_path / "station")
    install(station, make_bundle(tmp_path, "blue")[0])
    return station


@pytest.fixture
def run(cli, station):
    def run_parts(parts, cap="20000"):
        station.config.write_text(
            'devices = "simulator"\npage.enabled = false\nlamps.warm_up_s = 0\n'
            f"[records]\nsize_cap_mb = {cap}\nkeep_passed_one_in = 1\n"
            f"[simulator]\npace = 0\nparts = {parts}\n"
        )
        result = cli("run", station.config)
        assert result.code == 0, result.err
        return result.err

    return run_parts


def pictures(station):
    with RecordReader(station.records) as reader:
        return len(list(reader.records(Selection(with_picture=True))))


def test_a_cap_under_what_is_stored_deletes_nothing_until_it_is_meant(run, station, cli, typing_in):
    run(60)
    for count in (62, 64):
        assert "size_cap_mb = 2 leaves no room" in run(2, cap="2.000")
        assert pictures(station) == count
    assert "nothing was deleted" in cli("prune", "--station", station.root).refusal
    assert pictures(station) == 64
    assert cli("prune", "--station", station.root, "--yes").code == 0
    assert 0 < pictures(station) < 30
    assert sum(file.stat().st_size for file in station.records.iterdir()) < 2e6
    assert "leaves no room" not in run(30, cap="2.000")
    assert pictures(station) < 30 and len(recorded(station)[0]) == 94


def delete_rows(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("DELETE FROM parts")


@pytest.mark.parametrize(
    "empty", [lambda path: path.write_bytes(b""), lambda path: path.unlink(), delete_rows]
)
def test_an_emptied_database_is_a_gap_and_a_warning(run, station, empty):
    run(3)
    empty(station.records / "records.sqlite")
    assert "WARNING the record database was emptied" in run(2)
    assert "emptied" not in run(2)
    parts, _, gaps = recorded(station)
    assert len(parts) == 4 and sum("emptied" in gap.reason for gap in gaps) == 1


def test_unused_bundles_and_engines_go_first_and_replay_keeps_its_own(run, station, cli, tmp_path):
    run(2, cap="8")
    replayable = read_state(station).active
    versions = []
    for number in range(5):
        padded = repack(
            tmp_path / "blue.bundle", lambda files, n=number: files.update(x=bytes(1_500_000 + n))
        )
        (tmp_path / "next.bundle").write_bytes(padded)
        versions.append(install(station, tmp_path / "next.bundle").active)
    engine = station.cache / ENGINES / "0123456789abcdef-01234567.plan"
    engine.parent.mkdir(parents=True)
    engine.write_bytes(bytes(1_000_000))
    run(2, cap="8")
    left = {path.name for path in station.bundles.iterdir()}
    assert not engine.exists() and left == {replayable, *versions[1:]}
    assert pictures(station) == 4 and cli("replay", "--station", station.root).code == 0
    for version in (*versions[3:0:-1], replayable):
        assert cli("rollback", "--station", station.root, "--json").lines[0]["active"] == version
