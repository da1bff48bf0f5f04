"""The only module that imports pycuda: one stream on the device's primary context."""

import os
import shutil
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.util import find_spec
from typing import Any, Protocol

import numpy as np

from edge.arrays import Array
from edge.gpu_turns import GPU_TURNS

THREADS_PER_BLOCK = 128
_UPLOAD_CHUNK_BYTES = 1 << 20


class Buffer(Protocol):
    """Bytes that a kernel can reach, allocated once."""

    nbytes: int
    address: int

    def write(self, values: Array) -> None:
        """Queue a copy to the start of the buffer."""

    def read(self, dtype: type, count: int) -> Array:
        """Wait for all queued work, and return a copy of the first `count` values."""


class Gpu(Protocol):
    """Every call, a buffer's too, must be made inside `with gpu.current()`, on any thread."""

    name: str
    stream_handle: int

    def current(self) -> AbstractContextManager[None]: ...

    def shared_buffer(self, nbytes: int) -> Buffer: ...

    def scratch(self, nbytes: int) -> Any:
        """Device memory that only kernels touch; int() gives its address."""

    def compile(self, source: str) -> Any: ...

    def launch(self, module: Any, kernel: str, threads: tuple[int, int], *arguments: Any) -> None:
        """Run at least `threads` = (x, y) threads. Pass addresses as np.uintp."""


def find_gpu() -> Gpu | None:
    """None where pycuda is not installed or finds no device."""
    if find_spec("pycuda") is None:
        return None
    try:
        from pycuda import driver
    except ImportError:  # Installed, but the driver's library is absent.
        return None
    try:
        driver.init()
    except driver.Error:
        return None
    return _CudaGpu(driver) if driver.Device.count() else None


class _CudaGpu:
    def __init__(self, driver: Any) -> None:
        self.driver = driver
        device = driver.Device(0)
        self.name = "{} (compute {}.{})".format(device.name(), *device.compute_capability())
        self.integrated = bool(device.get_attribute(driver.device_attribute.INTEGRATED))
        # TensorRT and onnxruntime use the primary context, so addresses are valid in all three.
        self._context = device.retain_primary_context()
        with self.current():
            self.stream = driver.Stream()
        self.stream_handle = int(self.stream.handle)

    @contextmanager
    def current(self) -> Iterator[None]:
        with GPU_TURNS.shared():
            self._context.push()
            try:
                yield
            finally:
                self.driver.Context.pop()

    def shared_buffer(self, nbytes: int) -> Buffer:
        return _PinnedBuffer(self, nbytes)

    def scratch(self, nbytes: int) -> Any:
        return self.driver.mem_alloc(nbytes)

    def compile(self, source: str) -> Any:
        from pycuda.compiler import SourceModule

        # JetPack's nvcc is not on a service's PATH.
        search = os.pathsep.join([os.environ.get("PATH", ""), "/usr/local/cuda/bin"])
        return SourceModule(
            source, nvcc=shutil.which("nvcc", path=search) or "nvcc", no_extern_c=True
        )

    def launch(self, module: Any, kernel: str, threads: tuple[int, int], *arguments: Any) -> None:
        module.get_function(kernel)(
            *arguments,
            grid=(-(-threads[0] // THREADS_PER_BLOCK), threads[1]),
            block=(THREADS_PER_BLOCK, 1, 1),
            stream=self.stream,
        )


class _PinnedBuffer:
    """Mapped where CPU and GPU share memory, as on a Jetson; elsewhere staged for DMA."""

    def __init__(self, gpu: _CudaGpu, nbytes: int) -> None:
        self._gpu = gpu
        self.nbytes = nbytes
        flags = gpu.driver.host_alloc_flags.DEVICEMAP if gpu.integrated else 0
        self._host = gpu.driver.pagelocked_empty(nbytes, np.uint8, mem_flags=flags)
        self._device = (
            self._host.base.get_device_pointer() if gpu.integrated else gpu.scratch(nbytes)
        )
        self.address = int(self._device)

    def write(self, values: Array) -> None:
        source = np.ascontiguousarray(values).reshape(-1).view(np.uint8)
        # In chunks, so that one chunk's DMA overlaps the next one's copy.
        for start in range(0, len(source), _UPLOAD_CHUNK_BYTES):
            chunk = source[start : start + _UPLOAD_CHUNK_BYTES]
            staged = self._host[start : start + len(chunk)]
            staged[:] = chunk
            if not self._gpu.integrated:
                self._gpu.driver.memcpy_htod_async(self.address + start, staged, self._gpu.stream)

    def read(self, dtype: type, count: int) -> Array:
        wanted = self._host[: count * np.dtype(dtype).itemsize]
        if not self._gpu.integrated:
            self._gpu.driver.memcpy_dtoh_async(wanted, self.address, self._gpu.stream)
        self._gpu.stream.synchronize()
        return np.array(wanted.view(dtype))
