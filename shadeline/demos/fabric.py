"""A simulated dye lot: calibrate, teach the standard and the lab's readings, and run the line."""

from dataclasses import replace
from itertools import islice

import numpy as np

from edge.calibration.model import Calibration
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.simulator.fabric import dye_piece
from edge.simulator.items import centred
from edge.simulator.loads import CLOTH_WIDTH_MM, fabric_loads, standard_reflectance
from edge.simulator.optics import Optics
from edge.simulator.patterns import patterned_loads, patterned_piece
from edge.simulator.plant import FRAME_SHAPE
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibrate_simulator
from edge.simulator.spoiling import crack, hole, oil_spot, streak, with_flaws
from shadeline.demos.line import CLOTH_LENGTH_MM, run_live, run_on_line
from shadeline.demos.options import DemoOptions
from shadeline.output import note
from training.fabric.train import FabricFit, GradedSample, train_fabric

PARTS = 150
LAB_READINGS = 80
INSTRUMENT_NOISE = 0.03  # In L*, a* and b*
STEP_MM = 10.0  # The belt's travel from lamp to lamp


def run(options: DemoOptions) -> None:
    if options.source:
        raise InputError("the fabric demo dyes its own cloth; replay yours with shadeline run")
    rng = np.random.default_rng(options.seed)
    renderer = Renderer(Optics(*FRAME_SHAPE[::-1]), options.seed + 1)
    fit = calibrate_simulator(renderer)
    note(f"Calibrated on a simulated chart; held-out error {fit.held_out_de00:.2f} dE00.")

    standard = standard_reflectance()
    length_mm = CLOTH_LENGTH_MM if options.cloth else None
    if options.pattern:
        piece = patterned_piece(options.pattern, standard, rng)
        taught = train_fabric(renderer.sample([centred(piece)], step_mm=STEP_MM), fit.calibration)
        lot = patterned_loads(options.pattern, standard, rng)
    else:
        taught = teach(renderer, fit.calibration, standard, rng, LAB_READINGS, options.cloth)
        lot = fabric_loads(standard, rng, cloth_length_mm=length_mm)
    if (grading := taught.grading) is not None:
        note(
            f"Learnt a correction from {LAB_READINGS} simulated lab readings; held-out error "
            f"{grading.grader_error:.3f} against the formula's {grading.formula_error:.3f}, "
            f"so the {'correction is used' if grading.grader else 'formula decides'}."
        )
    taught.save(options.output / "fabric")
    line = crack if options.pattern else streak  # A faint one is lost in a bold pattern.
    flawed = with_flaws(lot, renderer.optics, [(hole, 3), (line, 1), (oil_spot, 6)])
    if options.live:
        return run_live(
            options, options.output / "fabric", renderer.optics, flawed, fit.calibration
        )
    loads = list(islice(flawed, options.parts or PARTS))
    for end in (0, -1) if options.cloth else ():  # Each is cut off, and rightly marked.
        loads[end] = replace(loads[end], should_pass=loads[end].should_pass and None)
    run_on_line(options, options.output / "fabric", renderer.optics, loads, fit.calibration)


def teach(
    renderer: Renderer,
    calibration: Calibration,
    standard: Array,
    rng: np.random.Generator,
    readings: int,
    cloth: bool = False,
) -> FabricFit:
    length_mm, width_mm = (
        (2 * renderer.optics.view_length_mm, CLOTH_WIDTH_MM) if cloth else (100, 120)
    )

    def read(de00: float) -> GradedSample:
        piece = dye_piece(standard, rng, de00=de00, length_mm=length_mm, width_mm=width_mm)
        frames = renderer.sample([centred(piece)], step_mm=STEP_MM)
        return GradedSample(frames, piece.lab() + rng.normal(0, INSTRUMENT_NOISE, 3))

    own = read(0.0)
    graded = map(read, rng.uniform(0, 3, readings)) if readings else None
    return train_fabric(own.frames, calibration, graded=graded, standard_reading=own.lab)
