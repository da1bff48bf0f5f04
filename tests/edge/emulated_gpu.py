"""Runs real CUDA sources on the CPU, a thread at a time. Kernels must not synchronise threads."""

import ctypes
import re
import subprocess
import tempfile
from contextlib import nullcontext
from functools import cache
from pathlib import Path

import numpy as np

from edge.gpu.device import THREADS_PER_BLOCK

PRELUDE = """
#include <algorithm>
#include <cmath>
using std::min; using std::max;
#define __global__
#define __device__
#define __forceinline__ inline
#define __powf powf
static struct { int x, y; } blockIdx, threadIdx, blockDim;
"""
LAUNCHER = """
extern "C" void launch_{name}(int _blocks, int _rows, int _width, {parameters}) {{
  blockDim = {{_width, 1}};
  for (blockIdx.y = 0; blockIdx.y < _rows; ++blockIdx.y)
    for (blockIdx.x = 0; blockIdx.x < _blocks; ++blockIdx.x)
      for (threadIdx.x = 0; threadIdx.x < _width; ++threadIdx.x) {name}({arguments});
}}
"""


class Memory:
    def __init__(self, nbytes):
        self.bytes = np.full(nbytes, 0xFF, np.uint8)  # Unwritten floats read as NaN.
        self.nbytes, self.address = nbytes, self.bytes.ctypes.data

    def __int__(self):
        return self.address

    def write(self, values):
        self.bytes[: values.nbytes] = np.ascontiguousarray(values).reshape(-1).view(np.uint8)

    def read(self, dtype, count):
        return self.bytes[: count * np.dtype(dtype).itemsize].view(dtype).copy()


@cache
def _build(source):
    code = PRELUDE + source
    for name, parameters in re.findall(r"__global__ void (\w+)\(([^)]*)\)", source):
        arguments = ", ".join(re.findall(r"(\w+)\s*(?:,|$)", parameters))
        code += LAUNCHER.format(name=name, parameters=parameters, arguments=arguments)
    with tempfile.TemporaryDirectory() as folder:
        library = Path(folder) / "kernels.so"
        command = ["g++", "-O2", "-shared", "-fPIC", "-x", "c++", "-", "-o", library]
        subprocess.run(command, input=code, text=True, check=True)
        return ctypes.CDLL(str(library))


def compile_for_an_orin(source, folder):
    """The real compiler's binary, which names each kernel."""
    (folder / "kernels.cu").write_text(source)
    command = ["nvcc", "--cubin", "-arch=sm_87", "kernels.cu", "-o", "kernels.cubin"]
    subprocess.run(command, cwd=folder, check=True)
    return (folder / "kernels.cubin").read_bytes()


class EmulatedGpu:
    name = "emulated"
    stream_handle = 0
    current = nullcontext
    shared_buffer = device_buffer = scratch = Memory
    compile = staticmethod(_build)

    def launch(self, module, kernel, threads, *arguments):
        values = [np.ctypeslib.as_ctypes_type(value.dtype)(value.item()) for value in arguments]
        blocks = -(-threads[0] // THREADS_PER_BLOCK)
        getattr(module, f"launch_{kernel}")(blocks, int(threads[1]), THREADS_PER_BLOCK, *values)
