"""The whole station against the real firmware, in simulated time."""

import subprocess
import sys
from dataclasses import replace
from unittest.mock import patch

import pytest

from edge.app.config import write_mode
from edge.checks.shade.check import ShadeCheck
from edge.files.images import write_sample
from edge.products.changes import change_job
from edge.simulator.items import Sheet, centred
from edge.simulator.optics import Conditions
from edge.simulator.renderer import Renderer
from edge.station.inspection import QUEUED_PARTS
from firmware_bridge.controller.outputs import GREEN


def outcomes(plant):
    return [record.verdict.outcome for record in plant.records]


def test_a_lot_is_sorted_through_speed_changes_and_a_stop(plant_with, taught):
    with plant_with(taught.lot(60)) as plant:
        for position_mm, speed_mm_s in ((2000, 800), (4000, 0), (0, 150), (4700, 600)):
            plant.run_to(position_mm)
            plant.rig.belt.set_speed_mm_s = speed_mm_s
            plant.run_for(2)
        plant.finish()
    score = plant.score
    assert (score.parts, len(plant.records)) == (60, 60) and score.good > 30 and score.bad > 5
    assert score.wrongly_passed == score.wrongly_rejected == 0
    assert score.missed_actuations == score.unaccounted == 0
    for passage, record in zip(plant.passages, plant.records, strict=True):
        assert record.position_mm == pytest.approx(passage.lead_mm, abs=5)
        assert record.length_mm == pytest.approx(100, abs=5)
        assert [lamp for lamp, _ in record.exposures] == ["D65", "D50", "A"]
        assert record.exposures[1][1] == pytest.approx(passage.centre_mm + 250, abs=8)
        assert record.acknowledgement == "accepted" and record.latency_ms > 0
        assert record.job.calibration == taught.calibration.id and record.job.simulated


def test_the_line_waits_for_the_lamps_to_warm_up(plant_with, taught):
    with plant_with(taught.mixed(1), lamps={"warm_up_s": 3}) as plant:
        plant.run_for(2.9)
        assert (plant.status.state, plant.status.reason) == ("starting", "the lamps are warming up")
        assert plant.rig.belt.position_mm == 0 and plant.rig.camera._counter > 30
        plant.finish()
    assert plant.fates == ["through"]


def test_small_drift_is_corrected_and_warned_of(plant_with, taught):
    with plant_with(taught.mixed(12)) as plant:
        plant.rig.conditions = Conditions(drift=-0.07)
        plant.finish()
        assert "has drifted" in plant.status.reason and plant.status.drift["D65"] < -0.05
    assert plant.fates == ["through", "rejected", "through"] * 4


def test_a_run_of_rejects_raises_one_alarm_which_a_pass_ends(plant_with, taught):
    with plant_with([taught.piece(5)] * 14 + [taught.piece()]) as plant:
        plant.wait(lambda: plant.status.counts.rejected == 14)
        assert plant.status.state == "warning" and "wrong standard?" in plant.status.reason
        plant.finish()
        assert plant.status.state == "running"
    assert [event.kind for event in plant.events].count("alarm") == 1


@pytest.mark.parametrize(
    ("mode", "expected"), [("shadow", ["pass", "reject", "pass"]), ("bypass", ["uninspected"] * 3)]
)
def test_shadow_and_bypass_pass_everything_and_never_show_green(plant_with, taught, mode, expected):
    with plant_with(taught.mixed(3), mode=mode) as plant:
        plant.wait(lambda: plant.rig.belt.finished or plant.rig.board.led == GREEN)
        assert plant.status.state == mode
    assert plant.fates == ["through"] * 3 and outcomes(plant) == expected
    assert {(record.job.mode, record.action) for record in plant.records} == {(mode, "through")}
    assert mode in [event.kind for event in plant.events]


def test_the_mode_changes_while_the_line_runs(plant_with, taught):
    with plant_with([taught.piece(5)] * 12) as plant:
        plant.run_to(710 + 3 * 160 + 100 + 800 + 10)  # The fourth is just past the gate.
        write_mode(plant.folder.config, "shadow")
        plant.station.housekeep()
        plant.finish()
    assert plant.fates == ["rejected"] * 4 + ["through"] * 8
    assert [record.job.mode for record in plant.records] == ["inspect"] * 4 + ["shadow"] * 8


def test_a_change_of_roll_begins_at_its_belt_position(plant_with, taught):
    with plant_with(taught.mixed(15)) as plant:
        plant.run_to(1200)
        from_mm = plant.status.position_mm + 700
        change_job(plant.folder, roll="Elazığ <2>", after_mm=700)
        plant.station.jobs.poll()
        plant.finish()
    rolls = [record.job.roll for record in plant.records]
    assert rolls == ["Elazığ <2>" if r.position_mm >= from_mm else "" for r in plant.records]
    assert len(set(rolls)) == 2


def test_long_crowded_and_half_seen_parts_are_held_back_with_their_reasons(plant_with, taught):
    piece = taught.piece
    loads = [piece(length_mm=170), piece(), piece(gap_mm=20), piece(length_mm=147), piece()]
    with plant_with(loads) as plant:
        plant.finish()
    assert plant.fates == ["rejected"] * 4 + ["through"]
    assert outcomes(plant)[4] == "pass" and "pass" not in outcomes(plant)[:4]
    assert "edge of the view" in plant.records[3].verdict.reason


