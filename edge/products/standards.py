"""Fabric standards that were measured again on a station."""

import hashlib
from contextlib import suppress
from pathlib import Path

import numpy as np

from edge.calibration.model import Calibration
from edge.checks.shade.carried import carried_standard
from edge.checks.shade.model import FabricManifest
from edge.checks.shade.standard import Remeasured
from edge.core import store
from edge.core.durable import sync_folder
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.products.state import read_state

_KEPT = "kept"
_SAME_SHARE = 0.002  # Between two teachings from the same pictures


def standard_folder(station: StationFolder, bundle_id: str, calibration_id: str) -> Path:
    """Where to save one, so that the station takes it up."""
    return station.standards / bundle_id / calibration_id


def latest_standard(
    station: StationFolder, product: str, model: Path, calibration: Calibration
) -> Remeasured | None:
    """Under any version of the product that was taught this same standard, carried to now."""
    if store.read_kind(model) != "fabric":
        return None
    manifest, found = store.read_manifest(model, FabricManifest), []
    for bundle_id, installed in read_state(station).bundles.items():
        folders = (
            (station.standards / bundle_id).glob("[!.]*") if installed.product == product else ()
        )
        for each in (store.read_manifest(folder, Remeasured) for folder in folders):
            taught = each.replaces or _taught_channels(station, bundle_id)
            kept = (station.calibrations / each.calibration_id).is_dir()
            if _same(taught, manifest.standard.channels) and (
                kept or each.calibration_id == calibration.id
            ):
                found.append(each)
    if not found:
        return None
    latest = max(found, key=lambda each: (each.time_s, each.calibration_id == calibration.id))
    standard = latest.standard.model_copy(update={"hitch": manifest.standard.hitch})
    if latest.calibration_id != calibration.id:
        source = Calibration.open(station.calibrations / latest.calibration_id)
        standard = carried_standard(standard, source, calibration, manifest.viewing)
    return latest.model_copy(update={"calibration_id": calibration.id, "standard": standard})


def keep_standard(station: StationFolder, standard: Remeasured) -> str:
    """For `replay`. The next measurement overwrites its folder, so its contents name this."""
    standard_id = hashlib.sha256(standard.model_dump_json().encode()).hexdigest()[:16]
    if not (kept := station.standards / _KEPT / standard_id).exists():
        store.save(kept, standard, {})
        sync_folder(station.standards)
    return standard_id


def kept_standard(station: StationFolder, standard_id: str | None) -> Path | None:
    return station.standards / _KEPT / standard_id if standard_id else None


def _taught_channels(station: StationFolder, bundle_id: str) -> tuple[float, ...]:
    with suppress(InputError):  # The size cap prunes old bundles.
        return store.read_manifest(station.bundles / bundle_id, FabricManifest).standard.channels
    return ()


def _same(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    return len(first) == len(second) and np.allclose(first, second, rtol=_SAME_SHARE, atol=0)
