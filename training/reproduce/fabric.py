"""The fabric paper: an RVFL tuned by GWO-HGS, against five other optimisers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import mannwhitneyu

from training.reproduce import fabric_data as data
from training.reproduce import fabric_figures as figures
from training.reproduce import fabric_paper as paper
from training.reproduce.fabric_trials import HONEST, ON_TEST, PROTOCOLS, Repeats, Trials, contenders
from training.reproduce.report import Report
from training.rvfl.classifier import Tuning

Progress = Callable[[str], None]
WIDE_IN = (9.5, 4.0)


@dataclass(frozen=True)
class Plan:
    name: str
    repeats: Repeats
    tuning: Tuning
    sweep_repeats: Repeats  # For node counts, and population by iterations
    sweep_tuning: Tuning
    nodes: tuple[int, ...]
    populations: tuple[int, ...]
    iterations: tuple[int, ...]


FULL = Plan(
    name="Full",
    repeats=Repeats(10, 5),
    tuning=Tuning(),
    sweep_repeats=Repeats(10, 5),
    sweep_tuning=Tuning(),
    nodes=tuple(paper.NODES),
    populations=(10, 20, 30, 40, 50),
    iterations=(5, 10, 15, 20, 25, 30),
)
QUICK = Plan(
    name="Quick",
    repeats=Repeats(5, 1),
    tuning=Tuning(population=20, iterations=30),
    sweep_repeats=Repeats(2, 1),
    sweep_tuning=Tuning(population=10, iterations=10),
    nodes=(5, 20, 50, 80),
    populations=(10, 40),
    iterations=(5, 15, 30),
)


def reproduce(
    source: Path | None,
    output: Path,
    *,
    quick: bool,
    seed: int,
    progress: Progress,
    inputs: list[str] | None = None,
) -> dict[str, Any]:
    """Returns the mean accuracy of each contender under each protocol."""
    plan, names = QUICK if quick else FULL, inputs or data.FEATURES
    trials = Trials(*(data.read(source, names) if source else data.simulate(seed)), seed)
    report = Report("Shade grading by an RVFL tuned with GWO-HGS")
    _introduce(report, trials, plan, source)
    compare_activations(report, trials, plan, progress)
    _nodes(report, trials, plan, progress)
    _budgets(report, trials, plan, progress)
    outcomes = compare_optimisers(report, trials, plan, progress)
    report.write(output)
    return {
        "simulated": source is None,
        "tuned_on_test": {name: outcome.mean for name, outcome in outcomes[ON_TEST].items()},
        "honest": {name: outcome.mean for name, outcome in outcomes[HONEST].items()},
    }


def _introduce(report: Report, trials: Trials, plan: Plan, source: Path | None) -> None:
    simulated = (
        f"SIMULATED dyeings of {data.SHADES} shades, each under one of three lamps. As in the "
        "paper, a grade is a band of CIEDE2000 on the camera's own colours, so that formula gets "
        "every one right"
    )
    report.text(
        f"Data: {len(trials.grades):,} {f'rows of {source.name}' if source else simulated}. The "
        "paper's samples are not public: its figures stand beside ours for their pattern, not "
        "their size.",
        "The paper scores each candidate network on the test fold, and reports the winner on that "
        "same fold (test-tuned). The honest protocol tunes on the training rows alone.",
        f"{plan.name} mode, seed {trials.seed}. The paper does not say how it scales or penalises; "
        "here both are chosen by leave-one-out error on the training rows.",
    )


def _effort(repeats: Repeats, tuning: Tuning | None = None) -> str:
    search = f", population {tuning.population}, {tuning.iterations} iterations" if tuning else ""
    return f"{repeats.runs} runs, each on {repeats.folds} of {data.FOLDS} folds{search}"


def compare_activations(report: Report, trials: Trials, plan: Plan, progress: Progress) -> None:
    progress("activations")
    rows = []
    for name, theirs in paper.ACTIVATIONS.items():
        untuned = Tuning(hidden=50, activation=name, optimiser=None)
        ours = trials.run(untuned, HONEST, plan.repeats)
        rows.append([name, ours.mean, ours.accuracies.std(ddof=1), *theirs])
    report.section("Activations", f"Untuned, 50 nodes; {_effort(plan.repeats)}.")
    header = ["Activation", "Accuracy", "Deviation", "Paper's accuracy", "Paper's deviation"]
    report.table("activations", "The paper's Table 2", header, rows)


def _nodes(report: Report, trials: Trials, plan: Plan, progress: Progress) -> None:
    field = contenders(plan.sweep_tuning)
    means = {protocol: np.empty((len(plan.nodes), len(field))) for protocol in PROTOCOLS}
    for row, count in enumerate(plan.nodes):
        progress(f"{count} hidden nodes")
        for protocol, (column, tuning) in product(PROTOCOLS, enumerate(field.values())):
            outcome = trials.run(replace(tuning, hidden=count), protocol, plan.sweep_repeats)
            means[protocol][row, column] = outcome.mean
    rows: list[list[object]] = []
    for row, count in enumerate(plan.nodes):
        rows += [[count, protocol, *means[protocol][row]] for protocol in PROTOCOLS]
        rows.append([count, "the paper", *paper.NODES[count], *[None] * (len(field) - 6)])
    report.section("Hidden nodes", f"{_effort(plan.sweep_repeats, plan.sweep_tuning)}.")
    report.table("nodes", "The paper's Table 3: accuracy", ["Nodes", "Protocol", *field], rows)
    with report.figure("The paper's Figure 3", WIDE_IN) as figure:
        figures.nodes(figure, plan.nodes, list(field), means)


def _budgets(report: Report, trials: Trials, plan: Plan, progress: Progress) -> None:
    sizes = list(product(plan.populations, plan.iterations))
    means = {protocol: np.empty(len(sizes)) for protocol in PROTOCOLS}
    for protocol in PROTOCOLS:
        progress(f"population by iterations, {protocol}")
        for row, (population, iterations) in enumerate(sizes):
            tuning = replace(plan.sweep_tuning, population=population, iterations=iterations)
            means[protocol][row] = trials.run(tuning, protocol, plan.sweep_repeats).mean
    report.section(
        "Population by iterations",
        f"GWO-HGS; {_effort(plan.sweep_repeats)}. The paper prints no values, and says that "
        "accuracy rises with both up to a population of 40.",
    )
    with report.figure("The paper's Figure 4: accuracy", WIDE_IN) as figure:
        figures.budgets(figure, plan.populations, plan.iterations, means)
    rows = [[*size, *(means[name][row] for name in PROTOCOLS)] for row, size in enumerate(sizes)]
    report.table("budgets", "Accuracy", ["Population", "Iterations", *PROTOCOLS], rows)


def compare_optimisers(
    report: Report, trials: Trials, plan: Plan, progress: Progress
) -> figures.Outcomes:
    outcomes: dict[str, dict[str, Any]] = {protocol: {} for protocol in PROTOCOLS}
    for protocol, (name, tuning) in product(PROTOCOLS, contenders(plan.tuning).items()):
        progress(f"{name}, {protocol}")
        outcomes[protocol][name] = trials.run(tuning, protocol, plan.repeats)
    report.section(
        "Optimisers",
        f"{_effort(plan.repeats, plan.tuning)}. GWO-HGS runs both its stages for that long, so it "
        "fits twice as many networks as the paper's other five; two controls get its budget.",
    )
    _tabulate_runs(report, outcomes)
    with report.figure("The paper's Figure 5: each run's error", WIDE_IN) as figure:
        figures.boxes(figure, outcomes)
    caption = "The paper's Figure 6: convergence, on the rows that each search scores"
    with report.figure(caption, WIDE_IN) as figure:
        figures.convergence(figure, outcomes)
    _tabulate_significance(report, outcomes)
    return outcomes


def _tabulate_runs(report: Report, outcomes: figures.Outcomes) -> None:
    rows: list[list[object]] = []
    for protocol, field in outcomes.items():
        for name, outcome in field.items():
            runs = outcome.accuracies
            rows.append([protocol, name, runs.max(), runs.min(), runs.mean(), runs.std(ddof=1)])
    rows += [["the paper", name, *theirs] for name, theirs in paper.RUNS.items()]
    header = ["Protocol", "Optimiser", "Greatest", "Least", "Mean", "Deviation"]
    report.table("optimisers", "The paper's Table 4: accuracy", header, rows)


def _tabulate_significance(report: Report, outcomes: figures.Outcomes) -> None:
    rows = []
    for name in list(outcomes[HONEST])[1:]:
        row: list[object] = [name]
        for field in outcomes.values():
            proposed, rival = field["GWO-HGS"], field[name]
            test = mannwhitneyu(proposed.accuracies, rival.accuracies)
            row += [proposed.mean - rival.mean, test.pvalue]
        rows.append([*row, paper.P_VALUES.get(name)])
    ours = [f"{what}, {protocol}" for protocol in outcomes for what in ("Lead", "p")]
    caption = "The paper's Table 5: GWO-HGS's lead in accuracy, and two-sided Mann-Whitney U tests"
    report.table("significance", caption, ["Against", *ours, "Paper's p"], rows)
