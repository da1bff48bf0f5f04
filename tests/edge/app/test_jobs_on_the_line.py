"""Jobs, calibrations and replay, through crashes and mistakes, on a whole simulated station."""

import json
import shutil

import pytest

from edge.core.folder import StationFolder
from edge.files.images import write_image, write_sample
from edge.products.state import read_state
from edge.simulator.items import centred
from edge.simulator.renderer import Renderer
from export.packing import export_bundle
from tests.edge.products.making import BLUE, cloth, make_bundle, make_station
from tests.edge.station.plant import commission


def again(taught, folder, product="shade"):
    """Another export of the same model."""
    path = folder / f"{product}-again.bundle"
    return path, export_bundle(taught.bundle.with_suffix(""), path, product=product).bundle_id


def test_crashes_before_any_part_never_change_the_product(plant_with, taught, cli, tmp_path):
    with plant_with([]) as plant:
        other, other_id = again(taught, tmp_path, "other")
        assert cli("flash", other, "--station", plant.folder.root).code == 0
        for _ in range(6):
            plant.kill_host()
            plant.start_host()
        plant.run_for(0.5)
        assert (plant.status.product, plant.status.active) == ("other", other_id)


@pytest.mark.parametrize("power_cut", [False, True])
def test_a_waiting_lot_keeps_its_place_through_a_crash(plant_with, taught, cli, power_cut):
    with plant_with(taught.mixed(45)) as plant:
        station = ("--station", plant.folder.root)
        cli("job", *station, "--lot", "old")
        plant.station.jobs.poll()
        plant.run_to(1500)
        seam_mm = plant.status.position_mm + 3000
        assert "Waiting" in cli("job", *station, "--lot", "new", "--after-mm", 3000).out
        plant.station.jobs.poll()
        plant.run_to(2500)
        plant.station.housekeep()
        plant.station.records.flush()
        plant.kill_host()
        assert cli("status", *station, "--json").lines[0]["lot"] == "old"
        if power_cut:
            plant.rig.power_off()
            plant.run_for(1)
            plant.rig.power_on()
        plant.start_host()
        plant.run_for(0.2)
        plant.station.jobs.poll()
        plant.finish()
        plant.station.jobs.poll()
    first = next(record for record in plant.records if record.job.lot == "new")
    assert 0 <= first.position_mm - seam_mm < 170
    assert [order.lot for order in read_state(plant.folder).orders] == ["new"]


@pytest.mark.parametrize("code", ["too_close", "outside_view"])
def test_parts_that_the_line_overruled_replay_the_same(plant_with, taught, cli, code):
    loads, belt = [taught.piece(), taught.piece(gap_mm=20)], {}
    if code == "outside_view":
        loads, belt = [taught.piece(length_mm=900)], {"cloth_length_mm": 150}
    with plant_with(loads, belt=belt) as plant:
        plant.finish()
    overruled = [record.verdict.code for record in plant.records if record.judged == "pass"]
    assert overruled.count(code) >= 2
    result = cli("replay", "--station", plant.folder.root)
    assert result.code == 0 and result.out.count("overruled on the line") == len(overruled)


def test_each_record_replays_under_the_specification_that_judged_it(plant_with, taught, cli):
    with plant_with([taught.piece(2)] * 16, records={"keep_passed_one_in": 1}) as plant:
        station = ("--station", plant.folder.root)
        plant.run_to(1800)
        assert cli("product", "set", "shade", "--tolerance", 3, *station).code == 0
        plant.station.jobs.poll()
        plant.finish()
    held = plant.fates.count("rejected")
    assert 0 < held < 16 and plant.fates == ["rejected"] * held + ["through"] * (16 - held)
    limits = [json.loads(record.job.specification)["tolerance"] for record in plant.records]
    assert limits == [1] * held + [3] * (16 - held)
    assert [line["same"] for line in cli("replay", *station, "--json").lines] == [True] * 16


def test_a_station_that_loses_its_calibration_stops_and_keeps_its_bundle(
    plant_with, taught, cli, tmp_path
):
    with plant_with(taught.mixed(30)) as plant:
        newer, newer_id = again(taught, tmp_path)
        cli("flash", newer, "--station", plant.folder.root)
        plant.run_to(1200)
        shutil.rmtree(plant.folder.calibration)
        for restarted in (False, True):
            plant.station.jobs.poll()
            plant.run_for(1)
            assert plant.status.state == "fault" and "no calibration" in plant.status.reason
            assert not plant.rig.board.permit
            if not restarted:
                plant.stop_host()
                plant.start_host()
    assert read_state(plant.folder).active == newer_id


def test_a_real_station_needs_a_calibration_even_for_a_model_from_photographs(cli, tmp_path):
    station = make_station(tmp_path / "station")
    cli("flash", make_bundle(tmp_path, "blue")[0], "--station", station.root)
    for devices, can_run in (("simulator", True), ("real", False)):
        station.config.write_text(f'devices = "{devices}"')
        (line,) = cli("product", "list", "--station", station.root, "--json").lines
        assert line["can_run"] is can_run
    assert "no calibration" in line["problem"]


@pytest.fixture
def replaying(taught, cli, tmp_path):
    """A calibrated station whose newest bundle is on trial, and the folder that it replays."""
    folder = StationFolder(tmp_path / "station")
    commission(folder.root, taught, simulator={"replay": "belt", "pace": 0})
    newer, newer_id = again(taught, tmp_path)
    assert cli("flash", newer, "--station", folder.root).code == 0
    return folder, newer_id


def test_a_calibrated_station_replays_its_own_frames(replaying, taught, cli):
    (folder, bundle_id), renderer = replaying, Renderer(taught.optics)
    for number, load in enumerate(taught.mixed(3)):
        write_sample(folder.root / f"belt/{number}", renderer.sample([centred(load.item)], 0, 10))
    (folder.root / "belt/1.5.png").write_bytes(b"damaged")
    *records, last = cli("run", folder.config, "--json").lines
    assert sorted(each["outcome"] for each in records) == ["pass", "pass", "reject", "uninspected"]
    assert last["simulated_belt"] == {"through": 2, "rejected": 2}
    assert read_state(folder).active == bundle_id


def test_frames_of_another_camera_stop_the_line_but_roll_nothing_back(replaying, cli):
    folder, bundle_id = replaying
    write_image(folder.root / "belt/photograph.png", cloth(BLUE))
    config = folder.config.read_text().replace("pace = 0.0", "pace = 0.0\nparts = 1")
    folder.config.write_text(config)
    assert "the frame is 96x96" in cli("run", folder.config).refusal
    assert read_state(folder).active == bundle_id
