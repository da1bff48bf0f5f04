"""Commands that learn, predict and match dye recipes."""

import math
import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from edge.core.errors import InputError
from shadeline import output
from shadeline.commands.groups import app, train
from shadeline.stations import at_stations

if TYPE_CHECKING:
    from edge.recipe.model import RecipeModel

recipe = typer.Typer(help="Predict and match dye recipes.", no_args_is_help=True)
app.add_typer(recipe, name="recipe")

Model = Annotated[Path, typer.Argument(help="A recipe model's folder or bundle.")]


@train.command("recipe")
def train_recipe(
    table: Annotated[Path, typer.Argument(help="Amounts, with L, a, b or spectra.")],
    folder: Annotated[Path, typer.Option("-o", "--output", help="The model folder to write.")],
    inputs: Annotated[str, typer.Option(help="The amounts' columns: alum,madder,weld.")] = "",
    method: Annotated[
        str, typer.Option(help="auto, gp, kubelka-munk, ladders, network, linear.")
    ] = "auto",
    neurons: Annotated[str, typer.Option(help="The network's, such as 3,4,3; else 1 to 7.")] = "",
    optimiser: Annotated[
        str, typer.Option(help="Refines the network: ga, pso, gwo, local, pso-local or none.")
    ] = "pso-local",
    gloss: output.GlossOption = None,
    anova: Annotated[bool, typer.Option("--anova", help="Test which inputs matter.")] = False,
    seed: Annotated[int, typer.Option(min=0, help="For the folds and the random weights.")] = 0,
    as_json: output.JsonFlag = False,
) -> None:
    """Learn colour from a table of dyeings."""
    from edge.core import store
    from training.recipe import fitting
    from training.recipe.dyeings import read_dyeings
    from training.recipe.selection import RecipeOptions

    store.check_replaceable(folder, "recipe")
    if not all(map(str.isdecimal, _items(neurons))):
        raise InputError(f"--neurons {neurons} is not whole numbers; write it like 3,4,3")
    refiner = None if optimiser == "none" else optimiser
    options = RecipeOptions(method, list(map(int, _items(neurons))), refiner)
    dyeings = read_dyeings(table, _items(inputs), gloss)
    fit = fitting.train_recipe(dyeings, options, seed)
    fit.model.save(folder)
    for note in fit.notes:
        output.note(note)
    values, text = fit.summary()
    if anova:
        from training.recipe.anova import one_way_anova

        effects = one_way_anova(dyeings)
        values["anova"] = [asdict(effect) for effect in effects]
        text += "".join(f"\n{effect}" for effect in effects)
    output.report(as_json, {"model": str(folder), **values}, f"{text}\nSaved {folder}")


@recipe.command()
def predict(
    model: Model,
    table: Annotated[Path, typer.Argument(help="A column for each input that is used.")],
    swatches: Annotated[Path | None, typer.Option(help="Save a shade card (PNG).")] = None,
    as_json: output.JsonFlag = False,
) -> None:
    """The colour of each recipe in a table, with its uncertainty."""
    from edge.files.tables import read_table
    from edge.recipe import results
    from edge.recipe.amounts import read_recipes
    from edge.recipe.model import RecipeModel, listed

    trained = RecipeModel.open(model)
    amounts, absent = read_recipes(read_table(table, expect=trained.manifest.inputs), trained)
    if absent:
        output.note(f"{table} has no column for {listed(absent)}: taken as 0")
    if swatches:
        from edge.files.images import write_image
        from edge.recipe.results import shade_card

        if swatches.suffix.lower() != ".png":
            raise InputError(f"a shade card is a PNG file; call it {swatches.stem}.png")
        write_image(swatches, shade_card(trained.predictor.predict(amounts)))
    for values, text in results.predictions(trained, amounts):
        show(as_json, values, text)


