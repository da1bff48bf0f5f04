"""Slow links, cameras that run freely and mono cameras, on the simulated line."""

from dataclasses import replace

import pytest

from edge.app.config import new_config
from edge.commissioning.belt_speed import speed_limits
from edge.simulator.optics import Optics
from tests.edge.station.plant import Plant, teach_shade

BELT = {"max_part_mm": 110, "min_gap_mm": 30}


def run_at(root, taught, speed_mm_s, simulator, **tables):
    simulator = {"speed_mm_s": speed_mm_s, **simulator}
    with Plant(root, taught, taught.mixed(9), belt=BELT, simulator=simulator, **tables) as plant:
        plant.finish(400)
        gap_ms = plant.hardware.link.setup.frame_gap_ms
    return plant, gap_ms


@pytest.mark.parametrize(
    ("camera", "simulator", "gap_ms"),
    [({}, {"transfer_ms": 61}, 63), ({"trigger": "off", "frames_per_s": 30}, {}, 136)],
)
def test_the_line_holds_doctors_top_speed_and_not_four_times_it(
    tmp_path, taught, camera, simulator, gap_ms
):
    config = new_config(belt=BELT, camera=camera)
    top_mm_s = speed_limits(config, gap_ms, 3, 0.005, 0.002, 160)[0].mm_s
    plant, found_ms = run_at(tmp_path / "top", taught, top_mm_s, simulator, camera=camera)
    assert (found_ms, plant.fates) == (gap_ms, ["through", "rejected", "through"] * 3)
    plant, _ = run_at(tmp_path / "faster", taught, 4 * top_mm_s, simulator, camera=camera)
    assert set(plant.fates) == {"rejected"}


def test_twelve_packed_bits_on_a_gigabit_link_give_five_parts_a_second(tmp_path):
    """The link is that of 5 MP; the frames are small, to be quick."""
    taught = teach_shade(tmp_path, Optics(480, 384, field_mm=320))
    loads = [replace(load, gap_mm=50) for load in taught.mixed(30)]
    pitch_mm = loads[0].item.length_mm + 50
    simulator = {"speed_mm_s": 5 * pitch_mm, "transfer_ms": 60.7}
    with Plant(tmp_path / "station", taught, loads, belt=BELT, simulator=simulator) as plant:
        plant.finish()
    assert plant.fates == ["through", "rejected", "through"] * 10
