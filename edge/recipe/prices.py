"""What a recipe's dyes cost. Amounts are taken as per cent of the cloth's weight."""

from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import numpy as np

from edge.core.arrays import Array
from edge.core.errors import InputError
from edge.files.table_cells import name_key
from edge.files.tables import read_table
from edge.recipe.matching import Match
from edge.recipe.model import RecipeModel

_METAMERISM_ROOM = 0.5  # Beyond the best recipe's, for the cheapest


def read_prices(path: Path, inputs: Sequence[str]) -> Array:
    """For a kilogram of each input; NaN where the table has none."""
    table = read_table(path, expect=("dye", "price"))
    prices: dict[str, float] = {}
    rows = zip(table.text("dye"), table.numbers("price", allow_blank=True).tolist(), strict=True)
    for row, (dye, price) in enumerate(rows):
        if price < 0 or (price >= 0 and prices.setdefault(name_key(dye), price) != price):
            raise InputError(f"{table.where(row)}: give {dye} one price, of 0 or more")
    known = np.array([prices.get(name_key(name), np.nan) for name in inputs])
    if np.isnan(known).all():
        raise InputError(f"{path} has a price for none of the model's dyes; check their names")
    return known


def without_price(model: RecipeModel, prices: Array) -> dict[str, tuple[float, float]]:
    """Bounds that keep a recipe to the dyes that have one."""
    unpriced = np.isnan(prices) & (model.limits[0] == 0)
    return dict.fromkeys(compress(model.manifest.inputs, unpriced), (0.0, 0.0))


def cost_of(found: Match, prices: Array | None) -> float | None:
    """For a kilogram of cloth. None if one of its dyes has no price."""
    used = found.amounts != 0
    cost = np.nan if prices is None else found.amounts[used] @ prices[used] / 100
    return None if np.isnan(cost) else float(cost)


def best_few(ranked: Sequence[Match], count: int, prices: Array | None) -> list[Match]:
    """Those within reach, or else the nearest. With prices, the cheapest good one is among them."""
    good = [each for each in ranked if each.reachable] or list(ranked[:1])
    most = max(good[0].metamerism.values(), default=0) + _METAMERISM_ROOM
    costs = {
        at: cost
        for at, each in enumerate(good)
        if (cost := cost_of(each, prices)) is not None
        and max(each.metamerism.values(), default=0) <= most
    }
    cheapest = min(costs, key=costs.__getitem__, default=0)
    # One dye is often sold under two names.
    amounts = [tuple(np.sort(each.amounts[each.amounts != 0])) for each in good]
    few = sorted({amounts.index(each) for each in amounts})[:count]
    if cheapest not in few and count > 1:
        few = [*few[: count - 1], cheapest]
    return [good[at] for at in few]
