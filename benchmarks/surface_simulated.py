"""Simulated 5 MP parts, plain and patterned, at any turn: good ones held back, and flaws found.

Each product is taught from one piece that lies straight, under three lamps.
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from edge.simulator import spoiling
from edge.simulator.belt import Load
from edge.simulator.fabric import dye_piece
from edge.simulator.items import Placed, centred
from edge.simulator.library import shades
from edge.simulator.optics import Optics
from edge.simulator.patterns import PATTERNS, patterned_piece
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibrate_simulator
from training.fabric.train import train_fabric

SIZE_MM = {"length_mm": 80.0, "width_mm": 100.0}  # In view at any turn
CLOTHS = [*(("plain", shade) for shade in (1, 4, 7, 10)), *zip(PATTERNS, range(8, 14), strict=True)]
FLAWS = {"hole": 3, "oil_spot": 6, "streak": 1}
STEP_MM = 8.0


def run(cloth, good, seed, width_px):
    (pattern, shade), rng = cloth, np.random.default_rng([seed, cloth[1]])
    renderer = Renderer(Optics(width_px, width_px * 2048 // 2448 // 2 * 2), seed)
    calibration = calibrate_simulator(renderer).calibration

    def piece(de00):
        if pattern == "plain":
            return dye_piece(shades()[shade], rng, de00=de00, **SIZE_MM)
        return patterned_piece(pattern, shades()[shade], rng, de00, **SIZE_MM)

    def inspect(item, marks=()):
        where = rng.uniform(-6, 6, 2) - (item.length_mm / 2, 0)
        placed = Placed(item, *where, rng.uniform(-90, 90))
        items = [placed, *(mark.on(placed) for mark in marks)]
        return inspector.inspect(renderer.sample(items, step_mm=STEP_MM))

    standard = renderer.sample([centred(piece(0))], step_mm=STEP_MM)
    inspector = train_fabric(standard, calibration).inspector()
    verdicts = [inspect(piece(rng.uniform(0, 0.4))) for _ in range(good)]
    held = Counter(each.code for each in verdicts if each.outcome != "pass")
    trials, found = max(good // 25, 4), {}
    for name, size_mm in FLAWS.items():
        spoil = getattr(spoiling, name)
        loads = [
            spoil(Load(piece(0), gap_mm=rng.random()), renderer.optics, size_mm)[0]
            for _ in range(trials)
        ]
        found[name] = sum(bool(inspect(load.item, load.marks).flaws) for load in loads)
    found["2.5 dE00"] = sum(inspect(piece(2.5)).outcome != "pass" for _ in range(trials))
    highest = max(each.surface for each in verdicts), max(each.score for each in verdicts)
    words = f"{pattern} {shade}: held {dict(held)} of {good}; of {trials} each, found {found}"
    print(words, "; highest good surface {:.2f}, shade {:.2f}".format(*highest), flush=True)
    return held.total()


def main(parts=2000, seed=100, width_px=2448):
    each = parts // len(CLOTHS)
    with ProcessPoolExecutor(2) as pool:
        held = sum(
            pool.map(run, CLOTHS, *([value] * len(CLOTHS) for value in (each, seed, width_px)))
        )
    print(f"{held} of {each * len(CLOTHS)} good parts were held back")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
