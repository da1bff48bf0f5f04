"""Real photographs of cotton: each half taught in turn, and flaws painted on the other.

Then each photograph as sharp cloth under the simulated Bayer camera, at any turn.
"""

import sys
from collections import Counter

import numpy as np

from benchmarks.common import DATA
from edge.core.errors import InputError
from edge.files.images import image_files, read_image
from edge.simulator.items import Picture, centred
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibrate_simulator
from tests.edge.checks.surface.cloths import FLAWS, painted
from training.fabric.train import train_fabric

PX_PER_MM = 4.6  # The photographs state no scale. This makes them 152 mm, or 6 inches, wide.


def halves(photos, rng):
    tried, right = Counter(), Counter()
    for path in photos:
        photo = read_image(path).pixels
        pairs = (photo[:350], photo[350:]), (photo[:, 350:], photo[:, :350])
        for taught, other in pairs:
            inspector = train_fabric(taught).inspector()
            verdict = inspector.inspect(other)
            tried["clean"] += 1
            right["clean: passed"] += verdict.outcome == "pass"
            right["clean: no flaw"] += verdict.surface <= 1
            if verdict.outcome != "pass":
                print(f"{path.name}, clean: {verdict.reason}")
            for kind in FLAWS:
                y, x = rng.uniform(0.05, 0.95, 2) * other.shape[:2]
                verdict = inspector.inspect(painted(other, kind, x, y, PX_PER_MM)[0])
                right[f"{kind}: flaw found"] += bool(verdict.flaws)
                right[f"{kind}: as {verdict.flaws[0].kind if verdict.flaws else None}"] += 1
    print(f"of {tried['clean']}:", dict(sorted(right.items())))


def through_the_camera(photos, rng):
    renderer = Renderer(Optics(1000, 800))
    calibration, codes = calibrate_simulator(renderer).calibration, Counter()
    for path in photos:
        photo = read_image(path).pixels

        def frames(turn_deg, photo=photo):
            top, left = rng.integers(0, 250, 2)
            piece = Picture(photo[top : top + 440, left : left + 440], 96, 96)
            return renderer.sample([centred(piece, turn_deg)], step_mm=8)

        try:
            inspector = train_fabric(frames(0), calibration).inspector()
        except InputError as error:
            print(f"{path.name}: {error}")
            codes["refused"] += 1
            continue
        for turn_deg in rng.uniform(-90, 90, 4):
            verdict = inspector.inspect(frames(turn_deg))
            codes[verdict.code] += 1
            if verdict.outcome != "pass":
                print(f"{path.name}, {turn_deg:.0f} degrees: {verdict.reason}")
    print("through the camera:", dict(codes))


if __name__ == "__main__":
    chosen = image_files(DATA / "cotton-photos")[:: int(sys.argv[1]) if sys.argv[1:] else 1]
    halves(chosen, np.random.default_rng(0))
    through_the_camera(chosen, np.random.default_rng(0))
