"""The whole verdict on 2 to 20 MP of cloth, beside PatchCore on as many pixels; and teaching.

It needs `pip install anomalib==2.9.0`. PatchCore takes 256 px tiles, with a 1% coreset of 48.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from edge.files.images import write_image
from edge.simulator.fabric import dye_piece
from edge.simulator.items import centred
from edge.simulator.loads import standard_reflectance
from edge.simulator.optics import photographic
from edge.simulator.renderer import Renderer
from training.speed import timing

WIDTH_PX, HEIGHT_PX = timing.SIZES["5mp"]
TILE_PX, TIMED_TILES = 256, 8


def patchcore(picture):
    import torch
    from anomalib.models.image.patchcore.torch_model import PatchcoreModel

    corners = np.mgrid[:6, :8].reshape(2, -1).T * TILE_PX
    tiles = np.array([picture[y : y + TILE_PX, x : x + TILE_PX] for y, x in corners])
    tiles = (torch.tensor(tiles).permute(0, 3, 1, 2) / 255 - 0.45) / 0.225
    model = PatchcoreModel(layers=["layer2", "layer3"]).train()
    with torch.no_grad():
        features = torch.vstack([model(each) for each in tiles.split(8)])
    # Which 1% it keeps changes no time, and choosing them takes minutes.
    model.embedding_store.clear()
    model.memory_bank = features[::100].clone()
    model.eval()

    def run():
        with torch.inference_mode():
            for tile in tiles[:TIMED_TILES]:
                model(tile[None])

    return run


def verdicts():
    cases = {
        (size, name): timing.make_case(*timing.SIZES[size], timing.FORMATS[name], surface=True)
        for size in ("2mp", "5mp", "20mp")
        for name in ("bayer8", "srgb8")
    }
    calls = {"PatchCore": patchcore(cases["5mp", "srgb8"].pixels)}
    for name, case in cases.items():
        inspector = case.fit.inspector()
        assert inspector.inspect(case.pixels).outcome == "pass"
        calls[name] = lambda inspector=inspector, case=case: inspector.inspect(case.pixels)
    ms = timing.side_by_side(calls, repeats=4, block=3)
    per_px_ms = ms.pop("PatchCore") / TIMED_TILES / TILE_PX**2
    for (size, name), own_ms in ms.items():
        peer_ms = per_px_ms * np.prod(timing.SIZES[size])
        print(f"{size} {name}: {own_ms:.1f} ms against {peer_ms:.0f}, {peer_ms / own_ms:.0f}x")


def teaching():
    renderer, rng = Renderer(photographic(WIDTH_PX, HEIGHT_PX)), np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as scratch:
        for number in range(20):
            piece = dye_piece(standard_reflectance(), rng, length_mm=250, width_mm=250)
            write_image(
                Path(scratch, f"good/{number}.png"), renderer.expose([centred(piece)], "D65").pixels
            )
        for kind in ("surface", "fabric"):
            start = time.perf_counter()
            command = [sys.executable, "-m", "shadeline", "train", kind, f"{scratch}/good"]
            subprocess.run([*command, "-o", f"{scratch}/{kind}"], check=True, capture_output=True)
            print(f"train {kind}, 20 PNG files of 5 MP: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    verdicts()
    teaching()
