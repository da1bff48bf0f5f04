"""Predictions and matches as JSON values and as words."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from edge.colour.difference import in_words
from edge.colour.spaces import hex_codes, lab_to_linear_srgb, srgb_bytes
from edge.core.arrays import Array
from edge.recipe.matching import Match
from edge.recipe.model import RecipeModel
from edge.recipe.prices import cost_of

Result = tuple[dict[str, Any], str]
CARD_SWATCHES, CARD_COLUMNS, SWATCH_PX = 200, 10, 96


def predictions(model: RecipeModel, amounts: Array) -> Iterator[Result]:
    found = model.predict(amounts)
    columns = found.lab.round(4).tolist(), found.uncertainty.tolist(), hex_codes(found.lab)
    for row, (lab, uncertainty, swatch, outside) in enumerate(
        zip(*columns, found.outside, strict=True), 1
    ):
        values, words = _colour(model, lab, uncertainty, swatch, outside)
        yield {"row": row, **values}, f"{row}: {words}"


def matched(
    model: RecipeModel, sample: str | None, few: Sequence[Match], prices: Array | None
) -> Result:
    """The best, with the others as its `alternatives`."""
    (values, words), *others = (_recipe(model, each, prices) for each in few)
    values = {"sample": sample, **values, "alternatives": [own for own, _ in others]}
    lines = [f"{sample}: {words}" if sample else words, *(f"or {own}" for _, own in others)]
    return values, "\n".join(lines)


def corrected(
    model: RecipeModel, found: Match, used: Sequence[float], lot_kg: float | None
) -> Result:
    changes = dict(
        zip(model.manifest.inputs, (found.amounts - used).round(9).tolist(), strict=True)
    )
    values, words = _recipe(model, found, None, changes)
    values["change"] = changes
    if lot_kg:
        values["grams"] = grams = {
            name: 10 * lot_kg * each for name, each in changes.items() if each
        }
        listing = ", ".join(
            f"{name} {each:+,.{1 if abs(each) < 100 else 0}f} g" for name, each in grams.items()
        )
        words += f"\n  For {lot_kg:g} kg, with amounts in % of its weight: {listing or 'no change'}"
    return values, words


def _recipe(
    model: RecipeModel, found: Match, prices: Array | None, changes: dict[str, float] | None = None
) -> Result:
    lab, swatch = found.lab.round(4).tolist(), hex_codes(found.lab[None])[0]
    values, colour = _colour(model, lab, found.uncertainty, swatch, found.outside)
    amounts, cost = (
        dict(zip(model.manifest.inputs, found.amounts.tolist(), strict=True)),
        cost_of(found, prices),
    )
    values = {"amounts": amounts, "reachable": found.reachable, "de00": found.de00, **values}
    values |= {
        "target": found.target.round(4).tolist(),
        "metamerism": found.metamerism or None,
        "cost": cost,
    }
    recipe = [
        f"{name} {amount:g}" + (f" ({changes[name]:+.3g})" if changes else "")
        for name, amount in amounts.items()
        if amount or (changes and changes[name])
    ]
    facts = [f"{found.de00:.2f} dE00 from the target"]
    if not found.reachable:
        facts[0] += f": {in_words(found.target, found.lab)}"
    facts += [f"metamerism {index:.2f} under {name}" for name, index in found.metamerism.items()]
    if prices is not None:
        facts.append(
            "a dye has no price" if cost is None else f"costs {cost:.3g} for a kg of cloth"
        )
    words = f"{', '.join(recipe) or 'no dye'}\n  gives {colour}\n  {'; '.join(facts)}"
    return values, words if found.reachable else f"Out of reach. The nearest is {words}"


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


def shade_card(lab: Array) -> Array:
    """An sRGB picture of the first CARD_SWATCHES colours, numbered from 1."""
    import cv2  # Slow to import, and only a card needs it.

    lab = lab[:CARD_SWATCHES]
    rows, columns = -(-len(lab) // CARD_COLUMNS), min(len(lab), CARD_COLUMNS)
    card = np.full((rows * SWATCH_PX, columns * SWATCH_PX, 3), 255, np.uint8)
    for index, rgb in enumerate(srgb_bytes(lab_to_linear_srgb(lab))):
        top, left = (SWATCH_PX * each + 3 for each in divmod(index, CARD_COLUMNS))
        card[top : top + SWATCH_PX - 6, left : left + SWATCH_PX - 6] = rgb
        ink = (0, 0, 0) if lab[index, 0] > 55 else (255, 255, 255)
        corner = (left + 5, top + 18)
        cv2.putText(
            card, str(index + 1), corner, cv2.FONT_HERSHEY_SIMPLEX, 0.5, ink, 1, cv2.LINE_AA
        )
    return card
