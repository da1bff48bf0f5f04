"""Measuring a flashed product's standard again, after a change of camera, lamps or calibration."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from edge.calibration.model import Calibration
from edge.checks.shade.inspector import remeasure
from edge.checks.shade.model import FabricModel
from edge.checks.verdict import Verdict
from edge.colour.difference import ciede2000
from edge.core import store
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.imaging.frames import Frames
from edge.products.loading import standard_folder
from edge.products.state import read_state

# Two calibrated cameras read one cloth within this; past it, it is probably another cloth.
MAX_SHIFT_DE00 = 3.0


@dataclass(frozen=True)
class Product:
    name: str
    bundle_id: str
    model: FabricModel


def station_calibration(station: StationFolder) -> Calibration:
    if not any(station.calibration.glob("*")):
        raise InputError(
            f"{station.root} has no calibration; run shadeline calibrate --station {station.root}"
        )
    return Calibration.open(station.calibration)


def fabric_product(station: StationFolder, name: str | None = None) -> Product | None:
    """By default the active one; None if that is not a fabric product."""
    state = read_state(station)
    if name is not None and name not in state.products:
        held = ", ".join(state.products) or "none"
        raise InputError(f"the station has no product {name}; it holds: {held}")
    bundle_id = state.active if name is None else state.products[name]
    if bundle_id is None or store.read_kind(station.bundles / bundle_id) != "fabric":
        return None
    model = FabricModel.open(station.bundles / bundle_id)
    return Product(state.bundles[bundle_id].product, bundle_id, model)


def measure_again(
    station: StationFolder, product: Product, calibration: Calibration, frames: Frames, anyway: bool
) -> tuple[Verdict, float]:
    """The new standard's verdict, and how far in dE00 it reads from the one that was taught."""
    bundle = station.bundles / product.bundle_id
    with TemporaryDirectory() as scratch:  # A wrong piece must never reach the line.
        verdict = remeasure(bundle, frames, calibration, Path(scratch) / "standard")
    assert verdict.lab is not None, verdict.reason
    shift_de00 = float(ciede2000(product.model.manifest.sample_lab, verdict.lab))
    if shift_de00 > MAX_SHIFT_DE00 and not anyway:
        raise InputError(
            f"this piece reads {shift_de00:.1f} dE00 from the standard of {product.name} as it was "
            "taught; use that product's own standard, or give --anyway if this is it"
        )
    output = standard_folder(station, product.bundle_id, calibration.id)
    output.parent.mkdir(parents=True, exist_ok=True)
    return remeasure(bundle, frames, calibration, output), shift_de00
