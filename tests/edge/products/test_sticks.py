import shutil

import pytest

from edge.products.changes import change_job, remove_product, roll_back
from edge.products.install import install
from edge.products.state import read_state
from edge.products.sticks import StickReader
from tests.edge.products.making import write_faulty


@pytest.fixture
def insert(station, tmp_path):
    """Swap the stick for one with these files, and return what the station then says."""
    events, stick = [], tmp_path / "media" / "technician" / "STICK"
    reader = StickReader(station, [tmp_path / "media"], "cpu", events.append)

    def swap(*files):
        events.clear()
        shutil.rmtree(stick, ignore_errors=True)
        reader.poll()
        stick.mkdir(parents=True)
        for file in files:
            shutil.copy(file, stick / file.name.upper())
            (stick / f"._{file.name}").write_bytes(b"left by a Mac")
        for _ in range(4):
            reader.poll()
        return [event.text for event in events]

    return swap


def test_only_the_newest_on_a_stick_is_installed(insert, station, bundles):
    (said,) = insert(bundles["old"][0], bundles["new"][0])
    assert "OLD.BUNDLE is older than bundle" in said
    state = read_state(station)
    assert list(state.bundles) == [state.active] == [bundles["new"][1]]


def test_a_stick_only_stores_another_product(insert, station, bundles):
    install(station, bundles["old"][0])
    before = change_job(station, lot="L-1", roll="R-1").orders
    assert insert(bundles["twill"][0]) == []
    state = read_state(station)
    assert state.orders == before and state.products["twill"].versions == (bundles["twill"][1],)


def test_a_stick_does_not_bring_back_a_product_that_was_removed(insert, station, bundles):
    install(station, bundles["old"][0])
    insert(bundles["twill"][0])
    remove_product(station, "twill")
    (said,) = insert(bundles["twill"][0])
    assert "removed" in said and list(read_state(station).products) == ["shirting"]


def test_a_stick_never_installs_what_was_rolled_back(insert, station, bundles):
    install(station, bundles["old"][0])
    assert insert(bundles["new"][0]) == []
    roll_back(station)
    (said,) = insert(bundles["new"][0])
    assert "was rolled back" in said
    assert read_state(station).active == bundles["old"][1]


def test_a_stick_left_in_does_not_undo_a_change_of_product(insert, station, bundles):
    install(station, bundles["old"][0])
    insert(bundles["twill"][0])
    change_job(station, product="shirting")
    assert insert(bundles["twill"][0]) == []
    assert read_state(station).active == bundles["old"][1]


@pytest.mark.parametrize("fault", ["signed by a stranger", "cut short", "failing its self-test"])
def test_a_faulty_bundle_is_reported_once(insert, station, bundles, tmp_path, fault):
    words = write_faulty(fault, bundles["new"][0], tmp_path / "faulty.bundle")
    (said,) = insert(tmp_path / "faulty.bundle")
    assert words in said
    assert read_state(station).active is None
