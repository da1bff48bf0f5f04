"""The real sets of flaws, each through `shadeline train surface` and `evaluate`, with no option."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.common import DATA
from benchmarks.line_cotton import command

# The better AUROC of anomalib 2.9.0's PatchCore and AnomalyDINO
CHOSEN_ON = {
    "woven-01": 0.987,
    "woven-02": 0.973,
    "pattern-box": 0.981,
    "pattern-dot": 1.0,
    "greige": 0.979,
    "marble-plain": 0.992,
}
CONFIRMED_ON = {"woven-06": 0.991, "marble-veined": 0.803}
KEYS = ("auroc", "caught_at_2_percent", "caught", "good_held", "on_mask")


def main(names):
    rows = []
    print("set", "peer", *KEYS, "named flawed", sep=" | ")
    for name in names:
        folder = DATA / "surface" / name
        with tempfile.TemporaryDirectory() as scratch:
            model = Path(scratch, "model")
            taught = json.loads(
                command("train", "surface", folder / "train/good", "-o", model, "--json")
            )
            last = json.loads(command("evaluate", model, folder, "--json").splitlines()[-1])
        rows.append(np.array([last[key] for key in KEYS], float))
        peer, odd = (CHOSEN_ON | CONFIRMED_ON)[name], len(taught["surface"]["flawed"])
        print(name, peer, *(f"{value:.3f}" for value in rows[-1]), odd, sep=" | ", flush=True)
    print("mean", "", *(f"{value:.3f}" for value in np.nanmean(rows, axis=0)), sep=" | ")


if __name__ == "__main__":
    main(sys.argv[1:] or [*CHOSEN_ON, *CONFIRMED_ON])
