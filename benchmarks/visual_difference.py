"""STRESS against the differences that observers saw in the BFD pairs (Luo and Rigg).

The grader is fitted as `train fabric --graded` fits it, and scored on colour centres that it never
saw. Where its own check finds it no better than the formula, the formula scores that fold.
"""

import numpy as np
from sklearn.model_selection import GroupKFold

from benchmarks.common import DATA
from edge.checks.shade.grader import Comparison
from edge.colour.difference import ciede2000
from edge.colour.spaces import lab_to_linear_srgb, xyz_to_lab
from training.fabric.grader import fit_grader


def stress(computed, seen):
    scaled = seen * (computed @ computed) / (computed @ seen)
    return 100 * np.linalg.norm(computed - scaled) / np.linalg.norm(scaled)


def main():
    table = np.loadtxt(DATA / "colour-difference" / "bfd_d65.csv", delimiter=",", skiprows=1)
    first, second, white, seen, centres = *np.hsplit(table[:, :9], 3), table[:, 9], table[:, 10]
    labs = xyz_to_lab([first, second], white)
    pairs, plain = Comparison(*labs, *lab_to_linear_srgb(labs)), ciede2000(*labs)
    figures = []
    for seed in range(5):
        scores, used = plain.copy(), 0
        for taught, held in GroupKFold(5, shuffle=True, random_state=seed).split(
            seen, groups=centres
        ):
            fit = fit_grader(
                pairs.take(taught),
                ciede2000,
                scores=seen[taught],
                groups=centres[taught],
                seed=seed,
            )
            if fit.grader is not None:
                scores[held], used = fit.grader.score(pairs.take(held), ciede2000), used + 1
        figures.append(stress(scores, seen))
        print(f"split {seed}: STRESS {figures[-1]:.2f}, the RVFL used in {used} of 5 folds")
    print(f"RVFL {np.mean(figures):.2f}, CIEDE2000 {stress(plain, seen):.2f}")


if __name__ == "__main__":
    main()
