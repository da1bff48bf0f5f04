"""Compile ONNX to a TensorRT plan in a process of its own, and cache the plan.

A plan fits one GPU and one TensorRT version. The builder takes minutes and gigabytes, which
return to the system when its process ends; if it crashes, the station does not.
"""

import hashlib
import importlib
from pathlib import Path
from types import ModuleType

from edge.core.durable import write_checked
from edge.core.errors import InputError
from edge.core.workers import run_module, serve

ENGINES = "engines"
WORKSPACE_BYTES = 1 << 30  # A Jetson's GPU shares its memory with the running station.


def plan_prefix(graph_sha256: str) -> str:
    return graph_sha256[:16]


def plan_path(cache: Path, graph: Path, trt: ModuleType, gpu_name: str) -> Path:
    """Named after the backbone alone, so a retrained head compiles nothing."""
    backbone = plan_prefix(hashlib.sha256(graph.read_bytes()).hexdigest())
    target = hashlib.sha256(f"{trt.__name__} {trt.__version__} {gpu_name}".encode()).hexdigest()[:8]
    return cache / ENGINES / f"{backbone}-{target}.plan"


def compile_plan(trt: ModuleType, graph: Path, path: Path) -> None:
    failure = run_module(__name__, trt.__name__, str(graph), str(path))
    if failure is not None:
        raise InputError(
            f"TensorRT {trt.__version__} could not compile the backbone ({failure}); "
            "free some memory and try again, or set the runner to cuda"
        )


def build_plan(trt: ModuleType, graph: Path) -> bytes:
    logger = trt.Logger(trt.Logger.ERROR)
    builder = trt.Builder(logger)
    # Strong typing takes each layer's precision from the file. Its bit differs between versions.
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger)
    if not parser.parse_from_file(str(graph)):
        raise RuntimeError("; ".join(parser.get_error(i).desc() for i in range(parser.num_errors)))
    config = builder.create_builder_config()
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, WORKSPACE_BYTES)
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        raise RuntimeError("the builder gave no plan")
    return bytes(plan)


def _compile_here(library: str, graph: str, path: str) -> None:
    plan = build_plan(importlib.import_module(library), Path(graph))
    write_checked(Path(path), plan)


if __name__ == "__main__":
    serve(_compile_here)
