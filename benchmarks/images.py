"""`read_image` beside OpenCV's bare read into RGB, which checks and honours nothing."""

import tempfile
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.common import DATA, side_by_side
from edge.files.images import read_image, write_image
from tests.edge.files.test_images import gamma, little_cms, wide_profile

SIZES = {"VGA": (640, 480), "5 MP": (2448, 2048), "20 MP": (5472, 3648)}


def bare(path):
    return cv2.cvtColor(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), cv2.COLOR_BGR2RGB)


def main(folder):
    photo = read_image(min((DATA / "cotton-photos").rglob("*.jpg"))).pixels
    profile = wide_profile(gamma(2.2))
    for size, (width, height) in SIZES.items():
        pixels = np.tile(photo, (height // len(photo) + 1, width // photo.shape[1] + 1, 1))
        pixels = pixels[:height, :width]
        for name in ("8.jpg", "8.png", "8.tif", "8.bmp", "16.png", "profile.jpg"):
            path, peer = folder / name, bare
            if name == "profile.jpg":
                inside_srgb = pixels // 2 + 80
                Image.fromarray(inside_srgb).save(path, quality=90, icc_profile=profile)
                peer = lambda path: little_cms(Image.open(path), profile)  # noqa: E731
            else:
                write_image(path, pixels * np.uint16(251) if name == "16.png" else pixels)
            ms = side_by_side({"ours": partial(read_image, path), "peer": partial(peer, path)}, 3)
            print(f"{size:6} {name:12} {ms['ours']:7.1f} ms, peer {ms['peer']:7.1f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
