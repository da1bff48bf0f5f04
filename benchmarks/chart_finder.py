"""The chart finder on the public photographs, turned, tilted, mirrored, tinted and noisy.

The truth is where it finds the chart in the untouched photograph, carried through the same warp.
"""

import sys
import time
from collections import Counter

import cv2
import numpy as np

from benchmarks.common import DATA
from edge.calibration.chart import find_chart, patch_quads
from edge.calibration.lattice import project
from edge.core.errors import InputError

SIZE = (800, 700)
TRIES = 20
MAX_ERROR_CELLS = 0.15


def read(path):
    pixels = cv2.imread(str(path), cv2.IMREAD_UNCHANGED)
    rgb = cv2.cvtColor(pixels, cv2.COLOR_BayerBGGR2RGB if pixels.ndim == 2 else cv2.COLOR_BGR2RGB)
    zoom = 1000 / max(rgb.shape)
    unit = rgb.astype(np.float32) / np.iinfo(rgb.dtype).max
    return cv2.resize(unit, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)


def spoilt(picture, corners, rng):
    zoom = rng.uniform(90, 560) / np.linalg.norm(corners[1] - corners[0])
    turn = np.vstack([cv2.getRotationMatrix2D((0, 0), rng.uniform(0, 360), zoom), [0, 0, 1]])
    tilt = np.diag([rng.choice([-1, 1]) * rng.uniform(0.6, 1), 1, 1])
    tilt[2, :2] = rng.normal(0, 4e-4, 2)
    centre, place = np.eye(3), np.eye(3)
    centre[:2, 2], place[:2, 2] = -corners.mean(axis=0), rng.normal(np.divide(SIZE, 2), 110)
    warp = place @ tilt @ turn @ centre
    picture = cv2.warpPerspective(picture, warp, SIZE, borderValue=(0.2, 0.2, 0.2))
    gains = rng.uniform(0.4, 1, 3) * rng.choice([0.5, 1, 2])
    picture = picture ** rng.uniform(0.45, 1.5) * gains + rng.uniform(0, 0.06)
    picture += rng.normal(0, rng.uniform(0, 0.008), picture.shape)
    return np.clip(picture, 0, 1)[..., :: rng.choice([1, -1])], project(warp, corners)


def outcome(picture, corners):
    true = patch_quads(corners)
    try:
        found = patch_quads(find_chart(picture))
    except InputError:
        return "whole, missed" if ((true > 0) & (true < SIZE)).all() else "cut off, refused"
    cell_px = 2 * np.linalg.norm(true[:, 0] - true[:, 1], axis=1)
    error = np.linalg.norm((found - true).mean(axis=1), axis=1) / cell_px
    return "found" if error.max() < MAX_ERROR_CELLS else "wrongly placed"


def main(seed=1):
    rng, outcomes, seconds = np.random.default_rng(seed), Counter(), []
    for path in sorted((DATA / "chart-photos").glob("*/*.*g")):
        picture = read(path)
        start = time.process_time()
        corners = find_chart(picture)
        seconds.append(time.process_time() - start)
        outcomes.update(outcome(*spoilt(picture, corners, rng)) for _ in range(TRIES))
    print(f"{len(seconds)} photographs, median {np.median(seconds):.2f} s of CPU; {dict(outcomes)}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
