import numpy as np
import pytest

from firmware_bridge.controller.outputs import GREEN
from tests.edge.station import campaign as mixed
from tests.edge.station.faults import FAULTS, campaign, seconds_to_resume
from tests.edge.station.goods import Goods

FAST = {"speed_mm_s": 800}
STOPS_THE_LINE = {
    "link unplugged": "cannot be opened",
    "controller unpowered": "cannot be opened",
    "camera stalled": "no frame in time",
    "camera frozen": "camera",
    "camera unplugged": "unplugged",
    "lamp dead": "lamp D50 is dark",
    "wrong lamp": "lamp D65",
    "dirty reference": "dirty",
    "inference NaN": "NaN",
    "inference passes a NaN": "NaN",
    "inference raises": "out of memory",
}


def assert_safe(plant):
    score = plant.score
    assert score.bad and score.wrongly_passed == score.fired_twice == score.unaccounted == 0
    assert score.missed_actuations == score.wrongly_recorded == 0


@pytest.mark.parametrize("name", FAULTS)
def test_with_parts_still_coming_no_fault_passes_a_bad_one_or_loses_one(plant_with, taught, name):
    with plant_with(taught.mixed(36), simulator=FAST) as plant:
        plant.rig.controller.tracker.count = 65_528
        plant.run_to(1900)
        plant.rig.obeys_permit = False
        with FAULTS[name](plant):
            plant.run_for(1.5)
        assert seconds_to_resume(plant) < 5
        plant.finish()
    assert_safe(plant)
    assert plant.fates[-3:] == ["through", "rejected", "through"]


@pytest.mark.parametrize("name", STOPS_THE_LINE)
def test_a_lasting_fault_stops_the_belt_with_its_reason_and_then_ends_unaided(
    plant_with, taught, name
):
    with plant_with(taught.mixed(60), simulator=FAST) as plant:
        plant.run_to(1900)
        with FAULTS[name](plant):
            plant.run_for(2)
            assert plant.status.state == "fault" and STOPS_THE_LINE[name] in plant.status.reason
            assert plant.rig.belt.speed_mm_s == 0
            assert not plant.rig.board.led & GREEN
        assert seconds_to_resume(plant) < 5 and not plant.rig.belt.finished


def test_a_short_campaign_of_faults_one_after_another(plant_with, taught):
    with plant_with(taught.lot(300, seed=1), simulator=FAST) as plant:
        resumed = campaign(plant, np.random.default_rng(1), (0, 0.5), (0.05, 1.5))
    assert set(resumed) == set(FAULTS) and max(map(max, resumed.values())) < 5
    assert_safe(plant)


def test_a_short_campaign_of_mixed_faults(plant_with, taught):
    goods = Goods("pieces", taught, taught.lot)
    with plant_with(taught.lot(200, seed=2), simulator={"speed_mm_s": 600}) as plant:
        mixes = mixed.campaign(plant, goods, np.random.default_rng(2))
    wrong = mixed.blame(plant.scored, plant.records, mixes, plant.config.belt)
    assert len(mixes) > 5 and all(key[0] == "passed" and "gate-stuck" in key[1] for key in wrong)
