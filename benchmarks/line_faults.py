"""20,000 parts under faults, in simulated time, scored from outside."""

import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from edge.simulator.scoring import misactuated
from edge.station.settings import BeltSettings
from tests.edge.station.faults import campaign
from tests.edge.station.plant import Plant, teach_shade

SENSED_BEFORE = 65_500  # So that part numbers wrap in the first boot


def watch_power_cuts(rig):
    """The parts that lie at the reject gate whenever the controller loses power."""
    at_gate, power_off = set(), rig.power_off

    def cut():
        at_gate.update(rig.belt.near(BeltSettings().reject_mm, BeltSettings().min_gap_mm / 2))
        power_off()

    rig.power_off = cut
    return at_gate


def main(parts=20_000, seed=0):
    with tempfile.TemporaryDirectory() as scratch:
        taught = teach_shade(Path(scratch), readings=60)
        loads = taught.lot(parts, seed)
        settings = {"speed_mm_s": 800, "seed": seed}
        with Plant(Path(scratch, "station"), taught, loads, simulator=settings) as plant:
            plant.rig.controller.tracker.count = SENSED_BEFORE
            at_cuts = watch_power_cuts(plant.rig)
            plant.run_for(15)
            resumed = campaign(plant, np.random.default_rng(seed))
    print(plant.score)
    print(Counter(record.verdict.outcome for record in plant.records))
    print(f"{len(plant.gaps)} gaps, {len(plant.rig.sensed)} boots, {Counter(plant.fates)}")
    records = {(record.boot_id, record.part): record for record in plant.records}
    actions = {key: record.action for key, record in records.items()}
    odd = Counter()
    for passage in plant.passages:
        record = records.get(passage.sensed_as[-1]) if passage.sensed_as else None
        let_through = passage.load.should_pass is False and passage.fate != "rejected"
        if let_through or misactuated(passage, actions):
            told = record and (record.verdict.outcome, record.action)
            odd[passage.load.should_pass, told, passage.fate, passage in at_cuts] += 1
    for (should_pass, told, fate, at_cut), count in odd.items():
        print(f"{count} with should_pass={should_pass}: recorded {told}, {fate}, {at_cut=}")
    for name, seconds in sorted(resumed.items()):
        print(f"{name:30} {len(seconds):3} times; resumed within {max(seconds):.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
