"""What the surface check costs good stone, and what it finds painted on it. Folds are held out."""

import tempfile
from collections import Counter
from pathlib import Path

import cv2
import numpy as np

from benchmarks.stone_common import MARBLE, STRIPS, by_strip, cut_slabs, describe, held_out_verdicts
from edge.checks.part import PartReader
from edge.checks.surface.detectors import detect
from edge.checks.surface.window import window_of
from edge.files.images import read_image
from edge.imaging.imager import open_imager
from training.surface.teaching import Teacher
from training.validation.folds import stratified_folds


def cracked(pixels, rng):
    """A wandering line, about a pixel wide and a quarter of the tile long, with half the light."""
    turns = rng.uniform(0, np.pi) + np.cumsum(rng.normal(0, 0.25, len(pixels) // 12))
    points = np.cumsum(3 * np.column_stack([np.cos(turns), np.sin(turns)]), axis=0)
    points += np.array(pixels.shape[1::-1]) * rng.uniform(0.35, 0.65, 2) - points.mean(axis=0)
    line = np.zeros(pixels.shape[:2], np.uint8)
    cv2.polylines(line, [(16 * points).astype(np.int32)], False, 255, 1, cv2.LINE_AA, 4)
    return np.uint8(pixels * (1 - 0.27 * cv2.GaussianBlur(line / 255, (0, 0), 0.5)[..., None]))


def rusty(pixels, rng):
    y, x = (
        np.indices(pixels.shape[:2]) - (pixels.shape[:2] * rng.uniform(0.2, 0.8, 2))[:, None, None]
    )
    share = 0.7 * np.exp(-((np.hypot(y, x) / 10) ** 2))[..., None]
    return np.uint8(pixels + share * (np.array([170.0, 105, 50]) - pixels))


def run(name, data, folds):
    imager, rng, counts = open_imager("cpu"), np.random.default_rng(0), Counter()
    reader = PartReader(None, imager, all_lamps=False, strict=False)

    def is_held(pixels, limits):
        responses = detect(window_of(reader.read(pixels)).planes, imager.kernels)
        excess = limits.excess(responses.at(limits.suspects_px(responses)), responses.area_px)
        return max(limits.scores(excess).max(), abs(limits.contrast_change(responses, False))) > 1

    for fold in np.unique(folds):
        teachers = [Teacher(imager.kernels) for _ in data.classes]
        for row in np.flatnonzero(folds != fold):
            teachers[data.labels[row]].add("", reader.read(read_image(data.tiles[row].path)))
        best, verdicts = held_out_verdicts(data, folds != fold, folds == fold)
        for row, label, verdict in zip(np.flatnonzero(folds == fold), best, verdicts, strict=True):
            pixels, limits = read_image(data.tiles[row].path).pixels, teachers[label].limits()
            passed = verdict.outcome == "pass"
            counts["tiles"] += 1
            counts["held by the class check"] += not passed
            counts["held by the surface check alone"] += bool(passed and is_held(pixels, limits))
            for spoil in (cracked, rusty):
                counts[f"{spoil.__name__}, found"] += bool(is_held(spoil(pixels, rng), limits))
    print(name, dict(counts), flush=True)


def main():
    data = describe(MARBLE)[0]
    run("marble-grades", data, stratified_folds(data.labels, data.groups, most=3))
    with tempfile.TemporaryDirectory() as folder:
        cut_slabs(Path(folder))
        data, strips = by_strip(describe(Path(folder))[0])
        run("stone-slabs", data, strips % STRIPS)


if __name__ == "__main__":
    main()
