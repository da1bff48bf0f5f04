"""The recipe paper: networks weighted by back-propagation and by five optimisers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import stats
from threadpoolctl import threadpool_limits

from edge.colour.difference import ciede2000
from edge.colour.spectra import reflectance_to_lab
from edge.core.arrays import Array
from edge.core.errors import InputError
from training.recipe import simulated
from training.recipe.anova import SIGNIFICANCE, one_way_anova
from training.recipe.dyeings import Dyeings, read_dyeings
from training.recipe.network import FITTING_ROWS, NEURONS, RUNS
from training.recipe.selection import Examples, RecipeOptions, fit_linear, recipe_folds, select
from training.reproduce import recipe_figures as figures
from training.reproduce.recipe_figures import COORDINATES, WEIGHTINGS
from training.reproduce.recipe_trials import Split, Trial, run_trials
from training.reproduce.report import Report

FOLDS = 7  # A seventh each for testing and validation is the paper's 70:15:15.
MIN_RECIPES = 3 * FOLDS
QUICK_NEURONS, QUICK_FOLDS = (1, 3, 4), 2

# As the paper prints them, for its own 120 dyeings.
PAPER_LINEAR_MSE = (22.55, 28.70, 28.59)
PAPER_WINNERS = ((3, 2.02), (4, 1.68), (3, 1.39))  # Neurons and test MSE, all PSO-FMIN
PAPER_EXAMPLE = {  # L* with three neurons: training and test MSE
    "bp": (12.76, 3.60),
    "ga": (10.17, 4.55),
    "pso": (6.30, 7.02),
    "gwo": (6.41, 7.97),
    "local": (5.51, 10.76),
    "pso-local": (4.11, 2.02),
    "random": (None, None),
}
ON_TEST = "Any network, picked on the test rows (the paper's protocol)"
ON_VALIDATION = "Any network, picked on validation rows"
DEFAULT = "Shadeline's default"


def reproduce(
    source: Path | None,
    output: Path,
    *,
    quick: bool,
    seed: int,
    progress: Callable[[str], None],
    inputs: list[str] | None = None,
) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    dyeings, origin = _dyeings(source, inputs, rng)
    for note in dyeings.notes:
        progress(note)
    folds = recipe_folds(dyeings.amounts, rng, FOLDS)
    neurons, runs, count = (QUICK_NEURONS, 1, QUICK_FOLDS) if quick else (NEURONS, 3, FOLDS)
    splits = [_split(folds, fold) for fold in range(count)]
    trials, predictions = [], []
    with threadpool_limits(1):
        for number, split in enumerate(splits, 1):
            progress(f"split {number} of {count}")
            trials.append(run_trials(dyeings, split, neurons, runs, number == 1, rng))
            predictions.append(_predictions(dyeings, split, trials[-1], rng))

    report = Report("Colour from a dye recipe: networks weighted by PSO and FMINCON")
    report.text(
        f"Data: {origin}. The paper's own 120 dyeings are not public, so its figures stand beside "
        "ours for their pattern, not their size. SciPy's L-BFGS-B stands in for FMINCON.",
        f"{'Quick' if quick else 'Full'} mode: {', '.join(map(str, neurons))} neurons; {count} of "
        f"{FOLDS} splits; each search is the best of {runs} run(s) of 40 x 60; seed {seed}. "
        f"Back-propagation is the best of {RUNS} starts, which leaves a search less to gain.",
    )
    _statistics(report, dyeings)
    _paper_protocol(report, trials[0], dyeings.lab[splits[0].test])
    truth = np.concatenate([dyeings.lab[split.test] for split in splits])
    pooled = {name: np.concatenate([each[name] for each in predictions]) for name in predictions[0]}
    means = _honest_protocol(report, truth, pooled)
    report.write(output)
    return {
        "simulated": source is None,
        "picked_on_test_de00": means[ON_TEST],
        "picked_on_validation_de00": means[ON_VALIDATION],
        "back_propagation_de00": means[WEIGHTINGS["bp"]],
        "pso_local_de00": means[WEIGHTINGS["pso-local"]],
        "default_de00": means[DEFAULT],
    }


def _dyeings(
    source: Path | None, inputs: Sequence[str] | None, rng: np.random.Generator
) -> tuple[Dyeings, str]:
    if source is None:
        amounts, dyed = simulated.experiment(rng)
        dyeings = Dyeings(simulated.INPUTS, amounts, reflectance_to_lab(dyed), dyed)
        return dyeings, "120 SIMULATED dyeings of cotton with alum, madder and weld"
    whole = read_dyeings(source, inputs)
    if len(np.unique(whole.amounts, axis=0)) < MIN_RECIPES:
        raise InputError(
            f"{source} is too small to split as the paper does; give {MIN_RECIPES} recipes"
        )
    rows = rng.permutation(len(whole.lab))[:FITTING_ROWS]
    spectra = None if whole.spectra is None else whole.spectra[rows]
    dyeings = replace(whole, amounts=whole.amounts[rows], lab=whole.lab[rows], spectra=spectra)
    return dyeings, f"{len(rows)} of the {len(whole.lab)} rows of {source.name}"


def _split(folds: Array, fold: int) -> Split:
    test, validation = folds == fold, folds == (fold + 1) % FOLDS
    return Split(*map(np.flatnonzero, (~test & ~validation, validation, test)))


def _winners(trials: list[Trial], score: str, weighting: str | None = None) -> list[Trial]:
    """One for each coordinate. Random search is a control, and enters only when asked for."""
    names = [weighting] if weighting else [name for name in WEIGHTINGS if name != "random"]
    entered = [trial for trial in trials if trial.weighting in names and not trial.from_random]
    return [
        min((t for t in entered if t.coordinate == axis), key=lambda t: getattr(t, score))
        for axis in range(3)
    ]


def _predictions(
    dyeings: Dyeings, split: Split, trials: list[Trial], rng: np.random.Generator
) -> dict[str, Array]:
    """Lab for the split's test rows, by each way of getting a model."""
    chosen = {
        ON_TEST: _winners(trials, "test_mse"),
        ON_VALIDATION: _winners(trials, "validation_mse"),
        **{label: _winners(trials, "validation_mse", name) for name, label in WEIGHTINGS.items()},
    }
    examples = Examples(dyeings.amounts, dyeings.lab, dyeings.spectra, dyeings.viewing)
    seen, unseen = (
        examples.take(np.append(split.train, split.validation)),
        examples.take(split.test),
    )
    return {
        **{name: np.column_stack([t.predicted for t in three]) for name, three in chosen.items()},
        "Linear regression": fit_linear(seen.amounts, seen.targets).predict(unseen.amounts),
        DEFAULT: select(seen, RecipeOptions(), rng).predictor.predict(unseen.amounts),
    }


