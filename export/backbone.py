"""A stone backbone as ONNX graphs, in FP32 and in FP16 for GPUs, checked against torch."""

import io
import warnings
from typing import TYPE_CHECKING, Any

import cv2
import numpy as np

from edge.checks.sorting.check import FEATURE_TOLERANCE
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.inference.runner import BACKBONE_FP16, BACKBONE_FP32

if TYPE_CHECKING:
    from training.stone.network import Describer

# The newest that every TensorRT and onnxruntime on a Jetson reads.
OPSET, IR_VERSION = 17, 8
_TOLERANCES = {BACKBONE_FP32: 1e-4, BACKBONE_FP16: FEATURE_TOLERANCE / 2}


def export_graphs(describer: "Describer") -> dict[str, bytes]:
    """Both graphs, by their names in a model folder."""
    from training.stone.network import TorchRunner

    tile = _test_tile(describer.size_px)
    full = _trace(describer, np.zeros_like(tile))
    graphs = {BACKBONE_FP32: full, BACKBONE_FP16: _halve(full)}
    expected = TorchRunner(describer).run(tile)
    for name, graph in graphs.items():
        error = np.linalg.norm(_run(graph, tile) - expected) / np.linalg.norm(expected)
        if not error <= _TOLERANCES[name]:
            raise InputError(f"{name} differs from torch by {error:.2%}; choose another backbone")
    return graphs


def _trace(describer: "Describer", tile: Array) -> bytes:
    import onnx
    import torch

    file = io.BytesIO()
    with warnings.catch_warnings():
        # The newer exporter starts at opset 18. Shapes are fixed, so the tracer's doubts are moot.
        warnings.simplefilter("ignore")
        try:
            torch.onnx.export(
                describer, (torch.tensor(tile),), file, input_names=["tile"],  # type: ignore[arg-type]
                output_names=["features"], opset_version=OPSET, dynamo=False,
            )  # fmt: skip
        except RuntimeError as error:
            cause = str(error).partition("\n")[0][:160]
            raise InputError(f"the backbone has no ONNX form ({cause}); choose another") from error
    model = onnx.load_from_string(file.getvalue())
    model.ir_version = IR_VERSION
    return bytes(model.SerializeToString())


def _halve(graph: bytes) -> bytes:
    """The network in FP16, but for its two ends.

    Until the first layer has taken out the brightness, rounding would add noise to faint veins.
    And the pooling's sums could overflow.
    """
    import onnx
    from onnxruntime.transformers.float16 import convert_float_to_float16
    from onnxruntime.transformers.onnx_model import OnnxModel

    model = onnx.load_from_string(graph)
    nodes = list(model.graph.node)
    layers = [at for at, node in enumerate(nodes) if node.op_type in ("Conv", "MatMul", "Gemm")]
    stem = nodes[: layers[1]] if len(layers) > 1 else nodes
    pooling = [node for node in nodes if "/pooling" in node.name or "features" in node.output]
    exact = [node.name for node in (*stem, *pooling)]
    model = convert_float_to_float16(model, keep_io_types=True, node_block_list=exact)
    _join_exact_nodes(model.graph)
    OnnxModel.graph_topological_sort(model.graph)
    onnx.checker.check_model(model, full_check=True)
    return bytes(model.SerializeToString())


def _join_exact_nodes(graph: Any) -> None:
    """The converter rounds to FP16 and back between any two of them, and before the output."""
    from onnx import TensorProto

    def casts(to: int) -> dict[str, Any]:
        nodes = (node for node in graph.node if node.op_type == "Cast")
        return {node.output[0]: node for node in nodes if node.attribute[0].i == to}

    halved = casts(TensorProto.FLOAT16)
    for cast in casts(TensorProto.FLOAT).values():
        if cast.input[0] in halved:  # What is left casts to the type that it has, or to FP32.
            cast.input[0] = halved[cast.input[0]].input[0]
    used = {name for node in graph.node for name in node.input}
    for name, cast in halved.items():
        if name not in used:
            graph.node.remove(cast)


def _run(graph: bytes, tile: Array) -> Array:
    from edge.inference.onnx_cpu import session_options
    from edge.inference.runtime import onnxruntime

    session = onnxruntime.InferenceSession(graph, session_options(), ["CPUExecutionProvider"])
    return np.asarray(session.run(None, {"tile": tile})[0])


def _test_tile(size_px: tuple[int, int]) -> Array:
    """Coloured texture with the spectrum of a photograph."""
    rng = np.random.default_rng(0)
    octaves = [cv2.resize(rng.random((n, n, 3)), size_px[::-1]) for n in (4, 16, 64)]
    return np.asarray(85 * sum(octaves))[None].astype(np.uint8)
