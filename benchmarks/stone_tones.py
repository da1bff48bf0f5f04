"""Real marble tiles through the simulated camera, sorted into three tone groups.

A tile's true L* is of its mean spectrum, under D65. The model is taught from other tiles' frames.
"""

import tempfile
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.stone_common import MARBLE
from edge.checks.specification import Specification
from edge.colour.spaces import xyz_to_lab
from edge.colour.spectra import weights, white_of
from edge.files.images import read_image, write_sample
from edge.inspector import load
from edge.simulator.items import Picture, Placed
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibrate_simulator
from export.backbone import export_graphs
from training.stone.train import StoneOptions, train_stone

BORDERS = (55, 81, 85, 100)
INSIDE = 0.5


def main():
    optics, rng = Optics(816, 680), np.random.default_rng(0)
    renderer = Renderer(replace(optics, lamps={"D65": optics.lamps["D65"]}))
    calibration, images = calibrate_simulator(renderer).calibration, sorted(MARBLE.glob("*/*.jpg"))

    def shoot(path):
        photo = read_image(path).pixels
        photo = np.ascontiguousarray(np.rot90(photo)) if len(photo) < photo.shape[1] else photo
        placed = Placed(
            Picture(photo, 120, 68), *rng.uniform(-8, 8, 2) - (60, 0), rng.uniform(-12, 12)
        )
        xyz = placed.item.seen_by(weights()).mean(axis=(0, 1), dtype=float)
        return renderer.expose([placed], "D65"), xyz_to_lab(xyz, white_of())[0]

    groups = [{"low": BORDERS[at], "high": BORDERS[at + 1], "gate": at + 1} for at in range(3)]
    options = StoneOptions(typed=Specification(tones=dict.fromkeys("ABC", groups)), surface=False)
    with tempfile.TemporaryDirectory() as scratch:
        for path in images[::3]:
            write_sample(Path(scratch, "tiles", path.parent.name, path.stem), shoot(path)[0])
        fit = train_stone(Path(scratch, "tiles"), options, export_graphs, calibration)
        fit.save(Path(scratch, "model"))
        inspector = load(Path(scratch, "model"))
    errors, counts = [], Counter()
    for frame, truth in map(shoot, (*images[1::3], *images[2::3])):
        verdict = inspector.inspect(frame)
        errors.append(verdict.lab[0] - truth)
        if np.abs(truth - np.array(BORDERS)).min() >= INSIDE:
            right = verdict.gate == np.searchsorted(BORDERS, truth)
            counts["its gate" if right else "another gate" if verdict.gate else verdict.code] += 1
    print(dict(counts), f"L* is out by {np.mean(errors):+.2f}, scatter {np.std(errors):.2f}")


if __name__ == "__main__":
    main()
