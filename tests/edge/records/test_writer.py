import os
import shutil
import signal
import sqlite3
import subprocess
import sys
import threading
import time
from dataclasses import replace

import numpy as np
import pytest

from edge.checks.verdict import Verdict
from edge.core.errors import InputError
from edge.core.events import Event
from edge.records import archive, writer
from edge.records.cap import RecordSettings
from edge.records.database import Database
from edge.records.reader import RecordReader, Selection
from edge.records.record import Gap, Mark
from edge.records.writer import RecordWriter
from tests.edge.records.samples import JOB, measurement, picture, record


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def start(tmp_path, warnings):
    writers = []

    def open_writer(settings=None, **options):
        settings = RecordSettings(**(settings or {}))
        writers.append(RecordWriter(tmp_path, settings, warnings.append, **options))
        return writers[-1]

    yield open_writer
    for each in writers:
        each.close()


def contents(folder):
    with RecordReader(folder) as reader:
        return [stored.record.part for stored in reader.records()], reader.gaps()


def pictured(folder):
    with RecordReader(folder) as reader:
        return [stored.record.part for stored in reader.records(Selection(with_picture=True))]


def test_a_record_comes_back_whole(tmp_path, start, warnings):
    job = replace(JOB, lot="'); DROP TABLE parts; --", roll="Elazığ Vişne", continuous=True)
    bare = replace(record(2), verdict=Verdict("uninspected", "no frame"), position_mm=None)
    records = start()
    records.add(record(1, "reject", job), measurement(), picture)
    records.add(bare)
    records.event(Event("activated", "navy", "b1", 120.0))
    records.close()
    with RecordReader(tmp_path) as reader:
        assert [stored.record for stored in reader.records()] == [record(1, "reject", job), bare]
        assert [stored.id for stored in reader.records(Selection(lot=job.lot))] == [1]
        assert np.array_equal(reader.measurement(1)["grid"], measurement()["grid"])
        assert reader.picture(1).startswith(b"\xff\xd8") and reader.picture(2) is None
        assert [event for _, event in reader.events()] == [Event("activated", "navy", "b1", 120.0)]
        assert reader.gaps() == [] and warnings == []


def test_pictures_of_all_that_failed_and_a_sample_of_the_rest(tmp_path, start):
    records = start({"keep_passed_one_in": 4})
    for part, outcome in enumerate(["pass"] * 6 + ["reject", "review", "uninspected"]):
        records.add(record(part, outcome), measurement(), picture)
    records.flush()
    assert pictured(tmp_path) == [0, 4, 6, 7, 8]


def test_a_picture_that_fails_costs_no_record(tmp_path, start):
    records = start()
    records.add(record(1, "reject"), measurement(), lambda: 1 / 0)
    records.flush()
    assert pictured(tmp_path) == [1] and "could not be drawn" in records.warning


def test_a_verdict_that_cannot_be_stored_is_a_gap_and_the_rest_go_on(tmp_path, start):
    records = start()
    records.add(record(1, verdict=Verdict("reject", "far off", score=1e300)))
    records.add(record(2))
    records.flush()
    parts, (gap,) = contents(tmp_path)
    assert parts == [2] and (gap.first_part, gap.parts) == (1, 1)


def test_a_name_that_is_not_unicode_costs_no_record(tmp_path, start):
    records = start()
    records.add(record(1, job=replace(JOB, lot="Vi\udcfene")))
    records.event(Event("activated", "Vi\udcfene"))
    records.gap(Gap("lost", 1, 7, replace(JOB, lot="Vi\udcfene")))
    records.flush()
    assert contents(tmp_path)[0] == [1]


KILLED = """
import sys, time
from pathlib import Path
from edge.records.cap import RecordSettings
from edge.records.writer import RecordWriter
from tests.edge.records.samples import record
records = RecordWriter(Path(sys.argv[1]), RecordSettings(), print)
for part in range(50):
    records.add(record(part))
print("added", flush=True)
time.sleep(60)
"""


@pytest.mark.realtime
def test_a_kill_a_second_later_loses_nothing_and_leaves_a_gap(tmp_path, start):
    with subprocess.Popen([sys.executable, "-c", KILLED, tmp_path], stdout=subprocess.PIPE) as host:
        assert host.stdout.readline() == b"added\n"
        time.sleep(1)
        os.kill(host.pid, signal.SIGKILL)
    records = start()
    assert records.last == Mark(7, 49, 24500.0)
    records.close()
    start().close()
    parts, (gap,) = contents(tmp_path)
    assert parts == list(range(50))
    assert "without closing" in gap.reason and gap.job == JOB and gap.start_s < gap.end_s


def test_commits_are_synced(tmp_path):
    database = Database(tmp_path / "records.sqlite")
    assert database._value("PRAGMA synchronous") == 2
    database.close()


@pytest.fixture
def disk():
    class Disk(Database):
        full = False

        def append(self, batch):
            if Disk.full:
                raise sqlite3.OperationalError("database or disk is full")
            super().append(batch)

    return Disk


def test_a_full_disk_holds_records_then_counts_the_rest(tmp_path, start, disk, monkeypatch):
    monkeypatch.setattr(archive, "HELD_RECORDS", 10)
    records = start(database=disk)
    disk.full = True
    for part in range(25):
        records.add(record(part, "reject"), measurement(), picture)
        records.flush()
    assert "disk is full" in records.warning
    assert [(gap.first_part, gap.parts) for gap in contents(tmp_path)[1]] == [(10, 15), (0, 10)]
    disk.full = False
    records.flush()
    parts, gaps = contents(tmp_path)
    assert parts == list(range(10)) and [
        (gap.parts, gap.job, gap.from_mm, gap.to_mm) for gap in gaps
    ] == [(15, JOB, 5000, 12500)]
    assert records.warning is None


