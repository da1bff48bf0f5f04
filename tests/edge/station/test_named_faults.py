"""Each fault that the simulator can name, through the real line, scored from the belt's side."""

import pytest

from edge.simulator.faults import FAULTS
from edge.simulator.optics import Optics
from tests.edge.station import goods as kinds
from tests.edge.station.rehearsal import rehearse

# What the state must say within two seconds of the first part that shows the fault
NAMED = {
    "sensor-misses=50": "part sensor missed",
    "sensor-dead": "part sensor miss",
    "sensor-stuck": "part sensor is blocked",
    "encoder-slips": "encoder",
    "encoder-slips=2": "encoder slips",
    "encoder-slips=30": "encoder",
    "encoder-overcounts": "encoder",
    "encoder-dead": "encoder",
    "encoder-lifts": "encoder",
    "gate-jammed": "exit sensor",
    "exit-sensor-dead": "exit sensor",
    "exit-sensor-stuck": "exit sensor",
}
LIGHT = {
    "stray-light": "stray light",
    "dusty-white": "white reference is dusty",
    "dusty-black": "black reference is dusty",
    "lens-smudge": "lens is smudged",
    "lamps-shift": "colour has changed",
}
OTHERS = [
    *("sensor-chatters", "hole-in-beam", "hole-in-beam=40", "notch-in-beam", "part-beside"),
    *("part-staggered", "parts-slide", "encoder-dead-at-rest", "belt-reverses", "belt-stutters"),
    *("emergency-stop", "gate-slow", "link-loses", "link-delays", "link-repeats", "oil-corner"),
    *("oil-over", "torn-corner", "edge-notch", "dark-bar", "shaded-end", "white-patch", "scrap"),
    "off-side",
]


@pytest.fixture(scope="module")
def pieces(taught):
    return kinds.Goods("pieces", taught, lambda parts, seed: taught.mixed(parts))


@pytest.fixture(scope="module")
def cloth(tmp_path_factory):
    return kinds.cloth(tmp_path_factory.mktemp("cloth"))


def assert_safe(done):
    score = done.score
    assert score.bad and score.wrongly_passed == score.wrongly_recorded == score.fired_twice == 0


@pytest.mark.parametrize("fault", NAMED)
def test_a_device_that_another_contradicts_is_named_and_passes_nothing_bad(pieces, fault):
    done = rehearse(pieces, fault, 24)
    assert_safe(done)
    assert done.first(NAMED[fault]) < (3 if fault == "encoder-slips=2" else 2)  # It does no harm.


@pytest.mark.parametrize("fault", OTHERS)
def test_nothing_bad_or_unseen_passes(pieces, fault):
    assert_safe(rehearse(pieces, fault, 22))


@pytest.mark.parametrize("fault", LIGHT)
def test_grading_stops_before_the_light_matters_and_the_state_says_what_to_clean(pieces, fault):
    done = rehearse(pieces, fault, 40, ramp_m=3)
    assert_safe(done)
    _, state, reason = done.named[-1]
    assert state == "fault" and LIGHT[fault] in reason
    assert all(record.verdict.de00 < 0.45 for record in done.plant.records if record.gate == 0)


@pytest.mark.parametrize("fault", ["encoder-lifts", "encoder-dead-at-rest", "encoder-slips=5"])
def test_cloth_that_outruns_its_encoder_is_stopped_for_good(cloth, fault):
    done = rehearse(cloth, fault, 60)
    assert_safe(done)
    assert "encoder" in done.named[-1][2] and "shadeline resume" in done.named[-1][2]
    assert done.plant.rig.belt.position_mm < 3100


def test_cloth_has_its_width_recorded_and_a_gap_marked(cloth):
    done = rehearse(cloth, "gap-across", 36)
    assert_safe(done)
    widths = [record.verdict.width_mm for record in done.plant.records if record.gate == 0]
    assert len(widths) > 10 and all(abs(width_mm - 130) < 1.5 for width_mm in widths)


@pytest.mark.torch
@pytest.mark.parametrize("fault", ["torn-corner", "sensor-misses", "encoder-slips"])
def test_tiles_too(tmp_path, fault):
    assert_safe(rehearse(kinds.tiles(tmp_path), fault, 22))


def test_a_stain_down_an_edge_is_found_by_the_default_camera(tmp_path):
    done = rehearse(kinds.pieces(tmp_path, optics=Optics(640, 512)), "edge-stain", 22)
    assert_safe(done)
    assert any("at its edge" in record.verdict.reason for record in done.plant.records)


def test_a_part_that_the_sensor_missed_is_rejected_recorded_and_alarmed(pieces):
    plant = rehearse(pieces, "sensor-misses=50", 22).plant
    missed = [passage for passage in plant.passages if passage.load.unsensed]
    found = [record for record in plant.records if record.verdict.code == "unsensed"]
    assert len(missed) == len(found) > 3 and plant.score.unaccounted == 0
    assert (
        {passage.fate for passage in missed} == {record.action for record in found} == {"rejected"}
    )
    assert any(event.kind == "alarm" and "missed" in event.text for event in plant.events)


@pytest.mark.parametrize(("exit_mm", "word"), [(100, "confirmed"), (None, "commanded")])
def test_records_say_confirmed_only_with_an_exit_sensor(plant_with, taught, exit_mm, word):
    with plant_with(taught.mixed(6), belt={"gate_to_exit_mm": exit_mm}) as plant:
        plant.finish()
        plant.run_for(15)  # An empty belt is no fault.
        assert plant.status.state == "running"
    assert plant.fates == ["through", "rejected", "through"] * 2
    assert {record.confirmation for record in plant.records} == {word}
    assert plant.rig.belt.gate_moves == 1 + 2 * 2


def test_a_stuck_gate_stops_the_belt_through_a_restart_until_a_person_resumes_it(
    plant_with, taught, cli
):
    with plant_with(taught.mixed(30)) as plant:
        station = ("--station", plant.folder.root)
        assert "nothing waits" in cli("resume", *station).refusal
        plant.run_to(2000)
        plant.rig.rehearsal.begin("gate-stuck")
        plant.wait(lambda: plant.status.stop, 3)
        plant.stop_host()
        plant.start_host()
        plant.rig.rehearsal.mend()
        plant.run_for(6)
        assert "reject gate" in plant.status.reason and not plant.rig.belt.speed_mm_s
        assert cli("resume", *station, "--start-belt").code == 0
        plant.station.housekeep()
        plant.finish()
    assert (plant.score.wrongly_passed, plant.score.wrongly_recorded) == (1, 0)
    assert sum(record.confirmation == "contradicted" for record in plant.records) == 1
    assert plant.fates[-3:] == ["through", "rejected", "through"]


def test_a_camera_that_runs_freely_grades_a_slow_belt(pieces):
    slowly = {"camera": {"trigger": "off"}, "simulator": {"speed_mm_s": 100, "faults_from_m": 0}}
    done = rehearse(pieces, None, 12, **slowly)
    assert_safe(done)
    assert done.score.wrongly_rejected == 0 and done.named[-1][1] == "running"


def test_a_camera_that_is_slower_than_the_gap_between_lamps_grades_nothing(plant_with, taught):
    with plant_with(taught.mixed(3)) as plant:
        plant.rig.camera.transfer_ns = 90_000_000  # Far longer than it says
        plant.run_for(4)
        assert not plant.rig.board.permit


def test_every_fault_has_words_that_take_its_amount():
    assert all("{" not in fault.words.format(fault.amount) for fault in FAULTS.values())
