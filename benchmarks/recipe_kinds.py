"""The default model on tables of several kinds: is cv_de00 honest, and the uncertainty right?"""

import time

import numpy as np

from benchmarks.recipe_tables import kinds
from edge.colour.difference import ciede2000
from edge.recipe.matching import match
from training.recipe.dyeings import Dyeings
from training.recipe.fitting import train_recipe
from training.recipe.selection import RecipeOptions

SEEDS = range(3)
PAPER = RecipeOptions("network", (3, 4, 3))


def trial(rows, draw, seed):
    amounts, lab, spectra = draw(np.random.default_rng(seed))
    names = tuple(f"dye{index}" for index in range(amounts.shape[1]))
    taught = Dyeings(names, amounts[:rows], lab[:rows], None if spectra is None else spectra[:rows])
    start = time.process_time()
    model = train_recipe(taught, seed=seed).model
    seconds = time.process_time() - start
    predicted = model.predict(amounts[rows:])
    errors = ciede2000(lab[rows:], predicted.lab)
    paper = train_recipe(taught, PAPER, seed).model.predict(amounts[rows:]).lab
    inside = predicted.lab[[not each for each in predicted.outside]]
    start = time.process_time()
    matched = np.mean([match(model, target).de00 < 0.1 for target in inside[:10]])
    match_ms = 100 * (time.process_time() - start)
    covered = np.mean(errors <= predicted.uncertainty)
    figures = errors.mean(), model.manifest.cv_de00, ciede2000(lab[rows:], paper).mean()
    flagged = 1 - len(inside) / len(errors)
    return model.manifest.method, (*figures, covered, flagged, matched, seconds, match_ms)


def main():
    print("table | rows | held-out dE00 | cv_de00 | 3-4-3 | covered | flagged | matched | s | ms")
    for name, (rows, draw) in kinds().items():
        methods, figures = zip(*(trial(rows, draw, seed) for seed in SEEDS), strict=True)
        cells = "{:.2f} | {:.2f} | {:.2f} | {:.0%} | {:.0%} | {:.0%} | {:.1f} | {:.0f}"
        chosen = ", ".join(sorted(set(methods)))
        print(f"{name} | {rows} | {cells.format(*np.mean(figures, axis=0))} | {chosen}", flush=True)


if __name__ == "__main__":
    main()
