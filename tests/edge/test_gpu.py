"""The pycuda module's own logic, against a stand-in that keeps the driver's rules.

Work waits on the stream until it is synchronised, and each call needs a current context.
"""

import ctypes
import gc
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import numpy as np
import pytest

from edge.imaging.frames import PixelFormat
from edge.imaging.reduce import open_reducer
from tests.edge.emulated_gpu import EmulatedGpu


def stand_in(integrated, leaks):
    local, queue, emulated = threading.local(), [], EmulatedGpu()

    def depth():
        return getattr(local, "depth", 0)

    class Resource:
        def __init__(self):
            assert depth(), "no context is current"

        def __del__(self):
            if not depth():
                leaks.append(type(self).__name__)

    class Memory(Resource, bytearray):
        def __init__(self, nbytes):
            Resource.__init__(self)
            bytearray.__init__(self, nbytes)

        def __int__(self):
            return ctypes.addressof(ctypes.c_char.from_buffer(self))

        get_device_pointer = __int__

    class Stream(Resource):
        handle = 7

        def synchronize(self):
            assert depth()
            while queue:
                queue.pop(0)()

    class SourceModule(Resource):
        def __init__(self, source, nvcc, no_extern_c):
            super().__init__()
            self._built = emulated.compile(source)

        def get_function(self, name):
            def launch(*arguments, grid, block, stream):
                threads, built = (grid[0] * block[0], grid[1]), self._built
                queue.append(lambda: emulated.launch(built, name, threads, *arguments))

            return launch

    def copy(to, source, nbytes):
        queue.append(lambda: ctypes.memmove(to, source, nbytes))

    context = SimpleNamespace(
        push=lambda: setattr(local, "depth", depth() + 1),
        pop=lambda: setattr(local, "depth", depth() - 1),
    )

    class Device:
        count = staticmethod(lambda: 1)

        def __init__(self, number):
            self.name, self.compute_capability = lambda: "Orin", lambda: (8, 7)
            self.get_attribute, self.retain_primary_context = lambda _: integrated, lambda: context

    driver = SimpleNamespace(
        init=lambda: None,
        Device=Device,
        Stream=Stream,
        mem_alloc=Memory,
        device_attribute=SimpleNamespace(INTEGRATED=18),
        host_alloc_flags=SimpleNamespace(DEVICEMAP=2),
        pagelocked_empty=lambda n, dtype, mem_flags: np.ndarray(n, dtype, Memory(n)),
        memcpy_htod_async=lambda to, array, stream: copy(to, array.ctypes.data, array.nbytes),
        memcpy_dtoh_async=lambda array, source, stream: copy(
            array.ctypes.data, source, array.nbytes
        ),
    )
    package = SimpleNamespace(driver=driver, __spec__=ModuleSpec("pycuda", None))
    return {"pycuda": package, "pycuda.compiler": SimpleNamespace(SourceModule=SourceModule)}


@pytest.mark.parametrize("integrated", [True, False], ids=["mapped", "staged"])
def test_a_reducer_moves_between_threads_and_leaks_nothing(monkeypatch, integrated):
    leaks = []
    for name, module in stand_in(integrated, leaks).items():
        monkeypatch.setitem(sys.modules, name, module)
    with ThreadPoolExecutor(1) as elsewhere:
        reducer = elsewhere.submit(open_reducer, "cuda").result()
    assert "Orin" in reducer.name
    for shape in [(700, 900, 3), (700, 900, 3), (90, 70, 3)]:
        pixels = np.random.default_rng(shape).integers(0, 256, shape, np.uint8)
        expected = open_reducer("cpu").reduce(pixels, PixelFormat()).mean
        np.testing.assert_allclose(reducer.reduce(pixels, PixelFormat()).mean, expected, rtol=2e-4)
    del reducer
    gc.collect()
    assert leaks == []
