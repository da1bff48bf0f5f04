"""2,000 simulated parts in eight shades, with speed changes and belt stop."""

import sys
import tempfile
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import numpy as np

from edge.colour.spectra import reflectance_to_lab
from edge.simulator.dyeing import random_shade
from edge.simulator.optics import Conditions, Optics
from tests.edge.station.plant import Plant, teach_shade

SHADES = 8
SPEEDS_MM_S = (800, 300, 0, 550, 800)  # 800 is the rated five parts a second.
DRIFT = -0.03  # By the end of each lot


def run_lot(folder, seed, parts):
    standard = random_shade(np.random.default_rng(seed))
    taught = teach_shade(folder, Optics(640, 512), standard, readings=80, seed=seed)
    settings = {"speed_mm_s": 800, "seed": seed}
    with Plant(folder / "station", taught, taught.lot(parts, seed), simulator=settings) as plant:
        for stage, speed_mm_s in enumerate(SPEEDS_MM_S, 1):
            plant.rig.belt.set_speed_mm_s = speed_mm_s
            plant.rig.conditions = Conditions(drift=DRIFT * stage / len(SPEEDS_MM_S))
            if speed_mm_s:
                plant.run(lambda due=stage * parts // 5: len(plant.passages) >= due)
            else:
                plant.run_for(10)
    print(f"Lab {np.round(reflectance_to_lab(standard))}: {plant.score}", flush=True)
    for passage, record in zip(plant.passages, plant.records, strict=True):
        load = passage.load
        if load.should_pass not in (None, passage.fate == "through"):
            print(
                f"  part {record.part}, {load.note}, {load.true_score:.2f}: {record.verdict.reason}"
            )
    return plant.score


def main(parts=2000, first_seed=100):
    total = Counter()
    for seed in range(first_seed, first_seed + SHADES):
        with tempfile.TemporaryDirectory() as scratch:
            total.update(asdict(run_lot(Path(scratch), seed, parts // SHADES)))
    print(dict(total), f"good parts held back: {total['wrongly_rejected'] / total['good']:.2%}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
