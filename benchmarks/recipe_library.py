"""Three-dye recipes from a library of real dyes, for targets that are made from three of them.

A target's K/S is the sum of three measured rungs', less the cloth's twice: no mixture was measured.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks.common import DATA
from edge.colour.spectra import WAVELENGTHS_NM, absorption_of, body_reflectance, reflectance_to_lab
from edge.files.csv_writer import write_csv
from edge.recipe.matching import matches
from training.recipe.dyeings import read_dyeings
from training.recipe.fitting import train_recipe

CLOSE_DE00 = 0.1


def main(targets=100, seed=1):
    dyeings, rng = (
        read_dyeings(DATA / "recipes/reactive-dye-ladders.csv"),
        np.random.default_rng(seed),
    )
    model, rows = train_recipe(dyeings).model, []
    cloth, dyes = model.predictor.parts[0].cloth, dyeings.amounts.argmax(axis=1)
    while len(rows) < targets:
        rungs = rng.choice(np.flatnonzero(dyeings.amounts.max(axis=1) <= 3), 3)
        if len({*dyes[rungs]}) == 3:
            spectrum = body_reflectance(
                absorption_of(dyeings.spectra[rungs]).sum(axis=0) - 2 * cloth
            )
            start = time.perf_counter()
            best = matches(model, reflectance_to_lab(spectrum), spectrum=spectrum)[0]
            same = {*np.flatnonzero(best.amounts)} == {*dyes[rungs]}
            rows.append(
                [time.perf_counter() - start, same, best.de00 + max(best.metamerism.values())]
            )
    seconds, same, worst = np.transpose(rows)
    print(
        f"{len(model.manifest.inputs)} dyes: {np.median(seconds):.2f} s, most {seconds.max():.2f}"
    )
    print(f"of {targets}: the same three, {same.sum():.0f}; within {CLOSE_DE00} under all three")
    print(f"illuminants, {np.sum(worst <= CLOSE_DE00)}; the worst, {np.sort(worst)[-5:].round(2)}")
    with tempfile.TemporaryDirectory() as scratch:
        model.save(Path(scratch, "dyes"))
        write_csv(Path(scratch, "target.csv"), [*map(str, WAVELENGTHS_NM)], [spectrum.tolist()])
        start, command = time.perf_counter(), [sys.executable, "-m", "shadeline", "recipe", "match"]
        subprocess.run(
            [*command, f"{scratch}/dyes", "--target", f"{scratch}/target.csv"], check=True
        )
        print(f"the command: {time.perf_counter() - start:.2f} s")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
