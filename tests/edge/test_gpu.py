"""The pycuda module's own logic, against a stand-in that keeps the driver's rules.

Work waits on the stream until it is synchronised, and each call needs a current context.
"""

import ctypes
import gc
import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import numpy as np
import pytest

from edge.checks.check import Placement
from edge.commissioning import kernel_check
from edge.gpu import device
from edge.imaging import cuda
from edge.imaging.frames import PixelFormat
from edge.imaging.imager import open_imager
from edge.imaging.sampling import ENCODE
from edge.inspector import Inspector
from edge.simulator.stone import make_tile
from tests.edge.checks.sorting.toy import LIMITS, toy_inspector, write_tiles
from tests.edge.emulated_gpu import EmulatedGpu


def stand_in(integrated, leaks, calls):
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

    def compile_source(source, nvcc, no_extern_c, cache_dir):
        calls["compiled"] += 1
        return source.encode()

    class Module(Resource):
        def __init__(self, cubin):
            super().__init__()
            self._built = emulated.compile(cubin.decode())

        def get_function(self, name):
            def launch(*arguments, grid, block, stream):
                threads, built = (grid[0] * block[0], grid[1]), self._built
                queue.append(lambda: emulated.launch(built, name, threads, *arguments))

            return launch

    def copy(to, source, nbytes):
        calls["copied bytes"] += nbytes
        queue.append(lambda: ctypes.memmove(to, source, nbytes))

    context = SimpleNamespace(
        push=lambda: setattr(local, "depth", depth() + 1),
        pop=lambda: setattr(local, "depth", depth() - 1),
    )

    class Device:
        count = staticmethod(lambda: 1)

        def __init__(self, number):
            self.name, self.compute_capability = lambda: "Orin", lambda: (8, 7)
            self.get_attribute = lambda _: integrated

        def retain_primary_context(self):
            calls["context"] += 1
            return context

    driver = SimpleNamespace(
        init=lambda: None,
        get_version=lambda: (12, 6, 0),
        module_from_buffer=Module,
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
    compiler, spec = SimpleNamespace(compile=compile_source), ModuleSpec("pycuda", None)
    return {"pycuda": SimpleNamespace(driver=driver, compiler=compiler, __spec__=spec)}


@pytest.fixture(params=[True, False], ids=["mapped", "staged"])
def driver(request, monkeypatch, tmp_path):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    leaks, calls = [], Counter()
    for name, module in stand_in(request.param, leaks, calls).items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(device, "_primary_context", cache(device._primary_context.__wrapped__))
    return SimpleNamespace(leaks=leaks, calls=calls, integrated=request.param)


def test_a_tile_is_uploaded_once_in_one_context_with_its_tables_on_the_device(driver, tmp_path):
    on_cpu = toy_inspector(write_tiles(tmp_path))
    for _ in range(2):  # Each opens the GPU anew, as a flash does.
        inspector = Inspector(on_cpu.model, LIMITS, Placement(runner="cuda"))
        inspector.self_test()
    assert driver.calls["context"] == 1
    assert driver.calls["copied bytes"] > 2 * ENCODE.nbytes, "also where memory is shared"
    tile = make_tile("travertine", np.random.default_rng(1), (576, 384))
    inspector.inspect(tile)
    driver.calls.clear()
    assert inspector.inspect(tile).label == on_cpu.inspect(tile).label
    assert driver.calls["copied bytes"] // tile.nbytes == (0 if driver.integrated else 1)


def test_an_imager_moves_between_threads_and_leaks_nothing(driver):
    with ThreadPoolExecutor(1) as elsewhere:
        imager = elsewhere.submit(open_imager, "cuda").result()
    assert "Orin" in imager.name
    for shape in [(700, 900, 3), (700, 900, 3), (90, 70, 3)]:
        pixels = np.random.default_rng(shape).integers(0, 256, shape, np.uint8)
        expected = open_imager("cpu").reduce(pixels, PixelFormat()).mean
        np.testing.assert_allclose(imager.reduce(pixels, PixelFormat()).mean, expected, rtol=2e-4)
    del imager
    gc.collect()
    assert driver.leaks == []


def test_kernels_are_compiled_once_and_again_after_a_power_cut_emptied_them(driver, tmp_path):
    for _ in range(2):
        open_imager("cuda")
    assert driver.calls["compiled"] == 1
    [cubin] = (tmp_path / "cache").rglob("*.cubin")
    cubin.write_bytes(b"")
    open_imager("cuda")
    assert driver.calls["compiled"] == 2


def test_doctor_tries_each_kernel_and_names_one_that_is_wrong(driver, monkeypatch):
    monkeypatch.setattr(kernel_check, "SHAPE", (256, 320))
    monkeypatch.setattr(cuda, "ENCODE", 255 - ENCODE)
    found = kernel_check.check_kernels(open_imager("cuda"), open_imager("cpu"))
    assert [each.result for each in found] == ["ok", "failed", "ok"]
