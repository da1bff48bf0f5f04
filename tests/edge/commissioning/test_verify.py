"""`shadeline verify`, and what a station makes of its result."""

import os
import time

import numpy as np
import pytest
import tomlkit

from edge.files.images import read_sample, write_sample
from edge.simulator.fabric import dye_piece
from edge.simulator.items import centred
from edge.simulator.optics import Conditions
from edge.simulator.renderer import Renderer
from tests.edge.station.plant import Plant, commission, teach_shade


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    return teach_shade(tmp_path_factory.mktemp("taught"))


def swatch(folder, taught, **conditions):
    piece = dye_piece(taught.standard, np.random.default_rng(1000))  # The one that was taught
    frames = Renderer(taught.optics, 7).sample(
        [centred(piece)], conditions=Conditions(**conditions)
    )
    write_sample(folder, frames)
    return folder


def test_it_falls_due_and_one_that_fails_stops_grading_until_one_passes(tmp_path, taught, cli):
    with Plant(tmp_path / "station", taught, taught.mixed(60)) as plant:
        station = ("--station", plant.folder.root)
        last_month = (time.time() - 30 * 86400,) * 2
        os.utime(plant.folder.calibration / "manifest.json", last_month)
        plant.station.housekeep()
        plant.wait(lambda: "verification is due" in plant.status.reason, 8)
        assert cli("verify", swatch(tmp_path / "off", taught, shift_nm=5), *station).code == 1
        plant.station.housekeep()
        plant.run_for(1)
        assert "shadeline verify again" in plant.status.reason and not plant.rig.board.permit
        assert cli("verify", swatch(tmp_path / "right", taught), *station).code == 0
        plant.station.housekeep()
        plant.wait(lambda: plant.status.state == "running", 10)
    assert [event.kind for event in plant.events].count("verified") == 2


def test_a_file_is_taken_at_the_depth_that_it_states(tmp_path, taught, cli):
    sample = swatch(tmp_path / "sample", taught)
    for lamp, frame in read_sample(sample).items():
        header = "P5 {1} {0} 16383\n".format(*frame.pixels.shape).encode()
        (sample / f"{lamp}.pgm").write_bytes(header + (frame.pixels * 4).astype(">u2").tobytes())
        (sample / f"{lamp}.png").unlink()
    with Plant(tmp_path / "station", taught, taught.mixed(1)) as plant:
        station = ("--station", plant.folder.root, "--json")
        assert cli("verify", sample, *station).lines[0]["passed"]
        assert cli("remeasure", sample, *station).lines[0]["shift_de00"] < 0.2
        twelve = swatch(tmp_path / "twelve", taught)
        assert "is for 12 bits" in cli("verify", twelve, "--bits", 10, *station).refusal


def test_cloth_that_hides_the_belt_must_be_verified_when_the_white_changes(tmp_path, taught, cli):
    def web(seed):
        return taught.piece(seed=seed, length_mm=400, width_mm=200)

    from edge.checks.specification import USUAL_SHADE_LIMITS
    from export.packing import export_bundle
    from training.fabric.train import train_fabric

    frames = Renderer(taught.optics, 1).sample([centred(web(0).item)])
    train_fabric(frames, taught.calibration, USUAL_SHADE_LIMITS).save(tmp_path / "web")
    export_bundle(tmp_path / "web", tmp_path / "web.bundle")
    wide = type(taught)(taught.optics, taught.calibration, taught.standard, tmp_path / "web.bundle")
    belt = {"cloth_length_mm": 100}
    with Plant(tmp_path / "station", wide, map(web, range(40)), belt=belt) as plant:
        plant.run_to(3000)
        assert plant.status.state == "running"
        plant.rig.conditions = faded = Conditions(drift=-0.04)
        plant.wait(lambda: plant.status.state == "fault", 3)
        assert "no belt is in view" in plant.status.reason
        frames = Renderer(taught.optics, 2).sample([centred(web(0).item)], conditions=faded)
        write_sample(tmp_path / "swatch", frames)
        assert cli("verify", tmp_path / "swatch", "--station", plant.folder.root).code == 0
        plant.station.housekeep()
        plant.wait(lambda: plant.status.state == "running", 10)


def test_it_is_rehearsed_at_the_bench_under_the_simulators_faults(tmp_path, taught, cli):
    commission(tmp_path, taught)
    assert cli("verify", "--station", tmp_path, "--json").lines[0]["passed"]
    config = tomlkit.parse((tmp_path / "station.toml").read_text())
    config["simulator"]["faults"] = ["lamps-shift=8", "gate-stuck"]
    (tmp_path / "station.toml").write_text(tomlkit.dumps(config))
    assert cli("verify", "--station", tmp_path).code == 1


def test_a_real_station_is_not_calibrated_without_references(tmp_path, cli):
    assert cli("init", tmp_path / "real", "--real").code == 0
    assert "without scene.white" in cli("calibrate", "--station", tmp_path / "real").refusal


def test_a_mean_of_several_pieces_is_verified_and_measured_again_by_the_first(
    tmp_path, taught, cli
):
    renderer = Renderer(taught.optics, 3)
    for number, de00 in enumerate((0.5, 0.0, 0.0)):
        piece = centred(taught.piece(de00, seed=number).item)
        write_sample(tmp_path / f"good/{number}", renderer.sample([piece]))
    write_sample(tmp_path / "again", renderer.sample([centred(taught.piece(0.5).item)]))
    commission(tmp_path / "station", taught)
    station, model = ("--station", tmp_path / "station"), tmp_path / "mean"
    options = "--calibration", tmp_path / "station/calibration", "--no-surface", "-o", model
    assert cli("train", "fabric", tmp_path / "good", *options).code == 0
    cli("export", model, "-o", tmp_path / "mean.bundle")
    cli("flash", tmp_path / "mean.bundle", *station)
    assert "first piece" in cli("verify", tmp_path / "good/1", *station).out
    assert cli("verify", tmp_path / "good/1", *station).code == 1
    assert cli("verify", tmp_path / "again", *station).code == 0
    assert cli("remeasure", tmp_path / "again", *station, "--json").lines[0]["shift_de00"] < 0.1
    assert cli("verify", tmp_path / "good/0", *station).code == 0
