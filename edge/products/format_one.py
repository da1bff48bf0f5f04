"""A station's state in format 1, which had no specifications and no waiting jobs."""

import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import model_validator

from edge.checks.specification import Specification, read_first_specification
from edge.core.documents import Document
from edge.core.errors import InputError


class FormatOne(Document):
    active: str | None = None
    lot: str = ""
    roll: str = ""
    products: dict[str, str] = {}  # noqa: RUF012 (pydantic copies defaults)
    bundles: dict[str, dict[str, Any]] = {}  # noqa: RUF012
    changes: tuple[dict[str, Any], ...] = ()
    recorded: int = 0

    @model_validator(mode="after")
    def _names_installed_bundles(self) -> "FormatOne":
        if not {self.active, *self.products.values()} <= {None, *self.bundles}:
            raise ValueError("it names a bundle that is not installed")
        return self


def upgraded(old: FormatOne, bundles: Path) -> bytes:
    """As JSON of format 2. Each product takes the limits that its bundles graded by."""
    products = {}
    for name in {bundle["product"]: None for bundle in old.bundles.values()}:
        own = [key for key, bundle in old.bundles.items() if bundle["product"] == name]
        newest = [key for key in (old.active, old.products.get(name)) if key in own]
        older = [key for key in own if key not in newest and not old.bundles[key]["rolled_back"]]
        if versions := [*older, *dict.fromkeys(newest)]:
            specification = Specification()
            for key in sorted(versions, key=lambda key: key == old.active):
                with suppress(InputError):  # A damaged bundle is refused when it is loaded.
                    first = read_first_specification(bundles / str(key))
                    specification = specification.changed(first.specification)
            products[name] = {"versions": versions, "specification": specification.values()}

    changes = [_change(each, old.bundles[each["bundle_id"]]["product"]) for each in old.changes]
    latest_first = dict.fromkeys(change["product"] for change in reversed(changes))
    order = {"number": 0, "bundle_id": old.active, "lot": old.lot, "roll": old.roll}
    state = {
        "format_version": 2,
        "orders": [order] if old.active else [],
        "products": products,
        "bundles": {
            key: {name: bundle[name] for name in ("product", "created", "on_trial")}
            for key, bundle in old.bundles.items()
        },
        "earlier_products": [name for name in reversed(latest_first) if name in products][:-1],
        "changes": changes,
        "recorded": old.recorded,
    }
    return json.dumps(state).encode()


def _change(old: dict[str, Any], product: str) -> dict[str, Any]:
    named = ", ".join(f"{what} {old[what]}" for what in ("lot", "roll") if old[what])
    facts = [f"bundle {old['bundle_id']}, product {product}", named, old["cause"], old["detail"]]
    kept = {name: old[name] for name in ("number", "time", "bundle_id")}
    return {**kept, "kind": "activated", "product": product, "text": ", ".join(filter(None, facts))}
