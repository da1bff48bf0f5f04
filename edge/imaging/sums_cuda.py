"""Launches the reduction's CUDA kernels."""

from importlib.resources import files

import numpy as np

from edge.core.arrays import Array
from edge.gpu.device import Gpu
from edge.imaging.sums import SLOTS, Layout

SOURCE = files("edge.imaging").joinpath("sums.cu").read_text()


class CudaSummer:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.name = f"CUDA on {gpu.name}"
        self._sizes = (0, 0, 0)
        with gpu.current():
            self._module = gpu.compile(SOURCE)

    def cell_sums(self, values: Array, layout: Layout) -> Array:
        rows, columns = layout.cells.shape
        height, width = layout.used_px
        length, count = width * layout.channels, rows * columns * SLOTS
        cell_px = layout.cells.size_px
        down = (
            values.itemsize == 2, values[0].size, length, height, cell_px, rows,
            layout.clip_level, layout.srgb,
        )  # fmt: skip
        across = (length, cell_px, columns, layout.channels)
        with self._gpu.current():
            self._reserve((values.nbytes, 4 * 3 * rows * length, 4 * count))
            frame, strips = np.uintp(self._frame.address), np.uintp(int(self._strips))
            self._frame.write(values)
            self._gpu.launch(
                self._module, "sum_down", (length, rows), frame, strips,
                np.float32(1 / layout.full_scale), *map(np.int32, down),
            )  # fmt: skip
            self._gpu.launch(
                self._module, "sum_across", (columns, rows), strips, np.uintp(self._sums.address),
                *map(np.int32, across),
            )  # fmt: skip
            return self._sums.read(np.float32, count).reshape(rows, columns, SLOTS)

    def _reserve(self, sizes: tuple[int, int, int]) -> None:
        """A camera's frames are all one size, so on a station this allocates once."""
        if sizes != self._sizes:
            self._frame = self._gpu.shared_buffer(sizes[0])
            self._strips = self._gpu.scratch(sizes[1])
            self._sums = self._gpu.shared_buffer(sizes[2])
            self._sizes = sizes
