"""The per-pixel passes over a raw frame, on the GPU or the CPU."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache
from typing import Protocol

import numpy as np

from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.core.settings import RunnerName
from edge.gpu.device import find_gpu
from edge.imaging.frames import BayerOrder, PixelFormat, WideGamut
from edge.imaging.grid import SLOTS, Cells, Grid, Layout
from edge.imaging.sampling import Correction, Outline, Plan, make_plan


class Kernels(Protocol):
    """The passes on one kind of processor. Frames are C-contiguous."""

    name: str
    helpers: ThreadPoolExecutor  # For the passes that stay on the CPU

    def upload(self, pixels: Array, slot: int) -> int:
        """The address at which the kernels find the frame, until the slot is used again."""

    def cell_sums(self, pixels: Array, address: int, layout: Layout) -> Array:
        """(rows, columns, SLOTS) float32."""

    def sample(self, pixels: Array, address: int, plan: Plan) -> Array:
        """(height, width, 3) uint8 sRGB."""

    def filter_cells(
        self, plane: Array, valid: Array, filters: Array, cell_px: int
    ) -> Callable[[], Array]:
        """(13, rows, columns): six filters' mean squares below and above zero, then the weight.

        A 5 x 5 filter is the same when turned half round, so it has 13 weights, each for a tap and
        its opposite, and then a bias. Cells of 2, 4 or 8 start two pixels in. `valid` weighs each
        pixel, from 0 to 255. The work may go on meanwhile: call what is returned, once, for it.
        """


@dataclass(frozen=True)
class LoadedFrame:
    """A frame that has been uploaded and reduced. Further passes read that same copy."""

    pixels: Array
    pixel_format: PixelFormat
    grid: Grid
    kernels: Kernels
    address: int
    wide: WideGamut | None = None  # What its colours are measured from, in place of `pixels`

    def sample(self, outline: Outline, size_px: tuple[int, int], correction: Correction) -> Array:
        """(height, width, 3) uint8 sRGB, with the outline's long side upright."""
        plan = make_plan(self.pixels, self.pixel_format, outline, size_px, correction)
        return self.kernels.sample(self.pixels, self.address, plan)


class Imager:
    """The loader of frames, which reduces each to its grid. It serves one thread at a time."""

    def __init__(self, kernels: Kernels) -> None:
        self.kernels = kernels
        self.name = kernels.name

    def load(self, pixels: Array, pixel_format: PixelFormat, slot: int = 0) -> LoadedFrame:
        """Frames that are needed together, as a part's are, each take their own slot."""
        check_frame(pixels, pixel_format)
        pixels = np.ascontiguousarray(pixels)
        if pixel_format.mono:  # To the kernels, it is a mosaic whose sites are all alike.
            pixel_format = pixel_format.model_copy(update={"bayer": "RGGB", "mono": False})
        layout, mixing = _plan(pixels.shape, pixel_format, pixel_format.full_scale(pixels))
        cells, address = layout.cells, self.kernels.upload(pixels, slot)
        sums = self.kernels.cell_sums(pixels, address, layout)
        means = (sums.reshape(-1, SLOTS) @ mixing).reshape(*cells.shape, 4)
        means /= layout.summed_px[..., None]
        opaque = _opaque(pixels[..., 3], cells) if layout.period == 4 else None
        grid = Grid(np.ascontiguousarray(means[..., :3]), means[..., 3], cells.size_px, opaque)
        return LoadedFrame(pixels, pixel_format, grid, self.kernels, address)

    def reduce(self, pixels: Array, pixel_format: PixelFormat) -> Grid:
        return self.load(pixels, pixel_format).grid


def open_imager(runner: RunnerName = "auto") -> Imager:
    """On the GPU where there is one, unless the CPU is asked for."""
    gpu = None if runner == "cpu" else find_gpu()
    if gpu is not None:
        from edge.imaging.cuda import CudaKernels

        return Imager(CudaKernels(gpu))
    if runner not in ("auto", "cpu"):
        raise InputError(
            f"runner {runner} needs a CUDA device and the gpu extra; install it or choose auto"
        )
    from edge.imaging.cpu import CpuKernels

    return Imager(CpuKernels())


def check_frame(pixels: Array, pixel_format: PixelFormat) -> None:
    if pixels.dtype not in (np.uint8, np.uint16):
        raise InputError(f"the frame holds {pixels.dtype} values; give uint8 or uint16")
    if pixel_format.is_planar and pixels.ndim != 2:
        raise InputError(
            f"the image is in colour, but raw {pixel_format.bayer or 'mono'} frames are expected; "
            "give single-channel frames from the calibrated camera"
        )
    if not pixel_format.is_planar and pixels.ndim == 2:
        raise InputError(
            "the image is grey, so it has no colour to grade; give a colour image, or calibrate "
            "with --bayer if it is a raw frame"
        )
    if not pixel_format.is_planar and (pixels.ndim != 3 or pixels.shape[2] not in (3, 4)):
        raise InputError(f"the frame has shape {pixels.shape}; give (height, width, 3)")
    if min(pixels.shape[:2]) < 2:
        raise InputError("the frame is under 2 pixels across; give a larger one")
    if (pixel_format.bits or 0) > 8 * pixels.itemsize:
        raise InputError(
            f"the frame has 8 bits and {pixel_format.bits} are expected; save it as 16-bit PNG"
        )


@lru_cache(maxsize=16)
def _plan(shape: tuple[int, ...], pixel_format: PixelFormat, scale: int) -> tuple[Layout, Array]:
    channels = shape[2] if len(shape) == 3 else 1
    layout = Layout(Cells(*shape[:2]), channels, scale, pixel_format.encoding == "srgb")
    return layout, _mixing(pixel_format.bayer)


def _mixing(bayer: BayerOrder | None) -> Array:
    """From a cell's sums to its red, green, blue and clipped totals, each scaled to its pixels."""
    mixing = np.zeros((SLOTS, 4), np.float32)
    if bayer:
        for site, colour in enumerate(bayer):
            mixing[site, "RGB".index(colour)] = 4 / bayer.count(colour)
    else:
        mixing[:3, :3] = np.eye(3)
    mixing[-1, -1] = 1 if bayer else 1 / 3
    return mixing


def _opaque(alpha: Array, cells: Cells) -> Array:
    rows, columns = (edges[:-1] for edges in cells.edges_px)
    least = np.minimum.reduceat(np.minimum.reduceat(alpha, rows), columns, axis=1)
    return np.asarray(least > np.iinfo(alpha.dtype).max // 2)
