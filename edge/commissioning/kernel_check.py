"""Each GPU kernel against its twin on the CPU, with the time that both take."""

import time
from collections.abc import Callable

import numpy as np

from edge.commissioning.diagnosis import Diagnoses, Diagnosis
from edge.core.arrays import Array
from edge.imaging.frames import PixelFormat
from edge.imaging.imager import Imager
from edge.imaging.sampling import Correction, Outline

SHAPE = (2048, 2448)
RAW = PixelFormat(bayer="RGGB", encoding="linear", bits=12)
TIMINGS = 3


def check_kernels(gpu: Imager, cpu: Imager) -> Diagnoses:
    rng = np.random.default_rng(0)
    pixels = rng.integers(4096, size=SHAPE, dtype=np.uint16)
    plane, filters = rng.random((516, 644), np.float32), rng.random((6, 14), np.float32) - 0.5
    valid, outline = np.full(plane.shape, 255, np.uint8), Outline.whole(*SHAPE)
    passes: dict[str, tuple[Callable[[Imager], Array], float]] = {
        "GPU grid": (lambda on: on.reduce(pixels, RAW).mean, 1e-4),
        "GPU tile": (lambda on: on.load(pixels, RAW).sample(outline, (224, 224), Correction()), 1),
        "GPU filters": (lambda on: on.kernels.filter_cells(plane, valid, filters, 4)(), 1e-3),
    }
    for name, (run, tolerance) in passes.items():
        (found, gpu_ms), (right, cpu_ms) = _timed(run, gpu), _timed(run, cpu)
        if np.allclose(found, right, rtol=1e-3, atol=tolerance):
            yield Diagnosis(name, "ok", f"{gpu_ms:.1f} ms, against {cpu_ms:.1f} on the CPU")
        else:
            remedy = 'set models.runner = "cpu", and send for help'
            yield Diagnosis(name, "failed", f"{gpu.name} gives another result than the CPU", remedy)


def _timed(run: Callable[[Imager], Array], imager: Imager) -> tuple[Array, float]:
    result, start_s = np.array(run(imager), float), time.perf_counter()
    for _ in range(TIMINGS):
        run(imager)
    return result, 1e3 * (time.perf_counter() - start_s) / TIMINGS