def test_gaps_outlive_restarts_on_a_full_disk(tmp_path, start, disk):
    disk.full = True
    records = start(database=disk)
    for part in range(5):
        records.add(record(part))
    records.close(clean=False)
    again = start(database=disk)
    assert again.last.part == 4
    again.close()
    disk.full = False
    start(database=disk).close()
    assert [gap.parts for gap in contents(tmp_path)[1]] == [5, None]
    assert start().last.part == 4


def test_a_file_that_cannot_grow_gives_up_pictures_for_measurements(tmp_path, start):
    class Small(Database):
        def __init__(self, path):
            super().__init__(path)
            self._connection.execute("PRAGMA max_page_count = 200")

    records = start(database=Small)
    for part in range(300):
        records.add(record(part, "reject"), measurement(10_000), picture)
        if part % 5 == 4:
            records.flush()
    assert contents(tmp_path) == (list(range(300)), [])
    assert "disk is full" in records.warning


def test_a_stalled_disk_never_stalls_the_line(tmp_path, start, monkeypatch):
    monkeypatch.setattr(writer, "QUEUE_RECORDS", 20)
    stalled, released = threading.Event(), threading.Event()

    class Stalled(Database):
        def append(self, batch):
            stalled.set()
            released.wait(30)
            super().append(batch)

    records = start(database=Stalled)
    records.add(record(0))
    assert stalled.wait(30)
    for part in range(1, 100):
        records.add(record(part))
    released.set()
    records.close()
    parts, gaps = contents(tmp_path)
    assert parts == list(range(21)) and [(gap.first_part, gap.parts) for gap in gaps] == [(21, 79)]


def test_the_cap_drops_pictures_then_warns_then_drops_measurements(tmp_path, start, warnings):
    records = start({"size_cap_mb": 1})
    states = []
    for part in range(1000):
        records.add(record(part, "reject"), measurement(2000), picture)
        if part % 20 == 19:
            records.flush()
            kept = contents(tmp_path)[0]
            states.append((0 in pictured(tmp_path), bool(warnings), kept[0] == 0))
    order = list(dict.fromkeys(states))
    assert order == [
        (True, False, True),
        (False, False, True),
        (False, True, True),
        (False, True, False),
    ]
    assert states.count((False, True, True)) >= 4
    records.close()
    parts, (gap,) = contents(tmp_path)
    assert parts == list(range(gap.parts, 1000)) and gap.job == JOB
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) < 1e6
    assert start().last.part == 999


@pytest.mark.parametrize("offset", [0, 4096])
def test_a_damaged_database_is_set_aside(tmp_path, start, offset):
    records = start()
    records.add(record(1))
    records.close()
    path = tmp_path / "records.sqlite"
    damaged = path.read_bytes()[:offset].ljust(path.stat().st_size, b"\xa5")
    path.write_bytes(damaged)
    with pytest.raises(InputError, match="cannot be read"):
        contents(tmp_path)
    records = start()
    records.add(record(2))
    records.flush()
    assert "set aside" in records.warning
    assert next(tmp_path.glob("damaged-*/records.sqlite")).read_bytes() == damaged
    parts, (gap,) = contents(tmp_path)
    assert parts == [2] and "damaged" in gap.reason


def test_damage_found_while_running_loses_no_new_record(tmp_path, start):
    class Damaged(Database):
        def append(self, batch):
            if not any(tmp_path.glob("damaged-*")):
                raise sqlite3.DatabaseError("database disk image is malformed")
            super().append(batch)

    records = start(database=Damaged)
    records.add(record(1))
    records.close()
    assert contents(tmp_path)[0] == [1]


def test_records_go_on_when_the_folder_is_moved_away(tmp_path, start, tmp_path_factory):
    records = start()
    records.add(record(1))
    records.flush()
    moved = shutil.move(tmp_path, tmp_path_factory.mktemp("old"))
    records.add(record(2))
    records.close()
    assert contents(tmp_path)[0] == [2] and contents(type(tmp_path)(moved))[0] == [1]


def test_a_clock_jump_warns_and_keeps_the_order(tmp_path, start):
    shift_s = [0]
    records = start(clock=lambda: time.time() + shift_s[0])
    records.add(record(1))
    shift_s[0] = -3600
    records.add(record(2))
    records.close()
    assert "jumped by -3600 s" in records.warning and contents(tmp_path)[0] == [1, 2]
    assert "behind the last record" in start(clock=lambda: 1000.0).warning


def test_a_newer_format_is_refused_and_left_alone(tmp_path, start):
    start().close()
    connection = sqlite3.connect(tmp_path / "records.sqlite")
    connection.execute("PRAGMA user_version = 3")
    connection.close()
    for attempt in (start, lambda: RecordReader(tmp_path)):
        with pytest.raises(InputError, match=r"newer format \(3\) .* upgrade"):
            attempt()
    assert not any(tmp_path.glob("damaged-*"))


def test_an_unusable_folder_only_warns(tmp_path, warnings):
    (tmp_path / "file").touch()
    records = RecordWriter(tmp_path / "file" / "records", RecordSettings(), warnings.append)
    records.add(record(1))
    records.close()
    assert "could not be written" in records.warning
