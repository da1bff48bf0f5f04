"""A 5 MP frame to its verdict, against torchvision transforms, eager torch and scikit-learn.

Both sides compute the same features, from two views, with the network cut after its last tap.
The baseline is told where the tile is; Shadeline finds it and corrects the light.
"""

import tempfile
from dataclasses import replace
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


def raw_case(tile):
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
    frame = renderer.expose([centred(Picture(tile, LENGTH_MM, WIDTH_MM))], "D65", 0.0).pixels
    return frame, fit.calibration, [round(mm / optics.mm_per_px) for mm in (LENGTH_MM, WIDTH_MM)]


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
            return head.predict(network(tile.permute(1, 2, 0)[None]).cpu().numpy()).argmax()

    return verdict


def compare(name, inspector, theirs, frame):
    assert "features" in inspector.measure(frame)
    calls = {"ours": lambda: inspector.inspect(frame), "theirs": lambda: theirs(frame)}
    # In blocks, since one side's idle threads spin on into the other's first call.
    ms = side_by_side(calls, repeats=3, block=6)
    print(
        f"{name}, {inspector.runner}: {ms['ours']:.1f} ms against {ms['theirs']:.1f} ms, "
        f"{ms['theirs'] / ms['ours']:.2f}x"
    )
    return ms["theirs"] / ms["ours"]


def ratios(devices):
    """`devices` gives each runner the torch device that it is timed against."""
    fit = train_stone(MARBLE, StoneOptions(), export_graphs)
    tile = cv2.resize(fit.model.sample_tile, None, fx=4, fy=4)
    photograph = cv2.resize(tile, (HEIGHT_PX, WIDTH_PX))
    cases = {
        "raw Bayer": raw_case(tile),
        "sRGB, all tile": (photograph, None, photograph.shape[:2]),
    }
    found = []
    with tempfile.TemporaryDirectory() as folder:
        fit.save(Path(folder))
        for runner, device in devices.items():
            for name, (frame, calibration, crop_px) in cases.items():
                inspector = load(folder, Placement(calibration, runner))
                found.append(compare(name, inspector, baseline(fit, device, crop_px), frame))
    return found


if __name__ == "__main__":
    ratios({"cpu": "cpu"})
