"""Teach the simulated station some stones, then sort other tiles on its belt."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from edge.calibration.model import captured_calibration
from edge.checks.specification import Route, Specification
from edge.core.arrays import Array
from edge.files.images import write_image
from edge.simulator.belt import Load
from edge.simulator.items import centred
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import calibrate_simulator
from edge.simulator.spoiling import crack, hole, with_flaws
from edge.simulator.stone import make_tile, tile_of
from shadeline.commands.stone import train_with_progress
from shadeline.demos.line import run_live, run_on_line
from shadeline.demos.options import DemoOptions
from shadeline.output import note
from training.stone.copies import fingerprint, join_copies
from training.stone.dataset import read_dataset
from training.stone.paper import split_70_30
from training.stone.tiles import TileReader, digest_of
from training.stone.train import StoneOptions

_PARTS = 40
_TAUGHT_PER_CLASS = 20
_ROUTES: dict[str, Route] = {
    "white marble": 1,
    "grey granite": 2,
    "travertine": "pass",
    "stained marble": "reject",
}
_UNTAUGHT = ("red granite", "green marble")

Tiles = list[tuple[str, Array]]  # Class and picture


def run(options: DemoOptions) -> None:
    rng, parts = (
        np.random.default_rng(options.seed),
        sys.maxsize if options.live else options.parts or _PARTS,
    )
    if options.source:
        routes, taught, others = _from_folder(options.source, rng, options.seed)
        optics = Optics(1000, 800)
    else:
        routes, taught, others = _ROUTES, *_made_up(rng, parts)
        optics = Optics(400, 320)
    optics = replace(optics, lamps={"D65": optics.lamps["D65"]})
    renderer = Renderer(optics, options.seed)

    note("Calibrating the simulated station")
    calibration = calibrate_simulator(renderer).calibration
    note(f"Photographing {len(taught)} tiles on its belt, and training on them")
    frames, model = options.output / "tiles", options.output / "stone"
    for number, (name, picture) in enumerate(taught):
        lying = centred(tile_of(picture), rng.uniform(-8, 8))
        write_image(frames / name / f"{number}.png", renderer.expose([lying], "D65", 0.0).pixels)
    fit = train_with_progress(
        frames, StoneOptions(typed=Specification(routes=routes), seed=options.seed), calibration
    )
    fit.save(model)
    note(f"Cross-validated accuracy {fit.assessment.accuracy:.1%} (simulated camera)")
    loads = _loads(others, routes, parts, rng)
    if not options.source:
        loads = with_flaws(loads, optics, [(crack, 1.5), (hole, 5)])
    (run_live if options.live else run_on_line)(options, model, optics, loads, calibration)


def _made_up(rng: np.random.Generator, parts: int) -> tuple[Tiles, Iterator[tuple[str, Array]]]:
    """One tile in ten is of a stone that was never taught."""
    taught = [(name, make_tile(name, rng)) for name in _ROUTES for _ in range(_TAUGHT_PER_CLASS)]
    names = (rng.choice(_UNTAUGHT if rng.random() < 0.1 else list(_ROUTES)) for _ in range(parts))
    return taught, ((str(name), make_tile(name, rng)) for name in names)


def _from_folder(
    folder: Path, rng: np.random.Generator, seed: int
) -> tuple[dict[str, Route], Tiles, Iterator[tuple[str, Array]]]:
    """Seven tiles in ten are taught and the rest ride the belt. The last class is unwanted."""
    dataset, reader = read_dataset(folder), TileReader(captured_calibration(folder))
    size_px = reader.input_size_px(dataset.paths)
    pictures = [reader.picture(path, size_px) for path in dataset.paths]
    prints = np.stack([fingerprint(picture) for picture in pictures])
    groups = join_copies(dataset.groups, prints, [digest_of(picture) for picture in pictures])
    taught, others = (
        [(dataset.classes[dataset.labels[row]], pictures[row]) for row in rng.permutation(rows)]
        for rows in split_70_30(dataset.labels, groups, seed)
    )
    *wanted, unwanted = dataset.classes
    routes: dict[str, Route] = {name: n if n <= 3 else "pass" for n, name in enumerate(wanted, 1)}
    note(f"The class {unwanted} is rejected, and the first others go to sorting gates")
    return {**routes, unwanted: "reject"}, taught, cycle(others)


def _loads(
    tiles: Iterator[tuple[str, Array]],
    routes: dict[str, Route],
    parts: int,
    rng: np.random.Generator,
) -> Iterator[Load]:
    for name, picture in islice(tiles, parts):
        route = routes.get(name, "reject")
        yield Load(
            tile_of(picture),
            should_pass=route != "reject",
            gate=route if isinstance(route, int) else None,
            across_mm=rng.uniform(-8, 8),
            angle_deg=rng.uniform(-8, 8),
            note=name if name in routes else f"{name}, never taught",
        )
