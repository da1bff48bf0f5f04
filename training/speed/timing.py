"""Frame to verdict on this machine, beside the paper's recipe and the cost of reading a frame."""

import statistics
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from importlib.util import find_spec
from itertools import cycle

import numpy as np

from edge.calibration.fitting import Shots, calibrate
from edge.checks.check import Placement
from edge.colour.spectra import chart_reflectances
from edge.core.arrays import Array
from edge.gpu.device import Gpu
from edge.imaging.frames import PixelFormat
from edge.imaging.imager import open_imager
from edge.inspector import Inspector
from edge.simulator.fabric import dye_piece
from edge.simulator.items import centred
from edge.simulator.library import led_lamps
from edge.simulator.optics import Optics, photographic
from edge.simulator.renderer import Renderer
from edge.simulator.shots import chart_corners, props
from training.fabric.train import FabricFit, train_fabric
from training.speed import paper_recipe

SIZES = {"vga": (640, 480), "2mp": (1600, 1200), "5mp": (2448, 2048), "20mp": (5472, 3648)}
FORMATS = {
    "bayer8": PixelFormat(bayer="RGGB", encoding="linear", bits=8),
    "bayer16": PixelFormat(bayer="RGGB", encoding="linear", bits=16),
    "srgb8": PixelFormat(bits=8),
    "srgb16": PixelFormat(bits=16),
}
LAMP = "D65"
LIGHT_SKIN = 1  # Pale enough to be graded in 8 bits
SHADE_ERROR_DE00 = 0.4
RING_BYTES = 96 << 20  # More than a processor's last cache
BLOCK = 8
TABLE_HEAD = """\
Median ms from one simulated frame to its verdict, without the surface check.
cold: when other work runs between frames.
grid: the per-pixel part alone. floor: one read of the frame (CPU) or a bare upload (GPU).
paper: the fabric paper's recipe in OpenCV (CPU) or torch (GPU).
frame              on  verdict    cold    grid   floor   paper  faster"""

Calls = Mapping[str, Callable[[], object]]
Steps = dict[str, Callable[[Array], object]]


@dataclass(frozen=True)
class Case:
    fit: FabricFit
    pixels: Array
    pixel_format: PixelFormat


def side_by_side(calls: Calls, repeats: int = 15, block: int = 1) -> dict[str, float]:
    """Median milliseconds of each call. They take turns, to share the machine's mood."""
    times: dict[str, list[float]] = {name: [] for name in calls}
    for call in calls.values():
        call()
    for _ in range(repeats):
        for name, call in calls.items():
            for _ in range(block):
                start = time.perf_counter()
                call()
                times[name].append(1e3 * (time.perf_counter() - start))
    return {name: statistics.median(values) for name, values in times.items()}


def make_case(
    width_px: int, height_px: int, pixel_format: PixelFormat, surface: bool = False
) -> Case:
    """Raw frames come from a calibrated station, belt and all; sRGB ones are photographs."""
    calibration = None
    if pixel_format.bayer:
        optics = Optics(width_px, height_px, pixel_format, lamps={LAMP: led_lamps()[LAMP]})
        renderer, staged = Renderer(optics), props(optics)
        shots = Shots(
            **{
                kind: {LAMP: [renderer.expose(staged[kind], None if kind == "dark" else LAMP)]}
                for kind in ("chart", "white", "dark", "belt")
            }
        )
        fit = calibrate(shots, pixel_format, scene=optics.scene, corners=chart_corners(optics))
        calibration, side_mm = fit.calibration, 110.0
    else:
        renderer = Renderer(replace(photographic(width_px, height_px), pixel_format=pixel_format))
        side_mm = 1.1 * renderer.optics.field_mm
    rng = np.random.default_rng(0)
    pieces = [
        dye_piece(
            chart_reflectances()[LIGHT_SKIN], rng, de00=de00, length_mm=side_mm, width_mm=side_mm
        )
        for de00 in (0, SHADE_ERROR_DE00)
    ]
    standard, part = (renderer.expose([centred(piece)], LAMP).pixels for piece in pieces)
    return Case(train_fabric(standard, calibration, surface=surface), part, pixel_format)


def time_on_cpu(case: Case, rounds: int) -> dict[str, float]:
    inspector, imager = _passing_inspector(case, Placement(runner="cpu")), open_imager("cpu")
    steps: Steps = {
        "paper_ms": paper_recipe.in_opencv(case.pixel_format),
        "verdict_ms": inspector.inspect,
        "grid_ms": lambda pixels: imager.reduce(pixels, case.pixel_format),
        "floor_ms": lambda pixels: pixels.reshape(-1).view(np.uint64).max(),
    }
    return _time(steps, case.pixels, rounds)


def time_on_gpu(case: Case, gpu: Gpu, rounds: int) -> dict[str, float]:
    """The paper's recipe is left out where torch has no CUDA."""
    inspector, imager = _passing_inspector(case, Placement(runner="cuda")), open_imager("cuda")
    with gpu.current():
        buffer = gpu.shared_buffer(case.pixels.nbytes)

    def upload(pixels: Array) -> None:
        with gpu.current():
            buffer.write(pixels)
            buffer.read(np.uint8, 1)  # Waits for the copy.

    steps: Steps = {
        "verdict_ms": inspector.inspect,
        "grid_ms": lambda pixels: imager.reduce(pixels, case.pixel_format),
        "floor_ms": upload,
    }
    if _torch_has_cuda():
        steps["paper_ms"] = paper_recipe.in_torch(case.pixel_format)
    return _time(steps, case.pixels, rounds)


def table_line(name: str, device: str, ms: Mapping[str, float]) -> str:
    cells = [f"{ms[key]:8.2f}" for key in ("verdict_ms", "cold_ms", "grid_ms", "floor_ms")]
    if "paper_ms" in ms:
        cells.append(f"{ms['paper_ms']:8.1f}{ms['paper_ms'] / ms['verdict_ms']:7.1f}x")
    return f"{name:<19}{device}{''.join(cells)}"


def _time(steps: Steps, pixels: Array, rounds: int) -> dict[str, float]:
    """As on a line: each step runs again and again, on frames that no cache holds."""
    ring = cycle([pixels.copy() for _ in range(max(2, -(-RING_BYTES // pixels.nbytes)))])

    def on_next_frame(step: Callable[[Array], object]) -> Callable[[], object]:
        return lambda: step(next(ring))

    calls = {name: on_next_frame(step) for name, step in steps.items()}
    cold_ms = side_by_side(calls, 2 * rounds)["verdict_ms"]
    return {**side_by_side(calls, rounds, BLOCK), "cold_ms": cold_ms}


def _passing_inspector(case: Case, placement: Placement) -> Inspector:
    """A part that is turned away early would flatter the time."""
    inspector = case.fit.inspector(placement)
    verdict = inspector.inspect(case.pixels)
    if verdict.outcome != "pass":
        raise RuntimeError(f"the benchmark's good part did not pass: {verdict.reason}")
    return inspector


def _torch_has_cuda() -> bool:
    if find_spec("torch") is None:
        return False
    import torch

    return bool(torch.cuda.is_available())
