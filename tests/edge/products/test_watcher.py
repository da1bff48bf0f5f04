import gc

import pytest

from edge.core.errors import InputError
from edge.products import state
from edge.products.changes import change_job, roll_back
from edge.products.install import install
from edge.products.loading import FAILURES_IN_A_ROW
from edge.products.rules import MAX_CRASHED_STARTS, TRIAL_PARTS
from edge.products.state import read_state
from edge.products.watcher import RELOAD_S, RETRY_S, JobWatcher
from tests.edge.products.making import BLUE, GREEN, RED, cloth


class Line:
    """A station's side of the watcher, polled by hand."""

    def __init__(self, station, **options):
        self.events, self.position_mm, self.now_s = [], 0.0, 0.0
        self.jobs = JobWatcher(
            station,
            "cpu",
            self.events.append,
            lambda: self.position_mm,
            clock_s=lambda: self.now_s,
            **options,
        )
        self.jobs.begin()

    def next_job(self):
        self.jobs.poll()
        return self.jobs.schedule.job_at(self.position_mm)

    def inspect(self, parts, failure=None):
        for _ in range(parts):
            self.next_job().loaded.count(failure)

    @property
    def problem(self):
        return self.jobs.schedule.present.problem

    def said(self, kind):
        return [event.text for event in self.events if event.kind == kind]


@pytest.fixture
def line(station, bundles):
    install(station, bundles["old"][0])
    return Line(station)


def test_a_station_without_a_bundle_says_so_and_takes_the_first(station, bundles):
    line = Line(station)
    assert line.next_job() is None
    assert line.said("warning") == [line.problem]
    assert "shadeline flash" in line.problem
    install(station, bundles["old"][0])
    assert line.next_job().bundle_id == bundles["old"][1]
    assert line.problem is None


def test_a_part_in_flight_keeps_its_model_until_it_is_done(line, station, bundles, monkeypatch):
    closed, in_flight = [], line.next_job()
    monkeypatch.setattr(type(in_flight.inspector), "close", lambda self: closed.append(self))
    install(station, bundles["new"][0])
    assert line.next_job().inspector.inspect(cloth(RED)).outcome == "pass"
    line.next_job()
    old = in_flight.inspector
    assert old not in closed
    assert old.inspect(cloth(BLUE)).outcome == "pass"
    del in_flight
    gc.collect()
    assert line.next_job().inspector not in closed
    assert old in closed


def test_a_roll_begins_at_its_position_even_across_a_flash(line, station, bundles):
    first = line.next_job()
    line.position_mm = 1000
    change_job(station, lot="L", roll="2", after_mm=500)
    assert (line.next_job().inspector, line.next_job().roll) == (first.inspector, "")
    assert line.events[-1].position_mm == 1500
    line.position_mm = 1499
    install(station, bundles["new"][0])
    job = line.next_job()
    assert (job.bundle_id, job.roll) == (bundles["new"][1], "")
    line.position_mm = 1500
    assert (line.next_job().inspector, line.next_job().roll) == (job.inspector, "2")
    line.position_mm = 1400  # The belt runs backwards.
    assert line.next_job().roll == "2"


def test_a_later_change_overrules_a_mistyped_position(line, station):
    first = line.next_job()
    change_job(station, roll="wrong", after_mm=1e9)
    line.next_job()
    change_job(station, roll="right")
    assert line.next_job().inspector is first.inspector
    line.position_mm = 2e9
    assert line.next_job().roll == "right"


def test_activations_made_while_stopped_are_recorded_once(station, bundles):
    for name in ("old", "new"):
        install(station, bundles[name][0])
    roll_back(station)
    line = Line(station)
    activated = [event.bundle for event in line.events if event.kind == "activated"]
    assert activated == [bundles[name][1] for name in ("old", "new", "old")]
    (said,) = line.said("rolled_back")
    assert said.startswith(f"bundle {bundles['new'][1]} (rolled back by ")
    (start,) = Line(station).events
    assert "(start)" in start.text


def test_a_new_bundle_that_fails_on_the_line_is_rolled_back(line, station, bundles):
    install(station, bundles["new"][0])
    for _ in range(2):
        line.inspect(FAILURES_IN_A_ROW - 1, "NaN")
        line.inspect(1)
    assert line.next_job().bundle_id == bundles["new"][1]
    line.inspect(FAILURES_IN_A_ROW, "NaN")
    assert line.next_job().bundle_id == bundles["old"][1] == read_state(station).active
    (said,) = line.said("rolled_back")
    assert said.startswith(f"bundle {bundles['new'][1]} (by the station, as it failed: NaN)")


def test_a_proven_bundle_that_fails_is_loaded_again(line, station, bundles):
    install(station, bundles["new"][0])
    line.inspect(TRIAL_PARTS)
    before = line.next_job()
    line.inspect(FAILURES_IN_A_ROW, "NaN")
    assert line.next_job().bundle_id == before.bundle_id
    reloaded = line.next_job()
    assert reloaded.inspector is not before.inspector
    line.inspect(10 * FAILURES_IN_A_ROW, "NaN")
    assert line.next_job() is reloaded
    line.now_s += RELOAD_S
    assert line.next_job() is not reloaded


def test_a_new_bundle_that_does_not_load_is_rolled_back(line, station, bundles):
    before = line.next_job()
    install(station, bundles["new"][0])
    (station.bundles / bundles["new"][1] / "arrays.npz").write_bytes(b"")
    assert line.next_job().inspector is before.inspector
    assert "has changed since it was signed" in line.said("rolled_back")[0]


def test_a_new_bundle_that_keeps_crashing_the_station_is_rolled_back(station, bundles):
    for name in ("old", "new"):
        install(station, bundles[name][0])
    for _ in range(MAX_CRASHED_STARTS + 1):
        Line(station).jobs.close()  # Clean stops do not count.
    actives = [Line(station).next_job().bundle_id for _ in range(MAX_CRASHED_STARTS + 1)]
    assert actives == [bundles["new"][1]] * MAX_CRASHED_STARTS + [bundles["old"][1]]


def test_a_product_that_cannot_run_is_not_graded_as_the_last_one(station, bundles):
    refusing = True

    def accept(inspector):
        if refusing and inspector.inspect(cloth(GREEN)).outcome == "pass":
            raise InputError("the camera's settings differ")

    install(station, bundles["old"][0])
    line = Line(station, accept=accept)
    install(station, bundles["twill"][0])
    assert line.next_job() is None
    assert "the camera's settings differ" in line.problem
    refusing = False
    line.now_s += RETRY_S
    assert line.next_job().product == "twill"
    assert len(line.said("warning")) == 1


def test_a_damaged_state_or_a_full_disk_does_not_stop_the_line(line, station, monkeypatch):
    def full(path, data):
        raise OSError(28, "No space left on device")

    job = line.next_job()
    monkeypatch.setattr(state, "replace_file", full)
    line.inspect(TRIAL_PARTS + 1)
    station.state.write_text("{")
    assert line.next_job() is line.next_job() is job
    assert len(line.said("warning")) == 1
