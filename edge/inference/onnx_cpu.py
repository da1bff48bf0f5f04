"""The backbone on the CPU, through onnxruntime."""

from pathlib import Path
from typing import Any

from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.inference.runtime import onnxruntime


def session_options() -> Any:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # Failures arrive as exceptions.
    # Idle threads that spin would take the cores that capture and the serial link need.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return options


def open_session(graph: Path, options: Any, providers: list[Any]) -> Any:
    try:
        # Without enable_fallback=0, a provider that fails is swapped for the CPU with a warning.
        session = onnxruntime.InferenceSession(str(graph), options, providers, enable_fallback=0)
    except Exception as error:  # onnxruntime's errors share no base class.
        raise InputError(
            f"onnxruntime cannot load {graph} ({error}); export the model again"
        ) from error
    session.disable_fallback()  # Older versions ignore the argument.
    return session


class OnnxCpuRunner:
    name = "onnxruntime CPU, FP32"

    def __init__(self, graph: Path, threads: int = 0) -> None:
        """`threads` 0 takes every core."""
        options = session_options()
        options.intra_op_num_threads = threads
        self._session = open_session(graph, options, ["CPUExecutionProvider"])
        self._input = self._session.get_inputs()[0].name

    def run(self, pixels: Array) -> Array:
        output: Array = self._session.run(None, {self._input: pixels})[0]
        return output

    def close(self) -> None:
        self._session = None
