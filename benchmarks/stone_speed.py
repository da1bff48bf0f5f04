"""A 5 MP frame to its verdict, against torchvision transforms, eager torch and scikit-learn.

Both sides use one network, cut after its last tap. The baseline takes both views of every tile,
and is told where it is. The tiles took no part in training, so the usual share needs a second view.
"""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import torch
from sklearn.kernel_ridge import KernelRidge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torchvision.transforms import v2

from benchmarks.common import side_by_side
from benchmarks.stone_common import MARBLE
from edge.calibration.fitting import Shots, calibrate
from edge.checks.check import Placement
from edge.files.images import read_image
from edge.imaging.frames import PixelFormat
from edge.inspector import load
from edge.simulator.items import Picture, centred
from edge.simulator.optics import Optics
from edge.simulator.renderer import Renderer
from edge.simulator.shots import chart_corners, props
from export.backbone import export_graphs
from training.stone.network import Describer
from training.stone.pretrained import load_network
from training.stone.train import StoneOptions, train_stone

WIDTH_PX, HEIGHT_PX = 2448, 2048
LENGTH_MM, WIDTH_MM = 140, 80
HELD_OUT_EVERY = 17


def raw_case(tiles):
    optics = Optics(WIDTH_PX, HEIGHT_PX, PixelFormat(bayer="RGGB", encoding="linear", bits=8))
    optics = replace(optics, lamps={"D65": optics.lamps["D65"]})
    renderer, staged = Renderer(optics), props(optics)
    shots = {
        kind: {"D65": [renderer.expose(staged[kind], None if kind == "dark" else "D65", 0.0)]}
        for kind in ("chart", "white", "dark", "belt")
    }
    fit = calibrate(
        Shots(**shots), optics.pixel_format, scene=optics.scene, corners=chart_corners(optics)
    )
    pictures = (centred(Picture(tile, LENGTH_MM, WIDTH_MM)) for tile in tiles)
    frames = [renderer.expose([each], "D65", 0.0).pixels for each in pictures]
    return frames, fit.calibration, [round(mm / optics.mm_per_px) for mm in (LENGTH_MM, WIDTH_MM)]


def baseline(fit, device, crop_px):
    backbone, size_px = fit.model.manifest.backbone, fit.model.manifest.size_px
    network = Describer(load_network(backbone.name, size_px), backbone, size_px).to(device)
    prepare = v2.Compose([v2.CenterCrop(crop_px), v2.Resize(size_px, antialias=True)])
    head = make_pipeline(StandardScaler(), KernelRidge(kernel="rbf"))
    head.fit(fit.described.features, np.eye(3)[fit.described.labels])

    def verdict(frame):
        rgb = cv2.cvtColor(frame, cv2.COLOR_BayerRGGB2RGB) if frame.ndim == 2 else frame
        with torch.inference_mode():
            tile = prepare(torch.from_numpy(rgb).to(device).permute(2, 0, 1))
            views = torch.stack([tile, tile.flip(2)]).permute(0, 2, 3, 1)
            return head.predict(network(views).cpu().numpy()).argmax()

    return verdict


def compare(name, inspectors, theirs, frames):
    calls = {
        side: partial(lambda own: [*map(own.inspect, frames)], own)
        for side, own in inspectors.items()
    }
    # A side takes all the frames at once, since its idle threads spin on into the other's first.
    ms = side_by_side({**calls, "theirs": lambda: [*map(theirs, frames)]}, repeats=2)
    their_ms = ms.pop("theirs") / len(frames)
    for side, total_ms in ms.items():
        own_ms = total_ms / len(frames)
        print(
            f"{name}, {side}: {own_ms:.1f} ms against {their_ms:.1f} ms, {their_ms / own_ms:.2f}x"
        )
    return their_ms * len(frames) / ms["the class"]


def ratios(devices):
    """`devices` gives each runner the torch device that it is timed against."""
    images, found = sorted(MARBLE.glob("*/*.jpg")), []
    held_out = images[::HELD_OUT_EVERY]
    tiles = [read_image(path).pixels for path in held_out]
    tiles = [np.rot90(tile) if len(tile) < tile.shape[1] else tile for tile in tiles]
    photographs = [cv2.resize(tile, (HEIGHT_PX, WIDTH_PX)) for tile in tiles]
    cases = {
        "raw Bayer": raw_case(tiles),
        "sRGB, all tile": (photographs, None, (WIDTH_PX, HEIGHT_PX)),
    }
    with tempfile.TemporaryDirectory() as scratch:
        for path in set(images) - set(held_out):
            Path(scratch, "tiles", path.parent.name).mkdir(parents=True, exist_ok=True)
            Path(scratch, "tiles", path.parent.name, path.name).symlink_to(path.resolve())
        fit = train_stone(Path(scratch, "tiles"), StoneOptions(), export_graphs)
        fit.save(Path(scratch, "with flaws"))
        replace(fit, model=replace(fit.model, surface=None)).save(Path(scratch, "the class"))
        for runner, device in devices.items():
            for name, (frames, calibration, crop_px) in cases.items():
                placement = Placement(calibration, runner)
                ours = {
                    side: load(Path(scratch, side), placement)
                    for side in ("the class", "with flaws")
                }
                found.append(
                    compare(f"{name}, {runner}", ours, baseline(fit, device, crop_px), frames)
                )
    return found


if __name__ == "__main__":
    ratios({"cpu": "cpu"})
