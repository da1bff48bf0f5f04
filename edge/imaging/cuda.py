"""Launches the CUDA kernels of the per-pixel passes."""

from collections.abc import Callable
from importlib.resources import files
from typing import Any

import numpy as np

from edge.core.arrays import Array
from edge.gpu.device import Buffer, Gpu
from edge.imaging.grid import SLOTS, Layout
from edge.imaging.sampling import ENCODE, Plan
from edge.imaging.threads import start_helpers

SOURCE = "".join(
    files("edge.imaging").joinpath(name).read_text()
    for name in ("sums.cu", "sampling.cu", "filtering.cu")
)


class CudaKernels:
    """The kernels and their buffers, which a station allocates once: its frames are of one size."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self.name, self.helpers = f"CUDA on {gpu.name}", start_helpers()
        self._memory: dict[str, tuple[int, Any]] = {}
        self._tables: dict[str, Array] = {}
        with gpu.current():
            self._module = gpu.compile(SOURCE)

    def upload(self, pixels: Array, slot: int) -> int:
        with self._gpu.current():
            frame: Buffer = self._reserve(f"frame {slot}", pixels.nbytes, self._gpu.shared_buffer)
            frame.write(pixels)
        return frame.address

    def cell_sums(self, pixels: Array, address: int, layout: Layout) -> Array:
        gpu, (rows, columns), (height, width) = self._gpu, layout.cells.shape, layout.used_px
        length, count = width * layout.channels, rows * columns * SLOTS
        cell_px = layout.cells.size_px
        down = (
            pixels.itemsize == 2, pixels[0].size, length, height, cell_px, rows,
            layout.clip_level, layout.srgb,
        )  # fmt: skip
        across = (length, cell_px, columns, layout.channels)
        with gpu.current():
            strips = np.uintp(int(self._reserve("strips", 4 * 3 * rows * length, gpu.scratch)))
            sums: Buffer = self._reserve("sums", 4 * count, gpu.shared_buffer)
            gpu.launch(
                self._module, "sum_down", (length, rows), np.uintp(address), strips,
                np.float32(1 / layout.full_scale), *map(np.int32, down),
            )  # fmt: skip
            gpu.launch(
                self._module, "sum_across", (columns, rows), strips, np.uintp(sums.address),
                *map(np.int32, across),
            )  # fmt: skip
            return sums.read(np.float32, count).reshape(rows, columns, SLOTS)

    def sample(self, pixels: Array, address: int, plan: Plan) -> Array:
        gpu, (rows, columns) = self._gpu, plan.size_px
        tables = dict(numbers=plan.numbers, decode=plan.decode, cells=plan.cells, encode=ENCODE)  # noqa: C408
        frame = [pixels.itemsize == 2, *pixels.shape[:2], pixels[0, 0].size]
        with gpu.current():
            tile: Buffer = self._reserve("tile", 3 * rows * columns, gpu.shared_buffer)
            addresses = [address, *(self._table(*each) for each in tables.items()), tile.address]
            gpu.launch(
                self._module, "sample_tile", (columns, rows), *map(np.uintp, addresses),
                *np.array([*frame, *plan.cells.shape[:2], len(ENCODE) - 1, columns], "i4"),
            )  # fmt: skip
            return tile.read(np.uint8, 3 * rows * columns).reshape(rows, columns, 3)

    def filter_cells(
        self, plane: Array, valid: Array, filters: Array, cell_px: int
    ) -> Callable[[], Array]:
        gpu, (rows, columns) = self._gpu, (-((4 - side) // cell_px) for side in plane.shape)
        count = (2 * len(filters) + 1) * rows * columns
        with gpu.current():
            addresses = [
                self._table(*each)
                for each in {"plane": plane, "valid": valid, "filters": filters}.items()
            ]
            energies: Buffer = self._reserve("energies", 4 * count, gpu.shared_buffer)
            gpu.launch(
                self._module, "filter_cells", (columns, rows),
                *map(np.uintp, [*addresses, energies.address]),
                *map(np.int32, [*plane.shape, cell_px, rows, columns]),
            )  # fmt: skip
            sums = energies.read(np.float32, count).reshape(-1, rows, columns)
        return lambda: sums

    def _reserve(self, name: str, nbytes: int, allocate: Callable[[int], Any]) -> Any:
        if name not in self._memory or self._memory[name][0] < nbytes:
            self._memory[name] = nbytes, allocate(nbytes)
        return self._memory[name][1]

    def _table(self, name: str, values: Array) -> int:
        """Its address. It is uploaded only when it is another array than last time."""
        table: Buffer = self._reserve(name, values.nbytes, self._gpu.device_buffer)
        if self._tables.get(name) is not values:
            table.write(values)
            self._tables[name] = values
        return table.address
