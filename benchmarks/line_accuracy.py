"""4,000 simulated parts with no fault, in eight shades, with changes of speed and a stop."""

import logging
import sys
import tempfile
from collections import Counter
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from edge.colour.spectra import reflectance_to_lab
from edge.simulator.dyeing import random_shade
from edge.simulator.optics import Conditions, Optics
from edge.station.health import CLEARING
from tests.edge.station.plant import Plant, teach_shade

SHADES = 8
# 800 is the rated five parts a second. A piece that is turned is longer, so it must go slower.
LOTS = {"straight": (0, (800, 300, 0, 550, 800)), "turned": (15, (500, 200, 0, 350, 500))}
DRIFT = -0.03  # By the end of each lot


def run_lot(folder, taught, seed, parts, most_deg, speeds_mm_s):
    rng = np.random.default_rng(seed)
    loads = (
        replace(load, angle_deg=most_deg * rng.uniform(-1, 1), across_mm=rng.uniform(-4, 4))
        for load in taught.lot(parts, seed)
    )
    settings = {"speed_mm_s": speeds_mm_s[0], "seed": seed}
    with Plant(folder, taught, loads, simulator=settings) as plant:
        for stage, speed_mm_s in enumerate(speeds_mm_s, 1):
            plant.rig.belt.set_speed_mm_s = speed_mm_s
            plant.rig.conditions = Conditions(drift=DRIFT * stage / len(speeds_mm_s))
            if speed_mm_s:
                plant.wait(lambda due=stage * parts // 5: len(plant.passages) >= due, 600)
            else:
                plant.run_for(10)
    for passage, record in zip(plant.passages, plant.records, strict=True):
        load = passage.load
        if load.should_pass not in (None, passage.fate == "through"):
            print(f"  {load.note}, {load.true_score:.2f}, {passage.fate}: {record.verdict.reason}")
    alarms = [e.text for e in plant.events if e.kind in ("fault", "alarm", "warning")]
    alarms = [text for text in alarms if text != CLEARING]
    print("".join(f"  alarm: {text}\n" for text in alarms), end="")
    return {
        **asdict(plant.score),
        "alarms": len(alarms),
        "taken off": plant.fates.count("rejected"),
        "gate movements": plant.rig.belt.gate_moves,
        "confirmed": sum(record.confirmation == "confirmed" for record in plant.records),
    }


def main(parts=2000, first_seed=100):
    logging.disable(logging.ERROR)
    totals = {name: Counter() for name in LOTS}
    for seed in range(first_seed, first_seed + SHADES):
        standard = random_shade(np.random.default_rng(seed))
        print(f"Lab {np.round(reflectance_to_lab(standard))}", flush=True)
        with tempfile.TemporaryDirectory() as scratch:
            taught = teach_shade(Path(scratch), Optics(640, 512), standard, readings=80, seed=seed)
            for name, lot in LOTS.items():
                totals[name].update(
                    run_lot(Path(scratch, name), taught, seed, parts // SHADES, *lot)
                )
    for name, total in totals.items():
        print(name, dict(total), f"good held back: {total['wrongly_rejected'] / total['good']:.2%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
