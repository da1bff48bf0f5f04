"""What there is to know of a product on a station."""

from contextlib import closing
from typing import Any

from edge.calibration.model import Calibration
from edge.colour.spaces import hex_codes
from edge.core import store
from edge.core.documents import plain_name
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.settings import RunnerName
from edge.products.changes import taught_lab, unrouted_classes
from edge.products.loading import check_calibrated, load_for_station
from edge.products.state import StationState, read_state


def describe_products(
    station: StationFolder, name: str | None, runner: RunnerName, real: bool
) -> list[dict[str, Any]]:
    """One, or all of them."""
    state = read_state(station)
    names = sorted(state.products) if name is None else [plain_name(name)]
    return [_describe(station, state, each, runner, real) for each in names]


def _describe(
    station: StationFolder, state: StationState, name: str, runner: RunnerName, real: bool
) -> dict[str, Any]:
    """It loads and tests the model, since nothing less shows whether that can run here."""
    product = state.named(name)
    newest = product.versions[-1]
    kind = lab = problem = None
    unrouted: list[str] = []
    try:
        manifest = store.read_document(station.bundles / newest, store.Header)
        kind, lab = manifest.kind, taught_lab(manifest)
        unrouted = unrouted_classes(station, product)
        with closing(load_for_station(station, newest, runner).inspector) as inspector:
            check_calibrated(station, inspector, real)
    except InputError as error:
        problem = str(error)
    return {
        "product": name,
        "kind": kind,
        "lab": lab,
        "swatch": lab and hex_codes([lab])[0],
        "specification": product.specification.values(),
        "customers": {name: terms.values() for name, terms in product.customers.items()},
        "unrouted": unrouted,
        "bundle": newest,
        "created": state.bundles[newest].created.isoformat(timespec="seconds"),
        "active": name == state.product,
        "can_run": problem is None,
        "problem": problem,
        "versions": product.versions,
        "changes": [
            {
                "time": change.time.isoformat(timespec="seconds"),
                "kind": change.kind,
                "text": change.text,
            }
            for change in state.changes
            if change.product == name
        ],
    }


def after_calibrating(
    station: StationFolder, calibration: Calibration, runner: RunnerName
) -> dict[str, str | None]:
    """For each product whose teaching depends on the camera, why it would then not run, or None."""
    problems: dict[str, str | None] = {}
    for name, product in sorted(read_state(station).products.items()):
        newest = product.versions[-1]
        try:
            if store.read_kind(station.bundles / newest) != "stone":
                load_for_station(station, newest, runner, None, calibration).inspector.close()
                problems[name] = None
        except InputError as error:
            problems[name] = str(error)
    return problems
