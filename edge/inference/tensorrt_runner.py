"""The backbone as a TensorRT engine, for versions 10 and 11."""

import functools
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from edge.core.arrays import Array
from edge.core.durable import read_checked
from edge.core.errors import InputError
from edge.gpu.device import Buffer, Gpu, find_gpu
from edge.inference.plans import compile_plan, plan_path
from edge.inference.runner import RunnerUnavailable, check_input

OLDEST_VERSION = 10  # The first with strong typing


def open_tensorrt(graph: Path, cache: Path) -> "TensorRtRunner":
    gpu = find_gpu()
    if gpu is None:
        raise RunnerUnavailable("pycuda finds no CUDA device; install the gpu extra and a driver")
    try:
        import tensorrt
    except ImportError as error:
        raise RunnerUnavailable(
            "TensorRT cannot be imported; on a Jetson, make the environment with "
            "--system-site-packages"
        ) from error
    if int(tensorrt.__version__.split(".")[0]) < OLDEST_VERSION:
        raise RunnerUnavailable(
            f"TensorRT {tensorrt.__version__} is too old; install JetPack 6.1 or later"
        )
    return TensorRtRunner(tensorrt, gpu, graph, cache)


class TensorRtRunner:
    def __init__(self, trt: ModuleType, gpu: Gpu, graph: Path, cache: Path) -> None:
        self.name = f"TensorRT {trt.__version__} on {gpu.name}, FP16"
        self._trt, self._gpu = trt, gpu
        path = plan_path(cache, graph, trt, gpu.name)
        self._engine = self._load(path)
        if self._engine is None:
            compile_plan(trt, graph, path)
            self._engine = self._load(path)
        with gpu.current():
            engine = self._engine
            self._context: Any = None if engine is None else engine.create_execution_context()
            if self._context is None:
                raise InputError(
                    f"{self.name} cannot load its own engine; free some memory and try again, "
                    "or set the runner to cuda"
                )
            self._blank_input, input_buffer = self._bind(trt.TensorIOMode.INPUT)
            self._blank_output, output_buffer = self._bind(trt.TensorIOMode.OUTPUT)
            self._buffers = [input_buffer, output_buffer]

    def run(self, pixels: Array) -> Array:
        check_input(pixels, self._blank_input)
        (source, target), blank = self._buffers, self._blank_output
        with self._gpu.current():
            source.write(pixels)
            if not self._context.execute_async_v3(self._gpu.stream_handle):
                raise RuntimeError("TensorRT could not run the engine")
            return target.read(blank.dtype.type, blank.size).reshape(blank.shape)

    def close(self) -> None:
        with self._gpu.current():
            self._context = None  # Before the engine that it belongs to
            self._engine = None
            self._buffers = []

    def _load(self, path: Path) -> Any:
        """None if the plan is absent, damaged, or stale after an upgrade of the system."""
        plan = read_checked(path)
        if plan is None:
            return None
        with self._gpu.current():
            # The bindings keep the runtime alive for as long as the engine.
            return self._trt.Runtime(_logger(self._trt)).deserialize_cuda_engine(plan)

    def _bind(self, mode: Any) -> tuple[Array, Buffer]:
        engine = self._engine
        names = [engine.get_tensor_name(index) for index in range(engine.num_io_tensors)]
        (name,) = (name for name in names if engine.get_tensor_mode(name) == mode)
        dtype = self._trt.nptype(engine.get_tensor_dtype(name))
        blank = np.zeros(tuple(engine.get_tensor_shape(name)), dtype)
        buffer = self._gpu.shared_buffer(blank.nbytes)
        if not self._context.set_tensor_address(name, buffer.address):
            raise RuntimeError(f"TensorRT refused the buffer for {name}")
        return blank, buffer


@functools.cache
def _logger(trt: ModuleType) -> Any:
    """TensorRT goes on using the first logger that it was given, so that one must never die."""
    return trt.Logger(trt.Logger.ERROR)
