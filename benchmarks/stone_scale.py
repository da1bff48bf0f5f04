"""`train stone` on more and more image files: its time should be linear, and its memory small.

python -m benchmarks.stone_scale [COUNT...] [--OPTION=VALUE...]. Options go to `train stone`.
The tiles are 224 px cuts from the slabs. No features are cached beforehand.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
from huggingface_hub.constants import HF_HOME

from benchmarks.common import DATA, cost_of
from edge.files.images import image_files, read_image, write_image

TILE_PX, CLASSES = 224, 5


def write_tiles(folder, count):
    rng = np.random.default_rng(count)
    for slab in image_files(DATA / "stone-slabs")[:CLASSES]:
        pixels = read_image(slab).pixels
        for index in range(count // CLASSES):
            top, left = rng.integers(np.subtract(pixels.shape[:2], TILE_PX))
            tile = pixels[top : top + TILE_PX, left : left + TILE_PX]
            write_image(folder / slab.stem / f"{index}.jpg", tile)
    return folder


def main(folder, counts, options):
    for count in counts:
        tiles = write_tiles(folder / f"tiles-{count}", count)
        cache = {"XDG_CACHE_HOME": str(folder / f"cache-{count}"), "HF_HOME": HF_HOME}
        wall_s, cpu_s, peak_mb = cost_of(
            "train", "stone", tiles, "-o", folder / f"model-{count}", *options,
            env=os.environ | cache,
        )  # fmt: skip
        print(f"{count} files: {wall_s:.0f} s ({cpu_s:.0f} of CPU), {peak_mb:.0f} MB", flush=True)


if __name__ == "__main__":
    given = [int(word) for word in sys.argv[1:] if word.isdecimal()]
    with tempfile.TemporaryDirectory() as scratch:
        options = [word for word in sys.argv[1:] if not word.isdecimal()]
        main(Path(scratch), given or [2500, 5000, 10_000], options)
