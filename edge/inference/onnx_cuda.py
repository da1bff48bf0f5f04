"""The backbone on a GPU, through onnxruntime: buffers bound once, and one CUDA graph replayed."""

import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np

from edge.core.arrays import Array
from edge.gpu.device import GPU_TURNS
from edge.inference.onnx_cpu import open_session, session_options
from edge.inference.runner import RunnerUnavailable, check_input
from edge.inference.runtime import onnxruntime

PROVIDER, DEVICE = "CUDAExecutionProvider", "cuda"

_TYPES = {"tensor(float)": np.float32, "tensor(uint8)": np.uint8}
_RUNS_TO_CAPTURE = 3  # onnxruntime allocates during up to two runs before it captures.


class OnnxCudaRunner:
    """A runner on onnxruntime, which keeps a graph for each thread; so one makes every call."""

    name = "onnxruntime CUDA, FP16"

    def __init__(self, graph: Path) -> None:
        if PROVIDER not in onnxruntime.get_available_providers():
            raise RunnerUnavailable("onnxruntime has no CUDA here; replace it with onnxruntime-gpu")
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="cuda")
        try:
            self._thread.submit(self._open, graph).result()
        except BaseException:
            self.close()
            raise

    def run(self, pixels: Array) -> Array:
        check_input(pixels, self._blank)
        return self._thread.submit(self._run, np.ascontiguousarray(pixels)).result()

    def close(self) -> None:
        self._thread.shutdown()
        with GPU_TURNS.shared():
            vars(self).update(_binding=None, _input=None, _output=None, _session=None)

    def _open(self, graph: Path) -> None:
        with GPU_TURNS.shared():
            self._open_session(graph)
            self._bind()
            # The first run times cuDNN's algorithms, too slowly to make other threads wait.
            uncaptured = onnxruntime.RunOptions()
            uncaptured.add_run_config_entry("gpu_graph_id", "-1")
            self._session.run_with_iobinding(self._binding, uncaptured)
        with GPU_TURNS.exclusive():
            for _ in range(_RUNS_TO_CAPTURE):
                self._session.run_with_iobinding(self._binding)

    def _open_session(self, graph: Path) -> None:
        if hasattr(onnxruntime, "preload_dlls"):  # From 1.21; finds the CUDA that pip installed.
            with redirect_stdout(sys.stderr):
                onnxruntime.preload_dlls()
        # With a CUDA graph, onnxruntime refuses a model that it would partly compute on the CPU.
        providers = [(PROVIDER, {"enable_cuda_graph": "1"})]
        try:
            self._session = open_session(graph, session_options(), providers)
        except ValueError as error:
            if "CUDA failure" in str(error):  # No device, or a driver that is too old
                raise RunnerUnavailable(f"CUDA does not start ({error.__cause__})") from error
            raise
        if PROVIDER not in self._session.get_providers():
            raise RunnerUnavailable("onnxruntime cannot load CUDA and cuDNN; install them")

    def _bind(self) -> None:
        (source,), (target,) = self._session.get_inputs(), self._session.get_outputs()
        self._blank = np.zeros(source.shape, _TYPES[source.type])
        self._input = onnxruntime.OrtValue.ortvalue_from_numpy(self._blank, DEVICE, 0)
        self._output = onnxruntime.OrtValue.ortvalue_from_shape_and_type(
            target.shape, _TYPES[target.type], DEVICE, 0
        )
        self._binding = self._session.io_binding()
        self._binding.bind_ortvalue_input(source.name, self._input)
        self._binding.bind_ortvalue_output(target.name, self._output)

    def _run(self, pixels: Array) -> Array:
        with GPU_TURNS.shared():
            self._input.update_inplace(pixels)
            self._session.run_with_iobinding(self._binding)
            return np.array(self._output.numpy())
