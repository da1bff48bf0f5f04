"""The recipe paper's figures, and its tables of MSE by neurons."""

from edge.core.arrays import Array
from training.reproduce.recipe_trials import BACK_PROPAGATION, Trial
from training.reproduce.report import Report

COORDINATES = ("L*", "a*", "b*")
WEIGHTINGS = {
    BACK_PROPAGATION: "Back-propagation alone (untuned)",
    "ga": "GA",
    "pso": "PSO",
    "gwo": "GWO",
    "local": "Local",
    "pso-local": "PSO-local",
    "random": "Random search",
}
STARTS = {False: "back-propagation's weights", True: "random weights"}


def convergence(report: Report, trials: list[Trial]) -> None:
    caption = "Training MSE of that network as each search goes on (the paper's Figure 3)"
    with report.figure(caption) as figure:
        axes = figure.subplots()
        for index, trial in enumerate(trials):
            label, colour = WEIGHTINGS[trial.weighting], f"C{index}"
            if trial.progress is None:
                axes.axhline(trial.train_mse, linestyle="--", label=label, color=colour)
            else:
                axes.plot(*trial.progress, label=label, color=colour)
        axes.set(xlabel="evaluations", ylabel="training MSE")
        figure.legend(loc="outside right upper")


def mse_by_neurons(report: Report, trials: list[Trial]) -> None:
    sizes = sorted({trial.neurons for trial in trials})
    found = {(t.from_random, t.coordinate, t.weighting, t.neurons): t for t in trials}

    def trial(from_random: bool, axis: int, name: str, size: int) -> Trial:
        return found[from_random and name != BACK_PROPAGATION, axis, name, size]

    with report.figure("Test MSE by neurons and weighting", (9.5, 6)) as figure:
        grid = figure.subplots(2, 3, sharex=True, sharey="col")
        for row, (from_random, start) in zip(grid, STARTS.items(), strict=True):
            row[0].set_ylabel(f"from {start}")
            for axis, axes in enumerate(row):
                for name, label in WEIGHTINGS.items():
                    mse = [trial(from_random, axis, name, size).test_mse for size in sizes]
                    axes.semilogy(sizes, mse, marker=".", label=label)
                axes.set(title=COORDINATES[axis], xlabel="neurons", xticks=sizes)
        figure.legend(*grid[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)

    for from_random, start in STARTS.items():
        report.table(
            "mse-from-random" if from_random else "mse-from-bp",
            f"MSE by neurons, from {start}" + " (the paper's Tables 4 to 6)" * (not from_random),
            ["coordinate", "rows", "neurons", *WEIGHTINGS.values()],
            [
                [coordinate, rows, size]
                + [getattr(trial(from_random, axis, n, size), f"{rows}_mse") for n in WEIGHTINGS]
                for axis, coordinate in enumerate(COORDINATES)
                for rows in ("train", "test")
                for size in sizes
            ],
        )


def predicted_and_measured(report: Report, winners: list[Trial], truth: Array) -> None:
    with report.figure("The winners on the test rows (the paper's Figure 5)", (9.5, 3.2)) as figure:
        for axes, name, trial, measured in zip(
            figure.subplots(1, 3), COORDINATES, winners, truth.T, strict=True
        ):
            axes.axline((measured.mean(), measured.mean()), slope=1, color="0.8", zorder=0)
            axes.scatter(measured, trial.predicted, s=14)
            axes.set(xlabel=f"{name} in the table", ylabel=f"{name} predicted")
