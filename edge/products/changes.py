"""Choose among the installed bundles: roll back, or change product, lot and roll."""

import math

from edge.checks.check import RunnerName
from edge.core.documents import plain_name
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.products.loading import load_for_station
from edge.products.state import JobState, read_state, update_state


def roll_back(station: StationFolder, runner: RunnerName = "auto") -> JobState:
    return withdraw(station, read_state(station), runner)


def withdraw(
    station: StationFolder, seen: JobState, runner: RunnerName, failure: str | None = None
) -> JobState:
    """Return from the bundle that is active in `seen` to the one that it replaced."""
    bundle_id, fallback = seen.active, seen.fallback()
    if bundle_id is None or fallback is None:
        raise InputError("there is no earlier bundle to roll back to; flash the one that you want")
    _check_runs(station, fallback, runner)

    def change(state: JobState) -> JobState:
        if state.active != bundle_id:
            raise InputError("the active bundle changed meanwhile; see shadeline status, and retry")
        products = {name: held for name, held in state.products.items() if held != bundle_id}
        state = state.marking(bundle_id, rolled_back=True).but(products=products).holding(fallback)
        if failure is None:
            return state.activating(fallback, "rollback", detail=f"{bundle_id} was rolled back")
        return state.activating(fallback, "failure", detail=f"{bundle_id} failed: {failure}")

    return update_state(station, change)


def change_job(
    station: StationFolder,
    product: str | None = None,
    lot: str | None = None,
    roll: str | None = None,
    after_mm: float = 0.0,
    runner: RunnerName = "auto",
) -> JobState:
    """A new product clears the lot and a new lot the roll, so no record carries a stale name."""
    if not (math.isfinite(after_mm) and after_mm >= 0):
        raise InputError("the belt distance must be zero or more; give it in millimetres")
    product, lot, roll = (text and plain_name(text) for text in (product, lot, roll))
    seen = read_state(station)
    if (wanted := _bundle_for(seen, product)) != seen.active:
        _check_runs(station, wanted, runner)

    def change(state: JobState) -> JobState:
        same_product = product in (None, state.product)
        same_lot = same_product and lot in (None, state.lot)
        named = state.but(
            lot=(state.lot if same_product else "") if lot is None else lot,
            roll=(state.roll if same_lot else "") if roll is None else roll,
        )
        return named.activating(_bundle_for(state, product), "job", after_mm)

    return update_state(station, change)


def _bundle_for(state: JobState, product: str | None) -> str:
    if product is None and state.active is not None:
        return state.active
    if product in state.products:
        return state.products[product]
    if not state.products:
        raise InputError("this station holds no product yet; flash a bundle first")
    held = ", ".join(f'"{name}"' for name in sorted(state.products))
    cause = "no product is chosen" if product is None else f'there is no product "{product}"'
    raise InputError(f"{cause}; give --product with one of {held}")


def _check_runs(station: StationFolder, bundle_id: str, runner: RunnerName) -> None:
    try:
        load_for_station(station, bundle_id, runner).inspector.close()
    except InputError as error:
        raise InputError(f"bundle {bundle_id} cannot run here: {error}") from error
