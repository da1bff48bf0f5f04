"""Compile ONNX to a TensorRT plan in a process of its own, and cache the plan.

A plan fits one GPU and one TensorRT version. The builder takes minutes and gigabytes, which
return to the system when its process ends; if it crashes, the station does not.
"""

import hashlib
import importlib
import os
import subprocess
import sys
from pathlib import Path
from types import ModuleType

from edge.durable import replace_file
from edge.errors import InputError

BUILD_LIMIT_S = 1800
WORKSPACE_BYTES = 1 << 30  # A Jetson's GPU shares its memory with the running station.
_CHECKSUM_BYTES = 32


def plan_path(cache: Path, graph: Path, trt: ModuleType, gpu_name: str) -> Path:
    """Named after the backbone alone, so a retrained head compiles nothing."""
    backbone = hashlib.sha256(graph.read_bytes()).hexdigest()[:16]
    target = hashlib.sha256(f"{trt.__name__} {trt.__version__} {gpu_name}".encode()).hexdigest()[:8]
    return cache / "engines" / f"{backbone}-{target}.plan"


def read_plan(path: Path) -> bytes | None:
    """None if absent or damaged. TensorRT would run a plan whose weights had changed."""
    try:
        stored = path.read_bytes()
    except FileNotFoundError:
        return None
    plan = stored[_CHECKSUM_BYTES:]
    return plan if hashlib.sha256(plan).digest() == stored[:_CHECKSUM_BYTES] else None


def compile_plan(trt: ModuleType, graph: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    command = [sys.executable, "-m", __name__, trt.__name__, str(graph), str(path)]
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=BUILD_LIMIT_S
        )
    except subprocess.TimeoutExpired:
        cause = f"no result in {BUILD_LIMIT_S // 60} minutes"
    else:
        if done.returncode == 0:
            return
        cause = " ".join(done.stderr.strip().splitlines()[-2:]) or f"status {done.returncode}"
    raise InputError(
        f"TensorRT {trt.__version__} could not compile the backbone ({cause}); "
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


def _main(library: str, graph: str, path: str) -> None:
    if hasattr(os, "nice"):
        os.nice(10)  # The line comes first.
    try:
        plan = build_plan(importlib.import_module(library), Path(graph))
    except RuntimeError as error:
        sys.exit(str(error))
    replace_file(Path(path), hashlib.sha256(plan).digest() + plan)


if __name__ == "__main__":
    _main(*sys.argv[1:])
