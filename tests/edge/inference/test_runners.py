"""One contract for every runner. Without a GPU, the GPU runners' own code runs on the CPU."""

import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest

from edge.core.errors import InputError
from edge.gpu.device import GPU_TURNS
from edge.inference import onnx_cuda, tensorrt_runner
from edge.inference.choice import open_runner
from edge.inference.runner import BACKBONE_FP16, BACKBONE_FP32
from tests.edge.emulated_gpu import EmulatedGpu
from tests.edge.inference import emulated_tensorrt

PIXELS = np.random.default_rng(0).normal(size=(2, 3, 4, 5)).astype(np.float32)
EXPECTED = 1 / (1 + np.exp(-PIXELS))


def put_cuda_on_the_cpu(monkeypatch):
    monkeypatch.setattr(onnx_cuda, "PROVIDER", "CPUExecutionProvider")
    monkeypatch.setattr(onnx_cuda, "DEVICE", "cpu")


def emulate_tensorrt(monkeypatch):
    monkeypatch.setattr(tensorrt_runner, "find_gpu", EmulatedGpu)
    monkeypatch.setitem(sys.modules, "tensorrt", emulated_tensorrt)


@pytest.fixture
def no_gpu(monkeypatch):
    monkeypatch.setattr(tensorrt_runner, "find_gpu", lambda: None)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])


@pytest.fixture(
    params=[
        "cpu",
        "emulated cuda",
        "emulated tensorrt",
        pytest.param("cuda", marks=pytest.mark.gpu),
        pytest.param("tensorrt", marks=pytest.mark.gpu),
    ]
)
def runner(request, sigmoid, builds, tmp_path, monkeypatch):
    if request.param == "emulated cuda":
        put_cuda_on_the_cpu(monkeypatch)
    if request.param == "emulated tensorrt":
        emulate_tensorrt(monkeypatch)
    try:
        opened = open_runner(sigmoid, request.param.split()[-1], tmp_path / "cache")
    except InputError as error:
        if request.param in ("cuda", "tensorrt") and "is absent" in str(error):
            pytest.skip(str(error))
        raise
    shutil.rmtree(sigmoid)  # A bundle's folder is gone once it has been opened.
    yield opened
    opened.close()
    opened.close()


def test_each_run_gives_its_own_output_on_any_thread(runner):
    first = runner.run(PIXELS[0])
    with ThreadPoolExecutor(1) as other_thread:
        second = other_thread.submit(runner.run, np.asfortranarray(PIXELS[1])).result()
    assert first.dtype == np.float32
    np.testing.assert_allclose([first, second], EXPECTED, atol=1e-3)


def test_a_wrong_input_is_an_error_and_does_no_harm(runner):
    for wrong in (PIXELS[0].reshape(5, 4, 3), PIXELS[0].astype(np.float64)):
        with pytest.raises(Exception, match=r"takes float32|INVALID_ARGUMENT"):
            runner.run(wrong)
    np.testing.assert_allclose(runner.run(PIXELS[0]), EXPECTED[0], atol=1e-3)


def test_auto_takes_the_fastest_present_and_says_which(sigmoid, builds, no_gpu, monkeypatch):
    assert open_runner(sigmoid).name == "onnxruntime CPU, FP32"
    put_cuda_on_the_cpu(monkeypatch)
    assert open_runner(sigmoid).name == "onnxruntime CUDA, FP16"
    emulate_tensorrt(monkeypatch)
    assert open_runner(sigmoid, cache=sigmoid).name == "TensorRT 10.3.0 on emulated, FP16"
    monkeypatch.setattr(emulated_tensorrt, "__version__", "8.6.2")
    assert open_runner(sigmoid).name == "onnxruntime CUDA, FP16"


@pytest.mark.parametrize("name", ["cuda", "tensorrt"])
def test_a_named_runner_that_is_absent_is_an_error(sigmoid, no_gpu, name):
    with pytest.raises(InputError, match=f"the {name} runner is absent"):
        open_runner(sigmoid, name)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_cuda_provider_that_does_not_load_is_never_replaced_by_the_cpu(sigmoid, monkeypatch):
    def without_cuda(graph, options, providers):
        return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])

    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [onnx_cuda.PROVIDER])
    monkeypatch.setattr(onnx_cuda, "open_session", without_cuda)
    with pytest.raises(InputError, match="cannot load CUDA"):
        open_runner(sigmoid, "cuda")


def test_a_damaged_graph_is_named(sigmoid, no_gpu, monkeypatch):
    for name in (BACKBONE_FP32, BACKBONE_FP16):
        (sigmoid / name).write_bytes(b"not a graph")
    with pytest.raises(InputError, match=r"cannot load .*backbone\.onnx"):
        open_runner(sigmoid)
    put_cuda_on_the_cpu(monkeypatch)
    with pytest.raises(InputError, match=r"cannot load .*backbone\.fp16\.onnx"):
        open_runner(sigmoid)


def test_a_capture_waits_for_other_gpu_work():
    captured = threading.Event()

    def capture():
        with GPU_TURNS.exclusive():
            captured.set()

    with GPU_TURNS.shared(), GPU_TURNS.shared():
        threading.Thread(target=capture).start()
        assert not captured.wait(0.05)
    assert captured.wait(10)
