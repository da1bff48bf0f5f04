"""Accuracy on the marble grades and time per tile, for each backbone with the default settings."""

import sys
import time

import numpy as np

from benchmarks.stone_common import MARBLE, describe
from edge.checks.sorting.model import Backbone
from training.stone.train import fit_tuned

SIZE_PX = (448, 256)
NAMES = ["resnet18.a1_in1k", "efficientnet_b0.ra_in1k", "resnet50", "dinov2-small"]


def one_core_ms(store):
    times = []
    for _ in range(7):
        start = time.process_time()
        store.cpu.run(np.zeros((1, *SIZE_PX, 3), np.uint8))
        times.append(1e3 * (time.process_time() - start))
    return min(times)


def main():
    default = Backbone()
    backbones = [Backbone(name=name) for name in sys.argv[1:] or NAMES]
    for backbone in [*backbones, Backbone(two_views=False), default]:
        data, store = describe(MARBLE, backbone, SIZE_PX)
        accuracy = np.mean([fit_tuned(data, seed)[1].accuracy for seed in range(3)])
        views = 1 + backbone.two_views
        print(
            f"{backbone.name:24} {views} views {accuracy:.1%} {one_core_ms(store):4.0f} ms",
            flush=True,
        )


if __name__ == "__main__":
    main()
