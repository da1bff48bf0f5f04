"""The fabric paper's Tables 2, 4 and 5 at its own settings: `reproduce fabric` without its sweeps.

python -m benchmarks.fabric_paper FOLDER
"""

import sys
from pathlib import Path

from training.reproduce.fabric import FULL, compare_activations, compare_optimisers
from training.reproduce.fabric_data import simulate
from training.reproduce.fabric_trials import Trials
from training.reproduce.report import Report

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    report = Report("The fabric paper's activations and optimisers, on simulated dyeings")
    trials = Trials(*simulate(seed=0), seed=0)
    compare_activations(report, trials, FULL, print)
    compare_optimisers(report, trials, FULL, print)
    print(report.write(folder))
