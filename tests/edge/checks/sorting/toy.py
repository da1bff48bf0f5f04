"""A stone model whose backbone is a few lines of numpy, for tests that run without torch."""

import cv2
import numpy as np

from edge.checks.check import Placement
from edge.checks.specification import Specification
from edge.files.images import write_image
from edge.inspector import Inspector
from edge.simulator.stone import make_tile
from training.stone.dataset import read_dataset
from training.stone.tiles import TileReader
from training.stone.train import StoneOptions, fit_model, gather

SIZE_PX = (96, 64)
ROUTES = {"grey granite": 2, "travertine": "pass", "white marble": "reject"}
LIMITS = Specification(close_call=0.1, routes=ROUTES)


class ToyRunner:
    name = "toy"

    def run(self, batch):
        """Colour, and the detail at three scales."""
        tile = batch[0].astype(np.float32)
        details = [np.abs(tile - cv2.GaussianBlur(tile, (0, 0), s)) for s in (1, 2, 6)]
        return np.sqrt(np.hstack([part.mean(axis=(0, 1)) for part in (tile, *details)]))[None]

    def close(self):
        pass


def write_tiles(folder, kinds=ROUTES, count=6, photograph=lambda tile: tile, seed=0):
    rng = np.random.default_rng(seed)
    for kind in kinds:
        for number in range(count):
            tile = make_tile(kind, rng, (144, 96))
            write_image(folder / kind / f"{number}.png", photograph(tile))
    return folder


def describe(folder, calibration=None):
    dataset, reader = read_dataset(folder), TileReader(calibration)
    tiles = reader.read(dataset.paths, SIZE_PX, lambda tile, _: ToyRunner().run(tile[None]))
    return gather(dataset, tiles)


def toy_inspector(folder, calibration=None, on_station=False):
    described = describe(folder, calibration)
    sample = TileReader(calibration).picture(described.tiles[0].path, SIZE_PX)
    model, _ = fit_model(described, StoneOptions(), sample, ToyRunner(), calibration)
    return Inspector(model, LIMITS, Placement(calibration if on_station else None, "cpu"))
