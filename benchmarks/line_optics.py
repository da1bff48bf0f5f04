"""Slow faults of the light, each growing over a run, on light, dark and vivid shades.

The lot is the worst for the purpose: every piece is 1.3 to 3 dE00 off in a random direction, so
some are off by just what the fault hides. The belt runs on, whatever the permit says.
"""

import logging
import sys
import tempfile
from pathlib import Path

import numpy as np

from edge.colour.spectra import reflectance_to_lab
from edge.simulator.belt import Load
from edge.simulator.fabric import dye_piece, truth_of
from edge.simulator.faults import FAULTS
from edge.simulator.items import grey
from edge.simulator.library import shades
from edge.simulator.loads import CLOTH_WIDTH_MM
from edge.simulator.optics import Optics
from tests.edge.station.plant import Plant, teach_shade

SLOW = [name for name, fault in FAULTS.items() if fault.of_light and name != "lamp-dead"]


def standards():
    vivid = shades()
    return [grey(0.7), grey(0.04), *vivid[[1, 4, 10, 14]]]


def lot(standard, rng, parts, size):
    for _ in range(parts):
        de00 = rng.uniform(1.3, 1.6) if rng.random() < 0.7 else rng.uniform(1.6, 3)
        piece = dye_piece(standard, rng, de00=de00, **size)
        yield Load(piece, None if truth_of(piece, standard).worst < 1.3 else False)


def run(folder, taught, fault, parts, seed, cloth):
    size, belt = ({"width_mm": CLOTH_WIDTH_MM}, {"cloth_length_mm": 100}) if cloth else ({}, {})
    ramp_m = parts * (0.1 if cloth else 0.16)
    simulator = {"faults": [fault], "faults_ramp_m": ramp_m, "seed": seed, "speed_mm_s": 600}
    loads = lot(taught.standard, np.random.default_rng(seed), parts, size)
    with Plant(folder, taught, loads, belt=belt, simulator=simulator) as plant:
        plant.run_to(1)
        plant.rig.obeys_permit = False
        plant.finish(600)
    stop = next((event for event in plant.events if event.kind == "fault"), None)
    graded = sum(record.verdict.code != "not_graded" for record in plant.records)
    where = stop and f"{(stop.position_mm / 1e3 - 1.5) / ramp_m:.0%} of it: {stop.text[:40]}"
    return plant.score, f"{graded} graded; stopped at {where}"


def main(parts=150, seed=0):
    logging.disable(logging.ERROR)
    passed = bad = 0
    for standard in standards():
        print(f"Lab {reflectance_to_lab(standard).round()}")
        for cloth in (False, True):
            with tempfile.TemporaryDirectory() as scratch:
                taught = teach_shade(Path(scratch), Optics(), standard, seed=seed, cloth=cloth)
                for fault in SLOW:
                    score, words = run(Path(scratch, fault), taught, fault, parts, seed, cloth)
                    passed, bad = passed + score.wrongly_passed, bad + score.bad
                    goods = "cloth" if cloth else "pieces"
                    print(
                        f"  {goods:7}{fault:12} {score.wrongly_passed} passed; {words}", flush=True
                    )
    print(f"{passed} of {bad} bad parts passed")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
