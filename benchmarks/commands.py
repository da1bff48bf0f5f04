"""Seconds from start to exit of the everyday commands, and a station's time to begin grading."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import cv2

from benchmarks.common import DATA
from edge.core.folder import StationFolder
from edge.files.images import read_image, write_image
from edge.imaging.frames import PixelFormat
from edge.station.liveness import read_status
from training.speed.paper_recipe import in_opencv

SHADELINE = [sys.executable, "-m", "shadeline"]
PHOTO = DATA / "cotton-photos/K001-277.jpg"
CHART = DATA / "chart-photos/infinite_isp/Lab_ISO_100.jpg"


def timed(label, *arguments, repeats=3):
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        subprocess.run([*SHADELINE, *map(str, arguments)], stdout=subprocess.DEVNULL, check=True)
        seconds.append(time.perf_counter() - start)
    print(f"{label:44}{statistics.median(seconds):7.2f} s", flush=True)


def copies(count):
    folder = Path(str(count))
    folder.mkdir()
    for index in range(count):
        (folder / f"{index}.jpg").symlink_to(PHOTO.resolve())
    return folder


def decoding_and_paper(folder):
    """In one warm process, so without the start-up that the command pays."""
    recipe, start, decoding = in_opencv(PixelFormat()), time.perf_counter(), 0.0
    for path in folder.iterdir():
        before = time.perf_counter()
        pixels = cv2.imread(str(path))
        decoding += time.perf_counter() - before
        recipe(pixels)
    print(f"{'  OpenCV decoding them, one by one':44}{decoding:7.2f} s")
    print(f"{'  and the paper recipe':44}{time.perf_counter() - start:7.2f} s")


def until_grading(station):
    start = time.perf_counter()
    with subprocess.Popen([*SHADELINE, "run", station.config], stdout=subprocess.DEVNULL) as line:
        while read_status(station).state not in ("running", "warning"):
            assert line.poll() is None
            time.sleep(0.02)
        seconds = time.perf_counter() - start
        line.terminate()
    print(f"{'run, until it grades (2 s of it warm-up)':44}{seconds:7.2f} s")


def main():
    timed("--help", "--help")
    timed("calibrate, one 4 MP photograph", "calibrate", CHART, "-o", "cal")
    timed("train fabric", "train", "fabric", PHOTO, "-o", "model")
    timed("inspect, one 0.5 MP JPEG", "inspect", "model", PHOTO)
    write_image("large.jpg", cv2.resize(read_image(PHOTO).pixels, (5472, 3648)))
    timed("inspect, one 20 MP JPEG", "inspect", "model", "large.jpg")
    for count in (1000, 10_000):
        timed(f"inspect, {count} JPEGs", "inspect", "model", copies(count), repeats=1)
    decoding_and_paper(Path("10000"))
    timed("export", "export", "model", "-o", "bundle")
    timed("init", "init", "station", repeats=1)
    timed("flash", "flash", "bundle", "--station", "station", repeats=1)
    timed("status", "status", "--station", "station")
    until_grading(StationFolder(Path("station")))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        os.environ["XDG_CONFIG_HOME"] = scratch
        main()
