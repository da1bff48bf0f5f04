"""Each named fault, for pieces, tiles and cloth, at default settings, scored from the belt's side.

Give names to run only those. A row sums its seeds, which move the fault's start along the lot.
"""

import logging
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

from edge.simulator.faults import FAULTS
from edge.simulator.optics import Optics
from edge.station.health import CLEARING
from tests.edge.station import goods
from tests.edge.station.rehearsal import rehearse

SEEDS = range(100, 102)
PARTS = 40
AMOUNTS = [
    *(f"encoder-slips={percent}" for percent in (1, 2, 5, 10, 20, 30)),
    *("sensor-misses=90", "sensor-chatters=0.8", "hole-in-beam=3", "hole-in-beam=40"),
    *("belt-reverses=5", "belt-stops=30"),
]
OF_SHADE = ("edge-stain", "shaded-end")  # Tiles have no shade check.


@cache
def taught(kind, scratch):
    folder = Path(tempfile.mkdtemp(dir=scratch))
    return (
        goods.tiles(folder)
        if kind == "tiles"
        else getattr(goods, kind)(folder, optics=Optics(640, 512))
    )


def run(job):
    logging.disable(logging.ERROR)
    kind, fault, scratch = job
    runs = [rehearse(taught(kind, scratch), fault, PARTS, seed, ramp_m=4) for seed in SEEDS]
    said = [
        next(
            ((s, text) for s, state, text in each.named if state != "running" and text != CLEARING),
            None,
        )
        for each in runs
    ]
    named = [each for each in said if each]
    words = f"{len(named)} named by {max(named)[0]:.1f} s: {max(named)[1][:44]}" if named else ""
    passed, lied, lost, bad = (
        sum(getattr(each.score, name) for each in runs)
        for name in ("wrongly_passed", "wrongly_recorded", "wrongly_rejected", "bad")
    )
    return f"{kind:7}{fault:21} passed {passed} of {bad:<3} lied {lied} lost {lost:<3} {words}"


def applies(kind, fault):
    name = fault.partition("=")[0]
    return (kind != "cloth" or FAULTS[name].cloth) and (kind != "tiles" or name not in OF_SHADE)


def main(names):
    with tempfile.TemporaryDirectory() as scratch, ProcessPoolExecutor(2) as pool:
        jobs = [
            (kind, fault, scratch)
            for kind in ("pieces", "tiles", "cloth")
            for fault in names or [*FAULTS, *AMOUNTS]
            if applies(kind, fault)
        ]
        for row in pool.map(run, jobs):
            print(row, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
