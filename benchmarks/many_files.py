"""`inspect` of many JPEGs, without the surface check, beside OpenCV's decoding them one by one.

python -m benchmarks.many_files [COUNT]. The command's time includes its start; OpenCV's does not.
"""

import sys
import tempfile
import time
from pathlib import Path

import cv2

from benchmarks.common import DATA, cost_of

PHOTO = DATA / "cotton-photos/K001-277.jpg"
ROUNDS = 3


def decoding(paths):
    start, cpu_start = time.perf_counter(), time.process_time()
    for path in paths:
        cv2.imread(str(path))
    return time.perf_counter() - start, time.process_time() - cpu_start


def main(folder, count):
    model, photos = folder / "model", folder / "photos"
    photos.mkdir()
    paths = [photos / f"{index}.jpg" for index in range(count)]
    for path in paths:
        path.symlink_to(PHOTO.resolve())
    cost_of("train", "fabric", PHOTO, "-o", model, "--no-surface")
    print(f"One file: {cost_of('inspect', model, PHOTO)[0]:.2f} s")
    for _ in range(ROUNDS):
        (wall_s, cpu_s, peak_mb), peer = cost_of("inspect", model, photos), decoding(paths)
        print(
            f"{count} files: {wall_s:.1f} s ({cpu_s:.1f} of CPU, {peak_mb:.0f} MB); "
            f"OpenCV {peer[0]:.1f} s ({peer[1]:.1f} of CPU); ratio {wall_s / peer[0]:.2f}"
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 10_000)
