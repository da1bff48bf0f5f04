"""Five-grade errors on simulated cloth against its spectra: our grader and the paper's RVFL.

Every model is taught through `train_fabric` from the same rendered frames, with three lamps and
the same calibration, and then inspects pieces that it never saw. The simulated instrument reads
with 0.02 of noise in each of L*, a* and b*. A piece's grade is that of its worst zone.
"""

from collections import defaultdict

import numpy as np

from edge.calibration.fitting import calibrate
from edge.colour.difference import grade_of
from edge.simulator.dyeing import random_shade
from edge.simulator.fabric import dye_piece, truth_of
from edge.simulator.items import centred
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibration_shots
from training.fabric.train import GradedSample, train_fabric

SHADES, TAUGHT, TESTED = 6, 120, 250


def pieces(renderer, shade, standard, count, rng):
    for de00 in np.exp(rng.uniform(np.log(0.2), np.log(10), count)):
        piece = dye_piece(shade, rng, de00=de00)
        frames = renderer.sample([centred(piece)], step_mm=2)
        yield frames, truth_of(piece, standard.reflectance())


def models(renderer, calibration, standard, shade, rng):
    frames = renderer.sample([centred(standard)], step_mm=2)
    taught = list(pieces(renderer, shade, standard, TAUGHT, rng))
    read = [GradedSample(seen, lab=rng.normal(truth.lab, 0.02)) for seen, truth in taught]
    graded = [GradedSample(seen, grade=grade_of(truth.whole["D65"])) for seen, truth in taught]
    return {
        "the paper's RVFL, from grades": train_fabric(
            frames, calibration, graded=graded, method="paper"
        ),
        "the formula alone": train_fabric(frames, calibration),
        "our grader, from grades": train_fabric(frames, calibration, graded=graded),
        "our grader, from readings": train_fabric(frames, calibration, graded=read),
    }


def main():
    rng, optics = np.random.default_rng(0), Optics()
    renderer = Renderer(optics, seed=0)
    shots = calibration_shots(renderer)
    calibration = calibrate(shots, optics.pixel_format, scene=optics.scene).calibration
    wrong, used = defaultdict(int), defaultdict(int)
    for _ in range(SHADES):
        shade = random_shade(rng)
        standard = dye_piece(shade, rng)
        fits = models(renderer, calibration, standard, shade, rng)
        inspectors = {name: fit.inspector() for name, fit in fits.items()}
        for frames, truth in pieces(renderer, shade, standard, TESTED, rng):
            for name, inspector in inspectors.items():
                wrong[name] += inspector.inspect(frames).grade != grade_of(truth.worst)
        for name, fit in fits.items():
            used[name] += fit.model.grader is not None
    print(f"{SHADES} simulated shades, each taught {TAUGHT} pieces and tested on {TESTED}")
    for name, count in wrong.items():
        share = count / (SHADES * TESTED)
        print(f"{name:32}{count:5} wrong ({share:.1%}), a network in {used[name]} shades")


if __name__ == "__main__":
    main()
