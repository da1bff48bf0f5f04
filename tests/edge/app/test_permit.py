"""No command starts a belt that stands without asking."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from edge.app.config import load_config
from edge.core.errors import InputError
from edge.files.images import samples_in
from edge.imaging.frames import PixelFormat
from edge.simulator.optics import Conditions
from edge.simulator.rig import Rig
from edge.station import requests
from tests.edge.products.making import make_station


def while_it_runs(plant, call, *arguments):
    with ThreadPoolExecutor(1) as elsewhere:
        plant.station.housekeep()
        result, plant.pace = elsewhere.submit(call, *arguments), 5
        plant.wait(result.done, 300)
    return result.result()


def test_a_dead_lamp_keeps_the_belt_still_whatever_is_asked(
    plant_with, taught, cli, tmp_path, typing_in
):
    with plant_with(taught.mixed(6)) as plant:
        station = ("--station", plant.folder.root)
        plant.rig.conditions = Conditions(dead=frozenset({"D50"}))
        plant.wait(lambda: plant.status.state == "fault")
        capture = ("capture", tmp_path / "samples", *station, "--count", 1)
        for options in ((), ("--start-belt",)):
            assert "lamp D50 is dark" in while_it_runs(plant, cli, *capture, *options).refusal
        with pytest.raises(InputError, match="no frames came"):
            while_it_runs(plant, requests.ask, plant.folder, (), "start", 1.0)
        for mode in ("shadow", "bypass"):
            assert "start the belt" in while_it_runs(plant, cli, "mode", mode, *station).refusal
        plant.station.housekeep()
        plant.run_for(1)
        assert plant.rig.belt.position_mm == 0

        typing_in("y\n")
        assert cli("mode", "bypass", *station).code == 0
        plant.station.housekeep()
        plant.run_to(100)


def test_a_station_with_no_job_runs_its_belt_for_capture_once_asked(
    plant_with, taught, cli, tmp_path, typing_in
):
    with plant_with(taught.mixed(30)) as plant:
        plant.folder.state.unlink()
        plant.station.jobs.poll()
        plant.wait(lambda: plant.status.state == "fault")
        capture = ("capture", tmp_path / "samples", "--station", plant.folder.root, "--count", 2)
        for answer in ("", "\n", "n\n"):
            typing_in(answer)
            assert "start the belt" in while_it_runs(plant, cli, *capture).refusal
        assert plant.rig.belt.position_mm == 0
        typing_in("y\n")
        assert while_it_runs(plant, cli, *capture).code == 0
        plant.wait(lambda: not plant.rig.belt.speed_mm_s)
    assert len(samples_in(tmp_path / "samples")) == 2 and "through" not in plant.fates


def test_capture_asks_before_it_starts_a_stopped_stations_belt(cli, tmp_path, typing_in):
    station = make_station(tmp_path / "station")
    config = load_config(station.config)
    with closing(Rig(config, config.simulator, PixelFormat(), [])) as rig:
        station.config.write_text(
            f'devices = "real"\ncontroller.port = "{rig.cable.path}"\n'
            f'[camera]\ndriver = "v4l2"\ndevice = "{tmp_path / "no camera"}"\n'
        )
        rig.use_real_clock()
        result = cli("capture", tmp_path / "samples", "--station", station.root)
    assert "start the belt" in result.refusal and "Is everyone clear" in result.err
    assert rig.belt.position_mm == 0
