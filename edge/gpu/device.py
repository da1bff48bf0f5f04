"""The only module that imports pycuda: streams on the device's primary context."""

import hashlib
import os
import shutil
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache
from importlib.util import find_spec
from typing import Any, Protocol

import numpy as np
import platformdirs

from edge.core.arrays import Array
from edge.core.durable import read_checked, write_checked

THREADS_PER_BLOCK = 128
_UPLOAD_CHUNK_BYTES = 1 << 20
_CONTEXT_LOCK = threading.Lock()


class _Turns:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._users = 0

    @contextmanager
    def shared(self) -> Iterator[None]:
        """For all ordinary GPU work. It waits only during a capture."""
        with self._changed:
            self._users += 1
        try:
            yield
        finally:
            with self._changed:
                self._users -= 1
                self._changed.notify_all()

    @contextmanager
    def exclusive(self) -> Iterator[None]:
        with self._changed:
            self._changed.wait_for(lambda: not self._users)
            yield


GPU_TURNS = _Turns()


class Buffer(Protocol):
    """Bytes that a kernel can reach, allocated once."""

    nbytes: int
    address: int

    def write(self, values: Array) -> None:
        """Queue a copy to the start of the buffer."""

    def read(self, dtype: type, count: int) -> Array:
        """Wait for all queued work, and return a copy of the first `count` values."""


class Gpu(Protocol):
    """A stream of work. Make every call, a buffer's too, inside `with gpu.current()`."""

    name: str
    stream_handle: int

    def current(self) -> AbstractContextManager[None]: ...

    def shared_buffer(self, nbytes: int) -> Buffer:
        """For what is read once. A Jetson's GPU reads it in place, and does not cache it."""

    def device_buffer(self, nbytes: int) -> Buffer:
        """For tables, which every thread reads."""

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


@cache
def _primary_context() -> Any:
    """Kept for the life of the process: dropping one detaches it under every other user."""
    from pycuda import driver

    return driver.Device(0).retain_primary_context()


class _Owned:
    """A driver object, freed inside its context: from another thread, pycuda would leak it."""

    def __init__(self, context: Any, value: Any) -> None:
        self._context, self.value = context, value

    def __int__(self) -> int:
        return int(self.value)

    def __del__(self) -> None:
        with _current(self._context):
            del self.value


@contextmanager
def _current(context: Any) -> Iterator[None]:
    with GPU_TURNS.shared():
        context.push()
        try:
            yield
        finally:
            context.pop()


class _CudaGpu:
    def __init__(self, driver: Any) -> None:
        self.driver = driver
        device = driver.Device(0)
        self.name = "{} (compute {}.{})".format(device.name(), *device.compute_capability())
        self.integrated = bool(device.get_attribute(driver.device_attribute.INTEGRATED))
        # TensorRT and onnxruntime use the primary context, so addresses are valid in all three.
        with _CONTEXT_LOCK:
            self._context = _primary_context()
        with self.current():
            self.stream = self.own(driver.Stream())
        self.stream_handle = int(self.stream.value.handle)

    def current(self) -> AbstractContextManager[None]:
        return _current(self._context)

    def own(self, value: Any) -> _Owned:
        return _Owned(self._context, value)

    def shared_buffer(self, nbytes: int) -> Buffer:
        return _PinnedBuffer(self, nbytes, mapped=self.integrated)

    def device_buffer(self, nbytes: int) -> Buffer:
        return _PinnedBuffer(self, nbytes, mapped=False)

    def scratch(self, nbytes: int) -> Any:
        return self.own(self.driver.mem_alloc(nbytes))

    def compile(self, source: str) -> Any:
        """Not into pycuda's own cache, which trusts a file that a power cut has left empty."""
        from pycuda import compiler

        name = hashlib.sha256(f"{self.name} {self.driver.get_version()} {source}".encode())
        path = platformdirs.user_cache_path("shadeline") / f"{name.hexdigest()[:16]}.cubin"
        if (cubin := read_checked(path)) is None:
            # JetPack's nvcc is not on a service's PATH.
            search = os.pathsep.join([os.environ.get("PATH", ""), "/usr/local/cuda/bin"])
            nvcc = shutil.which("nvcc", path=search) or "nvcc"
            cubin = compiler.compile(source, nvcc=nvcc, no_extern_c=True, cache_dir=False)
            with suppress(OSError):
                write_checked(path, cubin)
        return self.own(self.driver.module_from_buffer(cubin))

    def launch(self, module: Any, kernel: str, threads: tuple[int, int], *arguments: Any) -> None:
        module.value.get_function(kernel)(
            *arguments,
            grid=(-(-int(threads[0]) // THREADS_PER_BLOCK), int(threads[1])),
            block=(THREADS_PER_BLOCK, 1, 1),
            stream=self.stream.value,
        )


class _PinnedBuffer:
    """Host memory that the GPU reads in place if `mapped`, and else copies to its own by DMA."""

    def __init__(self, gpu: _CudaGpu, nbytes: int, mapped: bool) -> None:
        self._gpu, self._mapped = gpu, mapped
        self.nbytes = nbytes
        flags = gpu.driver.host_alloc_flags.DEVICEMAP if mapped else 0
        self._host = gpu.own(gpu.driver.pagelocked_empty(nbytes, np.uint8, mem_flags=flags))
        self._device = self._host.value.base.get_device_pointer() if mapped else gpu.scratch(nbytes)
        self.address = int(self._device)

    def write(self, values: Array) -> None:
        gpu, source = self._gpu, np.ascontiguousarray(values).reshape(-1).view(np.uint8)
        # In chunks, so that one chunk's DMA overlaps the next one's copy.
        for start in range(0, len(source), _UPLOAD_CHUNK_BYTES):
            chunk = source[start : start + _UPLOAD_CHUNK_BYTES]
            staged = self._host.value[start : start + len(chunk)]
            staged[:] = chunk
            if not self._mapped:
                gpu.driver.memcpy_htod_async(self.address + start, staged, gpu.stream.value)

    def read(self, dtype: type, count: int) -> Array:
        gpu, wanted = self._gpu, self._host.value[: count * np.dtype(dtype).itemsize]
        if not self._mapped:
            gpu.driver.memcpy_dtoh_async(wanted, self.address, gpu.stream.value)
        gpu.stream.value.synchronize()
        return np.array(wanted.view(dtype))
