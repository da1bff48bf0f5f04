"""Predictions and matches as JSON values and as words."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from edge.colour.difference import in_words
from edge.colour.spaces import hex_codes, lab_to_linear_srgb, srgb_bytes
from edge.core.arrays import Array
from edge.recipe.matching import Match
from edge.recipe.model import RecipeModel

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