def _statistics(report: Report, dyeings: Dyeings) -> None:
    report.section(
        "ANOVA and the linear baseline",
        f"The paper found every p above {SIGNIFICANCE} and read that as significant. It is a p "
        "below the limit that shows an effect, and this table is read that way.",
    )
    report.table(
        "anova",
        "One-way ANOVA (the paper's Tables 1 to 3)",
        ["coordinate", "input", "levels", "F", "p", "effect shown"],
        [
            [f"{e.coordinate}*", e.input, e.levels, e.f, e.p, "yes" if e.p < SIGNIFICANCE else "no"]
            for e in one_way_anova(dyeings)
        ],
    )
    line = fit_linear(dyeings.amounts, dyeings.lab)
    mse = ((line.predict(dyeings.amounts) - dyeings.lab) ** 2).mean(axis=0)
    report.table(
        "linear",
        "Linear regression on all rows (its Equations 4 to 6)",
        ["coordinate", *dyeings.inputs, "intercept", "MSE", "the paper's MSE"],
        zip(COORDINATES, *line.coefficients, mse, PAPER_LINEAR_MSE, strict=True),
    )


def _paper_protocol(report: Report, trials: list[Trial], truth: Array) -> None:
    report.section(
        "The paper's protocol",
        f"One split, with the winner picked on its {len(truth)} test rows, which flatters it.",
    )
    winners = _winners(trials, "test_mse")
    report.table(
        "winners",
        "The best network for each coordinate",
        ["coordinate", "weighting", "neurons", "test MSE", "the paper's neurons", "its test MSE"],
        [
            [name, WEIGHTINGS[best.weighting], best.neurons, best.test_mse, *theirs]
            for name, best, theirs in zip(COORDINATES, winners, PAPER_WINNERS, strict=True)
        ],
    )
    example = [t for t in trials if (t.coordinate, t.neurons, t.from_random) == (0, 3, False)]
    report.table(
        "example",
        "L* with three neurons, the paper's worked example",
        ["weighting", "training MSE", "test MSE", "the paper's training MSE", "its test MSE"],
        [
            [WEIGHTINGS[t.weighting], t.train_mse, t.test_mse, *PAPER_EXAMPLE[t.weighting]]
            for t in example
        ],
    )
    figures.convergence(report, example)
    figures.mse_by_neurons(report, trials)
    figures.predicted_and_measured(report, winners, truth)


def _honest_protocol(report: Report, truth: Array, predicted: dict[str, Array]) -> dict[str, float]:
    errors = {name: ciede2000(truth, lab) for name, lab in predicted.items()}
    report.section(
        "The honest protocol",
        f"{len(truth)} rows are each tested once. But for the first line, every choice is made "
        "without them: neurons and optimiser on validation rows, the default by its own inner "
        "folds. p is Wilcoxon's signed-rank test against back-propagation alone; it treats rows "
        "as independent, though those of one split share a model.",
    )
    baseline = errors[WEIGHTINGS["bp"]]
    report.table(
        "honest",
        "Held-out error",
        ["model", "mean dE00", "95% interval, +-", *(f"MSE {c}" for c in COORDINATES), "p"],
        [
            [
                name,
                error.mean(),
                1.96 * stats.sem(error),
                *((predicted[name] - truth) ** 2).mean(axis=0),
                stats.wilcoxon(error, baseline).pvalue if (error != baseline).any() else None,
            ]
            for name, error in errors.items()
        ],
    )
    return {name: float(error.mean()) for name, error in errors.items()}
