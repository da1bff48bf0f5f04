"""What a person changes on a station: the job, a specification, or which products it holds."""

import getpass
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from edge.checks.specification import OF_OUTLINE, OF_SHADE, OF_SURFACE, Specification
from edge.core import store
from edge.core.documents import plain_name
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.settings import RunnerName
from edge.core.workers import ON_BEHALF_OF
from edge.products import rules
from edge.products.state import Product, Rule, StationState, read_state, update_state


def by_user(done: str) -> str:
    """The page and the PLC run commands for someone else, and say for whom."""
    who = os.environ.get(ON_BEHALF_OF) or os.environ.get("SUDO_USER") or getpass.getuser()
    return f"{done} by {who}"


def change_job(
    station: StationFolder,
    product: str | None = None,
    lot: str | None = None,
    roll: str | None = None,
    after_mm: float = 0.0,
    runner: RunnerName = "auto",
    customer: str | None = None,
) -> StationState:
    if not (math.isfinite(after_mm) and after_mm >= 0):
        raise InputError("the belt distance must be zero or more; give it in millimetres")
    product, lot, roll, customer = (
        text and plain_name(text) for text in (product, lot, roll, customer)
    )
    cause = by_user("chosen")
    return switch(
        station,
        runner,
        lambda now: rules.job_changed(now, product, lot, roll, after_mm, cause, customer),
    )


def roll_back(
    station: StationFolder, product: str | None = None, runner: RunnerName = "auto"
) -> StationState:
    name, cause = product and plain_name(product), by_user("rolled back")
    return switch(station, runner, lambda now: rules.rolled_back(now, name, cause))


def switch(station: StationFolder, runner: RunnerName, rule: Rule) -> StationState:
    """Apply a rule, once each bundle that it brings onto the line has been seen to run here."""
    seen = read_state(station)
    for bundle_id in rule(seen).ordered - seen.ordered:
        check_rejects_known(seen, seen.bundles[bundle_id].product, station.bundles / bundle_id)
        # Imported here so that a change of lot does not wait for OpenCV.
        from edge.products.loading import load_for_station

        try:
            load_for_station(station, bundle_id, runner).inspector.close()
        except InputError as error:
            raise InputError(f"bundle {bundle_id} cannot run here: {error}") from error

    def unless_overtaken(now: StationState) -> StationState:
        if now.active != seen.active:
            raise InputError("the active bundle changed meanwhile; see shadeline status, and retry")
        return rule(now)

    return update_state(station, unless_overtaken)


def check_rejects_known(state: StationState, name: str, model: Path) -> None:
    """A model takes a class that it never learnt for the nearest that it did, which may pass."""
    product = state.products.get(name)
    terms = [product.specification, *product.customers.values()] if product else []
    routes = [pair for each in terms for pair in (each.routes or {}).items()]
    known = taught_classes(model)
    for unknown in sorted(each for each, route in routes if route == "reject"):
        if unknown not in known:
            raise InputError(
                f"{name} rejects {unknown}, which this version never learnt and could pass; train "
                f"with that class, or first give it up with shadeline product set --pass"
            )


def set_specification(station: StationFolder, name: str, change: Specification) -> dict[str, Any]:
    """Returns the product's limits as they now are."""
    return set_specifications(station, [(name, change)])[0]


def set_specifications(
    station: StationFolder, changes: Sequence[tuple[str, Specification]], how: str = "set"
) -> list[dict[str, Any]]:
    """All of them, or none."""
    changes, before = [(plain_name(name), change) for name, change in changes], read_state(station)
    changes.sort(key=lambda each: bool(each[1].customer))  # A new customer copies the product's.
    for name, change in changes:
        _check_applies(station, name, before.named(name), change)

    def rule(now: StationState) -> StationState:
        for name, change in changes:
            now = rules.specified(now, name, change, by_user(how))
            for bundle_id in now.ordered if "reject" in (change.routes or {}).values() else ():
                if now.bundles[bundle_id].product == name:
                    check_rejects_known(now, name, station.bundles / bundle_id)
        return now

    state, results = update_state(station, rule), []
    for name, change in changes:
        product, old = state.products[name], before.products[name]
        customer = product.customer_called(change.customer or "")
        terms = product.terms_for(customer)
        results.append(
            {
                "product": name,
                "specification": terms.values(),
                "unrouted": unrouted_classes(station, product),
                "changed": terms != old.customers.get(customer, old.specification),
                "new_customer": bool(customer) and customer not in old.customers,
            }
        )
    return results


def _check_applies(
    station: StationFolder, name: str, product: Product, change: Specification
) -> None:
    own = product.specification
    if change.values().keys() & OF_SURFACE:
        change.check_surface(_surface_scale(station, product))
    known = {*own.values(), *OF_OUTLINE, *OF_SURFACE, "customer"}
    known |= (OF_SHADE if own.tolerance else set()) | (
        {"tones"} if own.routes is not None else set()
    )
    for field in change.values().keys() - known:
        raise InputError(f"{name} has no {field.replace('_', ' ')}; see shadeline product show")
    if change.routes or change.tones:
        change.check_classes(classes_of(station, product))


def _surface_scale(station: StationFolder, product: Product) -> float | None:
    # Imported here so that a change of tolerance does not wait for OpenCV.
    from edge.calibration.model import station_calibration
    from edge.inspector import open_model

    model = open_model(station.bundles / product.versions[-1])
    calibration = station_calibration(station) or model.calibration
    if model.surface is None:
        return None
    return (calibration.scene.mm_per_px if calibration else None) or model.surface.mm_per_px


def remove_product(station: StationFolder, name: str, customer: str | None = None) -> StationState:
    """Or only one customer's terms. Bundles stay for `replay`, until the size cap prunes them."""
    name, cause = plain_name(name), by_user("removed")
    if customer is None:
        return update_state(station, lambda now: rules.removed(now, name, cause))
    return update_state(
        station, lambda now: rules.customer_removed(now, name, plain_name(customer), cause)
    )


def taught_classes(bundle: Path) -> list[str]:
    return list(getattr(store.read_document(bundle, store.Header), "classes", ()))


def taught_lab(manifest: store.Header) -> list[float] | None:
    """A shade's standard. Format 1 has only its sample's."""
    return getattr(manifest, "standard_lab", None) or getattr(manifest, "sample_lab", None)


def classes_of(station: StationFolder, product: Product) -> list[str]:
    """Those of its newest version, and those that have a route from an older one."""
    taught = taught_classes(station.bundles / product.versions[-1])
    return sorted({*taught, *(product.specification.routes or ())})


def unrouted_classes(station: StationFolder, product: Product) -> list[str]:
    routes = product.specification.routes or {}
    return [name for name in classes_of(station, product) if name not in routes]
