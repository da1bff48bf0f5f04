"""Launches the sampling pass's CUDA kernel."""

from importlib.resources import files

import numpy as np

from edge.core.arrays import Array
from edge.gpu.device import Buffer, Gpu
from edge.imaging.sampling import ENCODE, Plan

SOURCE = files("edge.imaging").joinpath("sampling.cu").read_text()


class CudaSampler:
    """For one thread at a time."""

    def __init__(self, gpu: Gpu) -> None:
        self._gpu = gpu
        self._buffers: dict[str, Buffer] = {}
        self._tables: dict[str, Array] = {}
        with gpu.current():
            self._module = gpu.compile(SOURCE)

    def sample(self, pixels: Array, plan: Plan) -> Array:
        rows, columns = plan.size_px
        with self._gpu.current():
            tile = self._buffer("tile", 3 * rows * columns)
            buffers = [
                self._upload("frame", pixels), self._upload("numbers", plan.numbers),
                self._table("decode", plan.decode), self._table("cells", plan.cells),
                self._table("encode", ENCODE), tile,
            ]  # fmt: skip
            frame = [pixels.itemsize == 2, *pixels.shape[:2], pixels[0, 0].size]
            self._gpu.launch(
                self._module, "sample_tile", (columns, rows),
                *(np.uintp(buffer.address) for buffer in buffers),
                *np.array([*frame, *plan.cells.shape[:2], len(ENCODE) - 1, columns], "i4"),
            )  # fmt: skip
            return tile.read(np.uint8, 3 * rows * columns).reshape(rows, columns, 3)

    def _buffer(self, name: str, nbytes: int) -> Buffer:
        """A camera's frames are all one size, so on a station this allocates once."""
        if name not in self._buffers or self._buffers[name].nbytes < nbytes:
            self._buffers[name] = self._gpu.shared_buffer(nbytes)
        return self._buffers[name]

    def _upload(self, name: str, values: Array) -> Buffer:
        buffer = self._buffer(name, values.nbytes)
        buffer.write(values)
        return buffer

    def _table(self, name: str, values: Array) -> Buffer:
        """Uploaded only when it is another array than last time."""
        if self._tables.get(name) is not values:
            self._upload(name, values)
            self._tables[name] = values
        return self._buffers[name]
