"""The fabric paper's four figures, each with a panel for either protocol."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from edge.core.arrays import Array
from training.reproduce.fabric_trials import PROTOCOLS, Outcome

Outcomes = Mapping[str, Mapping[str, Outcome]]  # By protocol, then contender


def _panels(figure: Figure, x_label: str, y_label: str) -> Iterator[tuple[str, Any]]:
    for protocol, axes in zip(PROTOCOLS, figure.subplots(1, 2, sharey=True), strict=True):
        axes.set(title=protocol.capitalize(), xlabel=x_label, ylabel=y_label)
        axes.label_outer()
        yield protocol, axes


def _legend(figure: Figure) -> None:
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside right center")


def nodes(
    figure: Figure, counts: Sequence[int], names: Sequence[str], means: Mapping[str, Array]
) -> None:
    for protocol, axes in _panels(figure, "Hidden nodes", "Accuracy"):
        axes.plot(counts, means[protocol], marker=".", label=list(names))
    _legend(figure)


def budgets(
    figure: Figure,
    populations: Sequence[int],
    iterations: Sequence[int],
    means: Mapping[str, Array],
) -> None:
    every = np.array(list(means.values()))
    across, up = (axis.ravel() for axis in np.meshgrid(iterations, populations))
    for protocol, axes in _panels(figure, "Iterations", "Population"):
        accuracy = means[protocol].ravel()
        area = 150 + 900 * (accuracy - every.min()) / (np.ptp(every) or 1)
        axes.scatter(across, up, s=area, alpha=0.35)
        for x, y, value in zip(across, up, accuracy, strict=True):
            axes.text(x, y, f"{value:.3f}", ha="center", va="center", fontsize=8)
        axes.set(xticks=iterations, yticks=populations)
        axes.margins(0.15)


def boxes(figure: Figure, outcomes: Outcomes) -> None:
    for protocol, axes in _panels(figure, "", "Test error rate"):
        axes.boxplot([1 - outcome.accuracies for outcome in outcomes[protocol].values()])
        axes.set_xticklabels(outcomes[protocol], rotation=40, ha="right")


def convergence(figure: Figure, outcomes: Outcomes) -> None:
    for protocol, axes in _panels(figure, "Networks fitted", "Best fitness (error rate)"):
        for name, outcome in outcomes[protocol].items():
            if outcome.searches:
                history = np.mean([search.history for search in outcome.searches], axis=0)
                axes.plot(outcome.searches[0].spent, history, label=name)
    _legend(figure)
