"""Labels and outcomes from torch, from each runner that is present, and from the bundle.

The model is trained on a third of the marble images and judges the rest, and the slabs: a head
fits its own images so closely that agreement on them would show nothing.
"""

import os
import tempfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchmarks.common import DATA
from benchmarks.stone_common import MARBLE
from edge.checks.check import Placement
from edge.checks.specification import Specification
from edge.core.errors import InputError
from edge.files.images import image_files, read_image
from edge.inference.onnx_cpu import OnnxCpuRunner
from edge.inference.runner import BACKBONE_FP16
from edge.inspector import Inspector, load
from export.backbone import export_graphs
from export.packing import export_bundle
from training.stone.network import Describer, TorchRunner
from training.stone.pretrained import load_network
from training.stone.train import StoneOptions, train_stone


def running_on(fit, backbone):
    model = replace(fit.model, backbone=backbone)
    return Inspector(model, fit.first.specification, Placement(runner="cpu"))


def inspectors(fit, work):
    backbone, size_px = fit.model.manifest.backbone, fit.model.manifest.size_px
    eager = TorchRunner(Describer(load_network(backbone.name, size_px), backbone, size_px))
    yield "torch", running_on(fit, eager)
    for runner in ("cpu", "cuda", "tensorrt"):
        with suppress(InputError):
            yield runner, load(work / "model", Placement(runner=runner))
    halved = OnnxCpuRunner(work / "model" / BACKBONE_FP16)
    yield "the FP16 graph on the CPU", running_on(fit, halved)
    export_bundle(work / "model", work / "model.bundle")
    yield "bundle", load(work / "model.bundle")


def main():
    images = sorted(MARBLE.glob("*/*.jpg"))
    with tempfile.TemporaryDirectory() as folder:
        work = Path(folder)
        os.environ["XDG_CONFIG_HOME"] = folder  # A throwaway signing key
        for path in images[::3]:
            (work / "tiles" / path.parent.name).mkdir(parents=True, exist_ok=True)
            (work / "tiles" / path.parent.name / path.name).symlink_to(path.resolve())
        fit = train_stone(
            work / "tiles", StoneOptions(typed=Specification(routes={"C": "reject"})), export_graphs
        )
        fit.save(work / "model")
        others = [*images[1::3], *images[2::3], *image_files(DATA / "stone-slabs")]
        frames, first = [read_image(path) for path in others], None
        for name, inspector in inspectors(fit, work):
            said = [(v.label, v.outcome) for v in map(inspector.inspect, frames)]
            first = first or said
            same = sum(ours == theirs for ours, theirs in zip(said, first, strict=True))
            print(f"{name}: {same} of {len(frames)} as torch", flush=True)


if __name__ == "__main__":
    main()
