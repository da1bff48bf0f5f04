"""Open the runner that was asked for, or the fastest one present."""

from contextlib import suppress
from pathlib import Path

import platformdirs

from edge.core.errors import InputError
from edge.core.settings import RunnerName
from edge.inference.runner import BACKBONE_FP16, BACKBONE_FP32, Runner, RunnerUnavailable


def open_runner(folder: Path, runner: RunnerName = "auto", cache: Path | None = None) -> Runner:
    """Run the backbone in `folder`, which is not needed once this returns.

    `auto` passes over a runner that is absent, never one that is present and fails.
    """
    if runner == "auto":
        for faster in ("tensorrt", "cuda"):
            with suppress(RunnerUnavailable):
                return _open(folder, faster, cache)
        return _open(folder, "cpu", cache)
    try:
        return _open(folder, runner, cache)
    except RunnerUnavailable as error:
        raise InputError(f"the {runner} runner is absent: {error}, or choose auto") from error


def _open(folder: Path, runner: str, cache: Path | None) -> Runner:
    # Each is imported only when it is tried: a TensorRT station never loads onnxruntime.
    if runner == "tensorrt":
        from edge.inference.tensorrt_runner import open_tensorrt

        cache = cache or platformdirs.user_cache_path("shadeline")
        return open_tensorrt(folder / BACKBONE_FP16, cache)
    if runner == "cuda":
        from edge.inference.onnx_cuda import OnnxCudaRunner

        return OnnxCudaRunner(folder / BACKBONE_FP16)
    if runner == "cpu":
        from edge.inference.onnx_cpu import OnnxCpuRunner

        return OnnxCpuRunner(folder / BACKBONE_FP32)
    raise InputError(f"there is no runner {runner!r}; choose auto, tensorrt, cuda or cpu")
