"""Open the runner that was asked for, or the fastest one present."""

from pathlib import Path

from edge.errors import InputError
from edge.inference.runner import BACKBONE_FP32, Runner
from edge.inspection import RunnerName


def open_runner(folder: Path, runner: RunnerName = "auto", cache: Path | None = None) -> Runner:
    """Run the backbone in `folder`, which is not needed once this returns."""
    from edge.inference.onnx_cpu import OnnxCpuRunner

    if runner not in ("auto", "cpu"):
        raise InputError(f"the {runner} runner is not available; set the runner to auto or cpu")
    return OnnxCpuRunner(folder / BACKBONE_FP32)