@recipe.command()
@at_stations()
def match(
    model: Model,
    target: Annotated[str, typer.Option(help="L,a,b, or a table of colours to match.")] = "",
    bound: Annotated[
        list[str] | None, typer.Option(help="madder=0:50, or alum=5 to fix it. Repeatable.")
    ] = None,
    dyes: Annotated[int, typer.Option(min=1, max=12, help="The most in a recipe.")] = 3,
    recipes: Annotated[int, typer.Option(min=1, max=50, help="How many to give.")] = 3,
    illuminants: Annotated[str, typer.Option(help="To check metamerism under.")] = "A,TL84",
    prices: Annotated[Path | None, typer.Option(help="A table: dye, and price for a kg.")] = None,
    used: Annotated[str, typer.Option(help="Correct a lot dyed with alum=5,madder=30,...")] = "",
    measured: Annotated[str, typer.Option(help="L,a,b of that lot, to bring to --target.")] = "",
    station: Path | None = None,
    lot: Annotated[str, typer.Option(help="Or: the lot, as --station measured it.")] = "",
    product: Annotated[str | None, typer.Option(help="If the lot ran as several.")] = None,
    top_up: Annotated[bool, typer.Option("--top-up", help="Only add; remove nothing.")] = False,
    lot_kg: Annotated[
        float | None, typer.Option(min=0.001, max=1e6, help="The lot's weight, to get grams.")
    ] = None,
    as_json: output.JsonFlag = False,
) -> None:
    """The amounts for a colour, or the correction for a lot that is off shade."""
    from edge.recipe import matching, results
    from edge.recipe.model import RecipeModel
    from edge.recipe.prices import best_few, read_prices, without_price

    given = bool(target), bool(used), bool(measured), bool(station), bool(lot)
    plain = given == (True, False, False, False, False) and not (top_up or lot_kg)
    if not plain and given not in [
        (True, True, True, False, False),
        (False, True, False, True, True),
    ]:
        raise InputError(
            "give --target L,a,b; or, to correct a lot, --used with either "
            "--measured and --target, or --station and --lot"
        )
    trained = RecipeModel.open(model)
    bounds = _ranges(",".join(bound or ()), "--bound")
    if plain:
        priced = read_prices(prices, trained.manifest.inputs) if prices else None
        others = [name.upper() for name in _items(illuminants)]
        for name, lab, spectrum in _colours(target, trained):
            ranked = matching.matches(trained, lab, bounds, spectrum, dyes, others)
            if priced is not None and (unpriced := without_price(trained, priced)):
                ranked += matching.matches(trained, lab, unpriced | bounds, spectrum, dyes, others)
            show(
                as_json, *results.matched(trained, name, best_few(ranked, recipes, priced), priced)
            )
        return
    if station:
        from edge.core.folder import StationFolder
        from edge.recipe.lots import measured_lot

        shade = measured_lot(StationFolder(station), lot, trained.manifest.viewing, product)
        output.note(f"lot {lot}: the median of {shade.parts} measured parts")
        colours = [shade.lab, shade.standard_lab]
    else:
        colours = [lab for text in (measured, target) for _, lab, _ in _colours(text, trained)]
        if len(colours) != 2:
            raise InputError(
                "a correction takes one --measured colour and one --target; give L,a,b"
            )
    amounts = _recipe(used, trained)
    found = matching.correct(trained, amounts, colours[0], colours[1], bounds, top_up)
    show(as_json, *results.corrected(trained, found, amounts, lot_kg))


def show(as_json: bool, values: dict[str, Any], text: str) -> None:
    """A terminal gets the swatch itself beside its code."""
    if sys.stdout.isatty():
        red, green, blue = bytes.fromhex(values["swatch"][1:])
        patch = typer.style(" " * 6, bg=(red, green, blue))
        text = text.replace(values["swatch"], f"{values['swatch']} {patch}")
    output.report(as_json, values, text)


def _items(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


def _number(text: str) -> float | None:
    try:
        return float(text) if abs(float(text)) < 1e9 else None
    except ValueError:
        return None


def _ranges(text: str, option: str) -> dict[str, tuple[float, float]]:
    ranges = {}
    for item in _items(text):
        name, _, span = item.rpartition("=")
        least, most = _number(span.partition(":")[0]), _number(span.rpartition(":")[2])
        if not name or least is None or most is None or span.count(":") > (option == "--bound"):
            example = "alum=5" + " or madder=0:50" * (option == "--bound")
            raise InputError(f"{option} cannot read {item!r}; write it like {example}")
        if name.strip() in ranges:
            raise InputError(f"{option} names {name.strip()} twice; give it once")
        ranges[name.strip()] = least, most
    return ranges


def _recipe(text: str, model: "RecipeModel") -> list[float]:
    """An input that the model has seen at zero may be left out."""
    from edge.recipe.matching import input_index

    amounts = [0.0 if least == 0 else math.nan for least in model.limits[0]]
    for name, (amount, _) in _ranges(text, "--used").items():
        amounts[input_index(model, name)] = amount
    for name, amount in zip(model.manifest.inputs, amounts, strict=True):
        if math.isnan(amount):
            raise InputError(f"--used lacks {name}; add {name}=AMOUNT")
    return amounts


def _colours(text: str, model: "RecipeModel") -> list[tuple[str | None, Any, Any]]:
    """Each one's name, Lab and spectrum."""

    from edge.files.table_colour import read_colours, typed_lab
    from edge.files.tables import read_table

    viewing = model.manifest.viewing
    if not Path(text).is_file():
        lab, taken = typed_lab(text, viewing)
        output.note(taken)
        return [(None, lab, None)]
    colours = read_colours(read_table(Path(text)), viewing, model.manifest.gloss)
    output.note(colours.note)
    return [
        (name or f"row {row + 1}", colours.lab[row], colours.spectrum(row))
        for row, name in enumerate(colours.table.samples)
    ]
