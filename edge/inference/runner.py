"""What every runner offers, and how a model folder carries its backbone."""

from typing import Protocol

from edge.core.arrays import Array

# One graph in two precisions: one input and one output, the same fixed shapes and types in both.
BACKBONE_FP32 = "backbone.onnx"
BACKBONE_FP16 = "backbone.fp16.onnx"


class Runner(Protocol):
    """A backbone, ready to run. Any thread may call it, one at a time."""

    name: str  # In words, with the precision

    def run(self, pixels: Array) -> Array:
        """The graph's output for its input, in an array that later runs leave alone."""
        ...

    def close(self) -> None: ...


class RunnerUnavailable(Exception):
    """A runner that this machine cannot have. The message gives the cause and the remedy."""


def check_input(pixels: Array, expected: Array) -> None:
    """A bound buffer takes any bytes, so a wrong shape would give a wrong answer in silence."""
    if (pixels.shape, pixels.dtype) != (expected.shape, expected.dtype):
        raise ValueError(
            f"the backbone takes {expected.dtype} {expected.shape}, "
            f"not {pixels.dtype} {pixels.shape}"
        )
