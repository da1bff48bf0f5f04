"""A simulated dye house: learn from lab dips, match a colour, and correct an off-shade lot."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from edge.colour.difference import ciede2000, in_words
from edge.colour.spaces import lab_to_srgb
from edge.colour.spectra import reflectance_to_lab
from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.recipe import matching, results
from edge.recipe.model import RecipeModel
from shadeline import output
from shadeline.demos.options import DemoOptions
from training.recipe import simulated
from training.recipe.dyeings import read_dyeings
from training.recipe.fitting import train_recipe

NEW_RECIPES, PICTURED = 200, 24
WANTED = np.array([[6.0, 32, 45]])  # The recipe behind the customer's colour, kept from the model
WEAK_MADDER = np.array([1, 0.75, 1])


def run(options: DemoOptions) -> None:
    if options.source:
        raise InputError(
            "the recipe demo makes its own table; give yours to shadeline train recipe"
        )
    rng = np.random.default_rng(options.seed)
    table, folder = options.output / "simulated-dyeings.csv", options.output / "recipe-model"
    simulated.write_experiment(table, rng)
    fit = train_recipe(read_dyeings(table, simulated.INPUTS), seed=options.seed)
    fit.model.save(folder)
    _say(options, "train", *fit.summary())
    model = RecipeModel.open(folder)

    low, high = model.limits
    fresh = rng.uniform(low, high, (options.parts or NEW_RECIPES, len(low)))
    dyed, predicted = _dye(fresh, rng), model.predict(fresh)
    errors = ciede2000(dyed, predicted.lab)
    covered = float(np.mean(errors <= predicted.uncertainty))
    scores = {"parts": len(fresh), "mean_de00": float(errors.mean()), "covered": covered}
    scores |= _match_and_correct(options, model, rng)
    picture = options.output / "recipe.png"
    _draw(picture, predicted.lab[:PICTURED], dyed[:PICTURED])
    _say(
        options,
        "score",
        {"cv_de00": model.manifest.cv_de00, **scores, "picture": str(picture)},
        f"{len(fresh)} new recipes came out {errors.mean():.2f} dE00 from their predictions, "
        f"{covered:.0%} of them within the stated uncertainty\nThe table, the model and a "
        f"picture are in {options.output}",
    )


def _match_and_correct(
    options: DemoOptions, model: RecipeModel, rng: np.random.Generator
) -> dict[str, float]:
    standard = _dye(WANTED, None)[0]
    found = matching.match(model, standard)
    values, text = results.matched(model, None, [found], None)
    _say(options, "match", values, f"The match for a customer's colour is {text}")

    first, lot = _dye(np.array([found.amounts, found.amounts * WEAK_MADDER]), rng)
    corrected = matching.correct(model, found.amounts, lot, standard)
    again = _dye(corrected.amounts[None] * WEAK_MADDER, rng)[0]
    matched, off, after = ciede2000(standard, [first, lot, again]).tolist()
    values, text = results.corrected(model, corrected, found.amounts.tolist(), None)
    _say(
        options,
        "correct",
        values,
        f"Dyed, it is {matched:.2f} dE00 off. With a weak delivery of madder it is {off:.2f} off "
        f"({in_words(standard, lot)}).\nThe correction is {text}\n"
        f"Dyed again, it is {after:.2f} off",
    )
    return {"match_de00": matched, "off_shade_de00": off, "corrected_de00": after}


def _dye(amounts: Array, rng: np.random.Generator | None) -> Array:
    return reflectance_to_lab(simulated.dye(amounts, rng))


def _say(options: DemoOptions, step: str, values: dict[str, object], text: str) -> None:
    output.report(
        options.as_json, {"step": step, "simulated": True, **values}, f"[simulated] {text}"
    )


def _draw(path: Path, predicted: Array, dyed: Array) -> None:
    figure = Figure(figsize=(10, 1.9), dpi=110, layout="constrained")
    axes = figure.subplots()
    axes.imshow(lab_to_srgb(np.array([predicted, dyed])), aspect="auto")
    axes.set_yticks([0, 1], ["predicted", "dyed"])
    axes.set_xticks(range(len(dyed)), [f"{error:.1f}" for error in ciede2000(dyed, predicted)])
    axes.set(title="New recipes of alum, madder and weld (simulated)", xlabel="dE00")
    figure.savefig(path)