def test_sorting_gates_take_their_parts_and_a_missing_gate_is_a_review(plant_with, taught):
    judge, gates = ShadeCheck.judge, iter([2, None, 1, 3])

    def sort(self, arrays, specification):
        finding = judge(self, arrays, specification)
        if finding.outcome != "pass":
            return finding
        return replace(finding, figures={**finding.figures, "gate": next(gates)})

    belt = {"sort_gates_mm": [1000, 1200]}
    with plant_with([], belt=belt) as plant:
        plant.run_to(500)
        plant.rig.belt.carry([taught.piece()] * 4)
        with patch.object(ShadeCheck, "judge", sort):
            plant.finish()
    assert plant.fates == ["gate 2", "through", "gate 1", "rejected"]
    assert [record.action for record in plant.records] == plant.fates
    assert "no gate 3" in plant.records[3].verdict.reason


def test_continuous_cloth_gets_a_record_for_each_length_and_a_mark_on_bad_ones(plant_with, taught):
    loads = list(taught.lot(40, cloth_length_mm=100))
    with plant_with(loads, belt={"cloth_length_mm": 100}) as plant:
        plant.finish()
    assert [record.position_mm for record in plant.records[:40]] == list(range(0, 4000, 100))
    assert all(record.job.continuous and record.length_mm == 100 for record in plant.records[:40])
    bad = [index for index, load in enumerate(loads) if load.should_pass is False]
    assert bad and {plant.records[index].action for index in bad} == {"marked"}
    assert {plant.fates[index] for index in bad} == {"rejected"}
    assert plant.fates[:40].count("through") > 15


def test_a_reversal_lets_no_bad_part_through_and_the_line_recovers(plant_with, taught):
    with plant_with(taught.mixed(24)) as plant:
        plant.run_to(1900)
        plant.rig.belt.set_speed_mm_s = -400
        plant.run_for(1.5)
        plant.rig.belt.set_speed_mm_s = 400
        plant.finish()
    assert plant.score.wrongly_passed == plant.score.unaccounted == 0
    assert plant.fates[-3:] == ["through", "rejected", "through"]


@pytest.mark.parametrize(
    ("fault", "words"), [("encoder-dead", "encoder"), ("sensor-dead", "sensor")]
)
def test_a_silent_encoder_or_sensor_is_a_fault_that_ends_by_itself(
    plant_with, taught, fault, words
):
    with plant_with(taught.mixed(30)) as plant:
        plant.run_to(1500)
        plant.rig.rehearsal.begin(fault)
        plant.wait(lambda: plant.status.state == "fault", 3)
        assert words in plant.status.reason
        plant.rig.rehearsal.mend()
        plant.finish()
    assert plant.fates[-3:] == ["through", "rejected", "through"]
    assert plant.score.wrongly_passed == plant.score.wrongly_recorded == 0


def test_slow_inspection_keeps_the_queue_bounded_and_recovers(plant_with, taught):
    belt = {"reject_mm": 3000, "sort_gates_mm": []}
    with plant_with(taught.mixed(39), belt=belt, simulator={"speed_mm_s": 800}) as plant:
        plant.run_to(100)
        plant.inspecting = False
        plant.run_for(4)
        assert plant.status.queued == QUEUED_PARTS
        plant.inspecting = True
        plant.finish()
    assert any("overload" in record.verdict.reason for record in plant.records)
    assert plant.score.wrongly_passed == plant.score.missed_actuations == 0
    assert plant.fates[-3:] == ["through", "rejected", "through"]


def test_other_camera_settings_than_the_calibrations_stop_grading(plant_with, taught):
    with plant_with(taught.mixed(3)) as plant:
        plant.rig.camera.locked = {**plant.rig.camera.locked, "gain": 6.0}
        plant.run_for(1)
        assert plant.status.state == "fault" and "gain was 0" in plant.status.reason
        assert not plant.rig.board.permit


def test_a_stop_records_every_part_and_voids_the_verdicts_still_on_the_belt(plant_with, taught):
    with plant_with([taught.piece()] * 12) as plant:
        plant.run_to(1800)
        plant.stop_host()
        plant.rig.obeys_permit = False
        plant.finish()
    assert [record.action for record in plant.records] == plant.fates[: len(plant.records)]
    assert "rejected" in plant.fates[: len(plant.records)] and not plant.gaps
    assert plant.fates.count("through") == outcomes(plant).count("pass") > 0


def test_positions_run_on_across_restarts_of_either_side(plant_with, taught):
    with plant_with(taught.mixed(30)) as plant:
        plant.run_to(1500)
        plant.rig.belt.set_speed_mm_s = 0
        plant.run_for(0.5)
        plant.rig.power_off()
        plant.rig.power_on()
        plant.rig.belt.set_speed_mm_s = 400
        plant.run_to(3000)
        plant.station.housekeep()
        plant.stop_host()
        plant.start_host()
        plant.finish()
    assert plant.records[-1].position_mm == pytest.approx(plant.passages[-1].lead_mm, abs=5)
    assert len(plant.rig.sensed) == 2 and plant.score.unaccounted == 0


def test_no_part_waits_for_a_kernel_to_compile(taught, tmp_path):
    for name, side_mm in (("good", 0.01), ("holed", 3)):
        items = taught.piece().item, Sheet(taught.optics.belt, side_mm, side_mm)
        write_sample(tmp_path / name, Renderer(taught.optics).sample(map(centred, items)))
    program = """
import gc, sys
from numba.core.dispatcher import Dispatcher
from edge import inspector
from edge.files.images import read_sample
def compiled():
    kernels = (each for each in gc.get_objects() if isinstance(each, Dispatcher))
    return {(each.__name__, str(one)) for each in kernels for one in each.signatures}
loaded = inspector.load(sys.argv[1])
loaded.self_test()
before = compiled()
print([loaded.inspect(read_sample(name)).code for name in sys.argv[2:]], compiled() - before)
"""
    names = taught.bundle, tmp_path / "good", tmp_path / "holed"
    said = subprocess.check_output([sys.executable, "-c", program, *names], text=True)
    assert said.startswith("['ok', ") and said.endswith("] set()\n")
