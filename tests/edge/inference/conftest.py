import shutil
from pathlib import Path

import pytest
from onnxruntime.datasets import get_example

from edge.inference.runner import BACKBONE_FP16, BACKBONE_FP32


@pytest.fixture
def sigmoid(tmp_path):
    """A model folder whose backbone is a sigmoid of a (3, 4, 5) array."""
    folder = tmp_path / "model"
    folder.mkdir()
    for name in (BACKBONE_FP32, BACKBONE_FP16):
        shutil.copy(get_example("sigmoid.onnx"), folder / name)
    return folder


@pytest.fixture
def builds(tmp_path, monkeypatch):
    """Lets the emulated TensorRT build, and lists the process of each build."""
    log = tmp_path / "builds"
    log.touch()
    monkeypatch.setenv("EMULATED_BUILDS", str(log))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[3]))
    return lambda: [int(pid) for pid in log.read_text().split()]
