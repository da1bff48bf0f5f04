"""From dyeings to a recipe model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from edge.core.arrays import Array
from edge.recipe.model import COVERAGE, RecipeManifest, RecipeModel, listed
from training.recipe.dyeings import Dyeings
from training.recipe.selection import Examples, RecipeOptions, Selection, only_ladders, select

USUAL_OPTIONS = RecipeOptions()
FAR_RATIO = 2.0  # Times the doubt that nearly every held-out row stayed under
SUSPECT_RATIO, SUSPECT_DE00, SUSPECTS_NAMED = 6.0, 2.0, 3


@dataclass(frozen=True)
class RecipeFit:
    model: RecipeModel
    cv_p95_de00: float
    candidates: dict[str, float]
    notes: list[str]

    def summary(self) -> tuple[dict[str, Any], str]:
        """As JSON values and as words."""
        manifest, recipes = self.model.manifest, len(self.model.taught)
        values = {
            **manifest.model_dump(mode="json", include={"cv_de00", "method", "inputs"}),
            **manifest.viewing.model_dump(),
            "cv_p95_de00": self.cv_p95_de00,
            "candidates": self.candidates,
            "recipes": recipes,
        }
        tried = ", ".join(f"{name} {error:.2f}" for name, error in self.candidates.items())
        return values, (
            f"Learnt {recipes} recipes of {listed(manifest.inputs)} with {manifest.method} "
            f"(held-out dE00: {tried})\nExpect a mean error of {manifest.cv_de00:.2f} dE00 on new "
            f"recipes, and 95% within {self.cv_p95_de00:.2f}"
        )


def train_recipe(
    dyeings: Dyeings, options: RecipeOptions = USUAL_OPTIONS, seed: int = 0
) -> RecipeFit:
    examples = Examples(dyeings.amounts, dyeings.lab, dyeings.spectra, dyeings.viewing)
    with threadpool_limits(1):  # The matrices are small, and threads would only wait on each other.
        chosen = select(examples, options, np.random.default_rng(seed))
    manifest = RecipeManifest(
        inputs=dyeings.inputs,
        viewing=dyeings.viewing,
        method=chosen.method,
        cv_de00=chosen.cv_error,
        uncertainty_factor=_conformal_bound(chosen.errors / chosen.doubts),
        greatest_doubt=FAR_RATIO * _conformal_bound(chosen.doubts),
        spectral=dyeings.spectra is not None and chosen.method in ("kubelka-munk", "ladders"),
        gloss=dyeings.gloss,
        seed=seed,
    )
    taught = np.unique(dyeings.amounts, axis=0)
    model = RecipeModel(manifest, chosen.predictor, taught, chosen.predictor.predict(taught))
    p95 = float(np.quantile(chosen.errors, 0.95))
    return RecipeFit(model, p95, chosen.candidates, dyeings.notes + _cautions(dyeings, chosen))


def _conformal_bound(scores: Array) -> float:
    """A new score stays under this with a chance of COVERAGE, whatever their distribution."""
    rank = int(np.ceil(COVERAGE * (len(scores) + 1)))
    return float(np.sort(scores)[min(rank, len(scores)) - 1])


def _cautions(dyeings: Dyeings, chosen: Selection) -> list[str]:
    notes = []
    if only_ladders(dyeings.amounts):
        notes.append("no row mixes dyes, so mixtures are untested; dye a few and add them")
    surprise = chosen.errors / chosen.doubts
    suspect = (surprise > SUSPECT_RATIO * np.median(surprise)) & (chosen.errors > SUSPECT_DE00)
    worst = sorted(np.flatnonzero(suspect), key=lambda row: -surprise[row])[:SUSPECTS_NAMED]
    for row in worst if dyeings.places else ():
        notes.append(
            f"{dyeings.places[chosen.rows[row]]} is {chosen.errors[row]:.1f} dE00 from what the "
            "other rows predict; check its amounts and colour"
        )
    return notes
