"""Flaws of 3 mm at a piece's edge, at 5 MP over 200 mm, and whole pieces beside them.

Every piece is on shade, and lies at a random place and turn. One piece taught each shade.
"""

import sys
from collections import Counter

import numpy as np

from edge.colour.spectra import reflectance_to_lab
from edge.simulator import spoiling
from edge.simulator.belt import Load, Passage
from edge.simulator.dyeing import random_shade
from edge.simulator.fabric import dye_piece
from edge.simulator.items import Mark, grey
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibrate_simulator
from training.fabric.train import train_fabric

FLAW_MM = 3.0
STEP_MM = 10.0


def small_stain(load, optics, side_mm):
    """A square, at a random place along an edge."""
    rng = np.random.default_rng(load.item.mottle_seed)
    stain = spoiling.other_shade(load, rng.uniform(8, 30), side_mm, side_mm)
    return spoiling.marked(load, Mark(stain, (120 - side_mm) / 2, rng.uniform(-48, 48)))


FLAWS = {
    "whole": lambda load, optics, mm: [load],
    "corner": spoiling.torn_corner,
    "notch": spoiling.notched,
    "stain along an edge": spoiling.stained_edge,
    "square stain at an edge": small_stain,
}


def frames(renderer, standard, rng, spoil):
    turned = rng.uniform(-15, 15) + rng.choice([0, 180])
    load = Load(dye_piece(standard, rng), across_mm=rng.uniform(-4, 4), angle_deg=turned)
    [load] = spoil(load, renderer.optics, FLAW_MM)
    lead_mm = rng.uniform(-3, 3) - load.extent_mm / 2
    return renderer.sample(Passage(load, lead_mm, lead_mm + load.extent_mm).placed(0), 0, STEP_MM)


def main(each=25, width_px=2448, seed=0):
    rng = np.random.default_rng(seed)
    renderer = Renderer(Optics(width_px, width_px * 2048 // 2448 // 2 * 2), seed)
    calibration, held = calibrate_simulator(renderer).calibration, Counter()
    standards = [grey(0.7), grey(0.04), *(random_shade(rng) for _ in range(6))]
    for standard in standards:
        taught = frames(renderer, standard, rng, FLAWS["whole"])
        inspector, codes = train_fabric(taught, calibration).inspector(), {}
        for name, spoil in FLAWS.items():
            verdicts = [
                inspector.inspect(frames(renderer, standard, rng, spoil)) for _ in range(each)
            ]
            codes[name] = dict(Counter(verdict.code for verdict in verdicts))
            held[name] += sum(verdict.outcome != "pass" for verdict in verdicts)
        print(f"Lab {reflectance_to_lab(standard).round()}: {codes}", flush=True)
    for name in FLAWS:
        print(f"{name}: {held[name]} of {each * len(standards)} held back")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
