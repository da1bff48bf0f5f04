"""Time to teach the fabric grader on 10 to 10,000 samples, and to score one part with it."""

import time
from functools import partial

import numpy as np

from benchmarks.common import side_by_side
from edge.checks.shade.grader import Comparison
from edge.colour.difference import ciede2000, grade_of
from edge.colour.spaces import lab_to_linear_srgb
from training.fabric.grader import Readings, fit_grader

STANDARD = np.array([45.0, 22, -14])


def samples(count):
    """Three lamps' channels from a camera that understates a*, and the true colours."""
    rng = np.random.default_rng(0)
    change = rng.normal(0, 1.5, (count, 3))
    seen = np.vstack([STANDARD, STANDARD + change * [1, 0.5, 1]])
    channels = np.hstack([lab_to_linear_srgb(seen) ** power for power in (1, 0.95, 0.9)])
    return Comparison(STANDARD, seen[1:], channels[0], channels[1:]), STANDARD + change


def main():
    part, _ = samples(4)  # The whole sample and three zones
    calls = {"the formula alone": partial(ciede2000, STANDARD, part.sample_lab)}
    for count in (10, 100, 10_000):
        comparison, truth = samples(count)
        grades = grade_of(ciede2000(STANDARD, truth))
        for name, options in {
            "readings": {"readings": Readings(truth)},
            "grades": {"grades": grades},
            "paper": {"grades": grades, "method": "paper"},
        }.items():
            began = time.perf_counter()
            grader = fit_grader(comparison, ciede2000, **options).grader
            print(f"{count:6} samples, {name:9}{time.perf_counter() - began:6.2f} s")
            if grader is not None:
                calls[name] = partial(grader.score, part, ciede2000)
    for name, milliseconds in side_by_side(calls, repeats=300).items():
        print(f"one part, {name:18}{milliseconds:.3f} ms")


if __name__ == "__main__":
    main()
