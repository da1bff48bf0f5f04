"""Repeated cross-validation of the fabric paper's classifier, under either protocol."""

from dataclasses import dataclass, replace

import numpy as np
from sklearn.model_selection import StratifiedKFold

from edge.core.arrays import Array
from training.optimisers.search import Optimum
from training.reproduce.fabric_data import FOLDS
from training.reproduce.fabric_paper import OPTIMISERS
from training.rvfl.classifier import Tuning, fit_classifier

ON_TEST, HONEST = "test-tuned", "honest"
PROTOCOLS = (ON_TEST, HONEST)


@dataclass(frozen=True)
class Repeats:
    runs: int
    folds: int  # How many of each run's five folds are tested


@dataclass(frozen=True)
class Outcome:
    accuracies: Array  # Of each run, over its folds
    searches: list[Optimum]

    @property
    def mean(self) -> float:
        return float(self.accuracies.mean())


def contenders(tuning: Tuning) -> dict[str, Tuning]:
    """The paper's six, and controls. GWO-HGS runs twice as long as the paper's other five."""
    longer = replace(tuning, iterations=2 * tuning.iterations)
    return {
        **{name: replace(tuning, optimiser=name.lower()) for name in OPTIMISERS},
        "HGS, same budget": replace(longer, optimiser="hgs"),
        "Random, same budget": replace(longer, optimiser="random"),
        "Untuned": replace(tuning, optimiser=None),
    }


@dataclass(frozen=True, eq=False)
class Trials:
    """A data set's cross-validation, in which every contender meets the same folds."""

    inputs: Array
    grades: Array
    seed: int

    def run(self, tuning: Tuning, protocol: str, repeats: Repeats) -> Outcome:
        classes, labels = np.unique(self.grades, return_inverse=True)
        accuracies, searches = np.empty((repeats.runs, repeats.folds)), []
        for run in range(repeats.runs):
            splitter = StratifiedKFold(FOLDS, shuffle=True, random_state=self.seed + run)
            splits = list(splitter.split(self.inputs, labels))[: repeats.folds]
            for fold, (train, test) in enumerate(splits):
                network, search = fit_classifier(
                    self.inputs[train], labels[train], len(classes), tuning,
                    np.random.default_rng([self.seed, run, fold]),
                    tune_on=(self.inputs[test], labels[test]) if protocol == ON_TEST else None,
                )  # fmt: skip
                accuracies[run, fold] = np.mean(
                    network(self.inputs[test]).argmax(1) == labels[test]
                )
                searches += [search] if search else []
        return Outcome(accuracies.mean(axis=1), searches)
