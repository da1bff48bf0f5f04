"""The shots that a technician takes to calibrate, taken on the simulated station."""

from pathlib import Path

import numpy as np

from edge.calibration.fitting import CalibrationFit, Shots, calibrate
from edge.calibration.shot_files import ShotNotes, write_shots
from edge.commissioning.live_shots import SWATCH_PASSES
from edge.core.arrays import Array
from edge.imaging.frames import Exposure
from edge.simulator.camera import LOCKED
from edge.simulator.fabric import dye_piece
from edge.simulator.items import Chart, Placed, Sheet, centred, grey
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer

WHITE_SHEET = 0.88
SWATCH = 0.25
SWATCH_MOTTLING = 0.02


def props(optics: Optics, seed: int = 0) -> dict[str, list[Placed]]:
    """What lies under the camera, at belt position zero, for each kind of shot."""
    width_mm, length_mm = optics.view_width_mm, optics.view_length_mm
    swatch = dye_piece(
        grey(SWATCH),
        np.random.default_rng(seed),
        mottling=SWATCH_MOTTLING,
        length_mm=0.625 * length_mm,
        width_mm=0.75 * width_mm,
    )
    return {
        "dark": [],
        "belt": [],
        "white": [centred(Sheet(grey(WHITE_SHEET), 2 * length_mm, optics.field_mm))],
        "chart": [centred(Chart(0.875 * min(width_mm, 1.45 * length_mm)))],
        "swatch": [centred(swatch)],
    }


def chart_corners(optics: Optics) -> Array:
    """Where the chart's patch area really is: dark skin, bluish green, black, white, in pixels."""
    chart = props(optics)["chart"][0].item
    assert isinstance(chart, Chart)
    half_px = np.array(chart.patch_area_mm) / optics.mm_per_px / 2
    middle_px = np.array([optics.width_px - 1, optics.height_px - 1]) / 2
    return np.asarray(middle_px + half_px * [[-1, -1], [1, -1], [1, 1], [-1, 1]])


def take_shots(
    renderer: Renderer, repeats: int = 4, step_mm: float = 2.0
) -> dict[str, dict[str, list[Exposure]]]:
    """Frames by kind and lamp. The swatch moves `step_mm` between one pass's lamps."""
    shots: dict[str, dict[str, list[Exposure]]] = {}
    lamps, staged = renderer.optics.lamps, props(renderer.optics)
    swatch = staged.pop("swatch")
    for kind, items in staged.items():
        shots[kind] = {
            lamp: [renderer.expose(items, None if kind == "dark" else lamp) for _ in range(repeats)]
            for lamp in lamps
        }
    places_mm = np.linspace(-0.04, 0.04, SWATCH_PASSES) * renderer.optics.view_length_mm
    passes = [renderer.sample(swatch, float(place_mm), step_mm) for place_mm in places_mm]
    shots["swatch"] = {lamp: [frames[lamp] for frames in passes] for lamp in lamps}
    return shots


def calibration_shots(renderer: Renderer, repeats: int = 4, step_mm: float = 2.0) -> Shots:

    return Shots(**take_shots(renderer, repeats, step_mm))


def calibrate_simulator(renderer: Renderer, step_mm: float = 10.0) -> CalibrationFit:
    optics, shots = renderer.optics, calibration_shots(renderer, step_mm=step_mm)
    return calibrate(shots, optics.pixel_format, scene=optics.scene, camera_settings=LOCKED)


def save_shots(folder: Path, renderer: Renderer) -> None:
    optics = renderer.optics
    notes = ShotNotes(pixel_format=optics.pixel_format, scene=optics.scene)
    write_shots(folder, take_shots(renderer), notes)
