"""Predictions and matches as JSON values and as words."""

from collections.abc import Iterator, Sequence
from typing import Any

from edge.colour.difference import in_words
from edge.colour.spaces import hex_codes
from edge.core.arrays import Array
from edge.recipe.matching import Match
from edge.recipe.model import RecipeModel

Result = tuple[dict[str, Any], str]


def predictions(model: RecipeModel, amounts: Array) -> Iterator[Result]:
    found = model.predict(amounts)
    columns = found.lab.round(4).tolist(), found.uncertainty.tolist(), hex_codes(found.lab)
    for row, (lab, uncertainty, swatch, outside) in enumerate(
        zip(*columns, found.outside, strict=True), 1
    ):
        values, words = _colour(model, lab, uncertainty, swatch, outside)
        yield {"row": row, **values}, f"{row}: {words}"


def matched(model: RecipeModel, found: Match, used: Sequence[float] | None = None) -> Result:
    lab, swatch = found.lab.round(4).tolist(), hex_codes(found.lab[None])[0]
    values, colour = _colour(model, lab, found.uncertainty, swatch, found.outside)
    amounts = dict(zip(model.manifest.inputs, found.amounts.tolist(), strict=True))
    values = {"amounts": amounts, "reachable": found.reachable, "de00": found.de00, **values}
    values["target"] = found.target.round(4).tolist()
    recipe = [f"{name} {amount:g}" for name, amount in amounts.items()]
    if used is not None:
        changes = (found.amounts - used).round(9).tolist()
        values["change"] = dict(zip(amounts, changes, strict=True))
        recipe = [f"{each} ({change:+.3g})" for each, change in zip(recipe, changes, strict=True)]
    words = f"{', '.join(recipe)}\n  gives {colour}\n  {found.de00:.2f} dE00 from the target"
    if found.reachable:
        return values, words
    return values, f"Out of reach. The nearest is {words}: {in_words(found.target, found.lab)}"


def _colour(
    model: RecipeModel, lab: list[float], uncertainty: float, swatch: str, outside: list[str]
) -> Result:
    viewing = model.manifest.viewing
    values = {
        "lab": lab,
        "uncertainty": round(uncertainty, 4),
        "swatch": swatch,
        "outside": bool(outside),
        "reason": "; ".join(outside) or None,
        "illuminant": viewing.illuminant,
        "observer": viewing.observer,
    }
    words = (
        f"L* {lab[0]:.2f}  a* {lab[1]:.2f}  b* {lab[2]:.2f} "
        f"({viewing.illuminant}/{viewing.observer}) within {uncertainty:.2f} dE00  {swatch}"
    )
    return values, words + (f"  UNTESTED: {values['reason']}" if outside else "")
