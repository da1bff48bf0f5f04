"""The default stone backbone, as training exports it, through each runner's own code."""

import importlib
from importlib.util import find_spec

import numpy as np
import pytest

from edge.checks.sorting.check import FEATURE_TOLERANCE
from edge.checks.sorting.model import Backbone
from edge.core.durable import read_checked
from edge.inference.choice import open_runner
from edge.inference.plans import compile_plan
from edge.inference.runner import BACKBONE_FP16
from tests.edge.inference.test_runners import emulate_tensorrt, put_cuda_on_the_cpu

pytestmark = pytest.mark.torch
SIZE_PX = (96, 64)


def test_tensorrt_compiles_it_and_the_runners_agree(needs, builds, tmp_path, monkeypatch):
    from export.backbone import export_graphs
    from training.stone.network import Describer
    from training.stone.pretrained import load_network

    needs(find_spec("tensorrt_rtx"), "tensorrt-rtx")
    describer = Describer(load_network(Backbone().name, SIZE_PX), Backbone(), SIZE_PX)
    for name, graph in export_graphs(describer).items():
        (tmp_path / name).write_bytes(graph)

    graph, path = tmp_path / BACKBONE_FP16, tmp_path / "backbone.plan"
    compile_plan(importlib.import_module("tensorrt_rtx"), graph, path)
    assert len(read_checked(path)) > 0.9 * graph.stat().st_size  # It holds the weights.

    tile = np.random.default_rng(0).integers(0, 256, (1, *SIZE_PX, 3), np.uint8)
    expected = open_runner(tmp_path, "cpu").run(tile)
    put_cuda_on_the_cpu(monkeypatch)
    emulate_tensorrt(monkeypatch)
    for name in ("cuda", "tensorrt"):
        error = open_runner(tmp_path, name, tmp_path).run(tile) - expected
        assert 0 < np.linalg.norm(error) < FEATURE_TOLERANCE * np.linalg.norm(expected)
