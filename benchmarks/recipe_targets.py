"""The recipe targets: error on FOGRA39L against the paper's networks, and speed."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy.optimize import least_squares
from sklearn.utils.estimator_checks import check_estimator

from benchmarks.recipe_tables import fogra, natural, printed, synthetic
from edge.colour.difference import ciede2000
from edge.files.csv_writer import write_csv
from edge.models.tanh_network import forward
from edge.recipe.matching import match
from edge.recipe.model import RecipeModel
from training.estimators.recipe import RecipeRegressor
from training.recipe import network, simulated
from training.recipe.dyeings import Dyeings
from training.recipe.fitting import train_recipe

TRAINING_ROWS, SPLITS, PAPER_NEURONS = 102, 10, (3, 4, 3)


def converged_networks(amounts, lab, unseen, rng):
    """The 3-4-3 networks at their best: all rows, no early stop, the best of ten starts."""
    inputs, centre, half_span = network.scaled(amounts)
    outputs, middle, unit = network.scaled(lab)
    columns = []
    for target, neurons in zip(outputs.T, PAPER_NEURONS, strict=True):
        fits = [
            least_squares(
                lambda w, rows: rows.errors(w[None])[0],
                start,
                lambda w, rows: network.jacobian(w[None], rows.inputs)[0].T,
                method="lm",
                max_nfev=500,
                args=(network.Rows(inputs, target),),
            )
            for start in network.random_weights(3, neurons, 10, rng)
        ]
        best = min(fits, key=lambda fit: fit.cost).x
        columns.append(forward(best[None], (unseen - centre) / half_span)[0][0])
    return np.column_stack(columns) * unit + middle


def accuracy():
    amounts, lab = fogra("CMY")
    errors = {}
    for seed in range(SPLITS):
        rng = np.random.default_rng(seed)
        seen, unseen = np.split(rng.permutation(len(lab)), [TRAINING_ROWS])
        models = {
            "default": RecipeRegressor(),
            "3-4-3, back-propagation then PSO-local": RecipeRegressor("network", PAPER_NEURONS),
            "linear": RecipeRegressor("linear"),
        }
        found = {
            n: m.fit(amounts[seen], lab[seen]).predict(amounts[unseen]) for n, m in models.items()
        }
        found["3-4-3, converged"] = converged_networks(
            amounts[seen], lab[seen], amounts[unseen], rng
        )
        for name, predicted in found.items():
            errors.setdefault(name, []).append(ciede2000(lab[unseen], predicted).mean())
    for name, values in errors.items():
        print(f"{name}: mean dE00 {np.mean(values):.3f} ({min(values):.3f} to {max(values):.3f})")


def seconds(*arguments):
    start = time.perf_counter()
    command = [sys.executable, "-m", "shadeline", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def speed():
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as name:
        table, asked, folder = (Path(name, each) for each in ("dips.csv", "asked.csv", "model"))
        for rows in (120, 1200, 5000):
            draws = [natural()(rng)[:2] for _ in range(9)]
            values = np.vstack([np.hstack(each) for each in draws])[:rows].round(3)
            write_csv(table, [*simulated.INPUTS, *"Lab"], values.tolist())
            write_csv(asked, simulated.INPUTS, rng.uniform(0, 10, (10_000, 3)).round(3).tolist())
            training = seconds("train", "recipe", table, "-o", folder)
            model, times = RecipeModel.open(folder), []
            for target in [*values[:25, 3:], *rng.uniform([10, -60, -60], [90, 60, 60], (25, 3))]:
                start = time.perf_counter()
                match(model, target)
                times.append(1e3 * (time.perf_counter() - start))
            print(
                f"{rows} rows ({model.manifest.method}): train {training:.1f} s; match median "
                f"{np.median(times):.0f} ms, slowest {max(times):.0f} ms; the match command "
                f"{seconds('recipe', 'match', folder, '--target', '60,20,20'):.2f} s; "
                f"predict 10,000 rows {seconds('recipe', 'predict', folder, asked):.2f} s"
            )


def large():
    tables = {
        "FOGRA39L, four inks, noise of 2": (1000, printed("CMYK", noise=2)),
        "3 of 10 dyes, spectra": (1000, synthetic(10, spectral=True)),
        "3 of 86 dyes": (343, synthetic(86)),
        "3 of 86 dyes, spectra": (343, synthetic(86, spectral=True)),
    }
    for name, (rows, draw) in tables.items():
        figures = []
        for seed in range(3):
            amounts, lab, spectra = draw(np.random.default_rng(seed))
            names, own = tuple(map(str, range(amounts.shape[1]))), slice(rows)
            taught = Dyeings(
                names, amounts[own], lab[own], None if spectra is None else spectra[own]
            )
            start = time.process_time()
            model = train_recipe(taught).model
            took = time.process_time() - start
            figures.append((took, ciede2000(lab[rows:], model.predict(amounts[rows:]).lab).mean()))
        print("{}, {} rows: {:.1f} s of CPU, {:.2f} dE00".format(name, rows, *np.mean(figures, 0)))


def checks():
    results = check_estimator(RecipeRegressor(), on_skip=None)
    print(sum(result["status"] == "passed" for result in results), "estimator checks passed")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("accuracy", "speed", "large", "checks"):
        {"accuracy": accuracy, "speed": speed, "large": large, "checks": checks}[part]()
