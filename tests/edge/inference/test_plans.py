import importlib
import inspect
import os
import shutil
from importlib.util import find_spec

import pytest
from onnxruntime.datasets import get_example

from edge.core.durable import read_checked
from edge.core.errors import InputError
from edge.inference.plans import compile_plan, plan_path
from edge.inference.runner import BACKBONE_FP16
from edge.inference.tensorrt_runner import TensorRtRunner
from tests.edge.emulated_gpu import EmulatedGpu
from tests.edge.inference import emulated_tensorrt


@pytest.fixture
def rtx(needs):
    needs(find_spec("tensorrt_rtx"), "tensorrt-rtx")
    return importlib.import_module("tensorrt_rtx")


def test_a_plan_is_built_once_in_another_process_and_again_when_damaged_or_stale(
    sigmoid, builds, tmp_path, monkeypatch
):
    def builds_after_opening(folder):
        TensorRtRunner(emulated_tensorrt, EmulatedGpu(), folder / BACKBONE_FP16, tmp_path).close()
        return len(builds())

    assert builds_after_opening(sigmoid) == 1
    assert os.getpid() not in builds()
    assert builds_after_opening(shutil.copytree(sigmoid, tmp_path / "retrained head")) == 1
    (plan,) = (tmp_path / "engines").iterdir()
    plan.write_bytes(plan.read_bytes()[:-1] + b"?")
    assert builds_after_opening(sigmoid) == 2
    monkeypatch.setenv("EMULATED_DRIVER", "2")
    assert builds_after_opening(sigmoid) == 3
    assert builds_after_opening(sigmoid) == 3


def test_the_cache_tells_backbones_versions_and_gpus_apart(sigmoid, tmp_path, monkeypatch):
    graph = sigmoid / BACKBONE_FP16
    paths = {plan_path(tmp_path, graph, emulated_tensorrt, gpu) for gpu in ("Orin", "Thor")}
    monkeypatch.setattr(emulated_tensorrt, "__version__", "11.4.1")
    paths.add(plan_path(tmp_path, graph, emulated_tensorrt, "Orin"))
    shutil.copy(get_example("mul_1.onnx"), graph)
    paths.add(plan_path(tmp_path, graph, emulated_tensorrt, "Orin"))
    assert len(paths) == 4


@pytest.mark.torch
def test_the_emulation_has_only_calls_that_the_real_library_has(rtx):
    classes = inspect.getmembers(emulated_tensorrt, inspect.isclass)
    ours = [(name, kind) for name, kind in classes if kind.__module__ == emulated_tensorrt.__name__]
    assert len(ours) == 6
    for name, kind in ours:
        public = {call for call in vars(kind) if not call.startswith("_")}
        assert public <= set(dir(getattr(rtx, name)))


@pytest.mark.torch
def test_a_graph_that_tensorrt_cannot_parse_is_refused_with_its_reason(rtx, tmp_path):
    (tmp_path / "bad.onnx").write_bytes(b"not a graph")
    with pytest.raises(InputError, match=r"could not compile the backbone .*[Pp]arse"):
        compile_plan(rtx, tmp_path / "bad.onnx", tmp_path / "bad.plan")
    assert read_checked(tmp_path / "bad.plan") is None
