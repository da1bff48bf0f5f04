"""The paper's first step: does each input matter to each coordinate?"""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from training.recipe.dyeings import Dyeings

MOST_LEVELS = 12  # An input with more is cut into bands.
BANDS = 5
SIGNIFICANCE = 0.1  # The paper's 90% confidence


@dataclass(frozen=True)
class Effect:
    coordinate: str
    input: str
    levels: int
    f: float
    p: float  # Small means that the input matters.

    def __str__(self) -> str:
        finding = "matters" if self.p < SIGNIFICANCE else "no effect shown"
        return f"{self.input} on {self.coordinate}*: F {self.f:.3g}, p {self.p:.2g}, {finding}"


def one_way_anova(dyeings: Dyeings) -> list[Effect]:
    """Leaves out an input that cannot be tested: a constant one, or one with no scatter left."""
    effects = []
    for coordinate, values in zip("Lab", dyeings.lab.T, strict=True):
        for name, amounts in zip(dyeings.inputs, dyeings.amounts.T, strict=True):
            if len(np.unique(amounts)) > min(MOST_LEVELS, len(amounts) // 2):
                amounts = np.digitize(
                    amounts, np.quantile(amounts, np.arange(1, BANDS) / BANDS), True
                )
            groups = [values[amounts == level] for level in np.unique(amounts)]
            if len(groups) > 1 and any(map(np.ptp, groups)):
                f, p = stats.f_oneway(*groups)
                effects.append(Effect(coordinate, name, len(groups), float(f), float(p)))
    return effects
