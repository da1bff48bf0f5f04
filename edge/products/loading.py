"""Open an installed bundle with this station's calibration, now or as an old record names it."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from edge import inspector as inspectors
from edge.bundle.archive import check_files
from edge.calibration.model import Calibration
from edge.checks.check import Inspector, Placement, RunnerName
from edge.checks.shade.standard import Remeasured
from edge.core import store
from edge.core.durable import sync_folder
from edge.core.errors import InputError
from edge.core.folder import StationFolder

_KEPT = "kept"


@dataclass(frozen=True)
class Loaded:
    inspector: Inspector
    calibration: Calibration | None
    standard_id: str | None


def standard_folder(station: StationFolder, bundle_id: str, calibration_id: str) -> Path:
    """Where to save a fabric standard that is measured again, so that the station takes it up."""
    return station.standards / bundle_id / calibration_id


def load_for_station(
    station: StationFolder, bundle_id: str, runner: RunnerName, folder: Path | None = None
) -> Loaded:
    """Check and open a bundle, and keep a copy of all else that its verdicts will depend on."""
    calibration, standard_id = None, None
    if station.is_calibrated():
        calibration = Calibration.open(station.calibration)
        _keep_calibration(station, calibration)
        standard_id = _keep_standard(station, standard_folder(station, bundle_id, calibration.id))
    placement = Placement(calibration, runner, station.cache, _kept_standard(station, standard_id))
    inspector = open_tested(folder or station.bundles / bundle_id, placement)
    return Loaded(inspector, calibration, standard_id)


def open_tested(folder: Path, placement: Placement) -> Inspector:
    check_files(folder)
    inspector = inspectors.load(folder, placement)
    try:
        inspector.self_test()
    except Exception as error:  # Whatever a model does wrong here, it must not reach the line.
        inspector.close()
        raise InputError(f"the bundle failed its self-test: {error}") from error
    return inspector


def check_alone(station: StationFolder, folder: Path, runner: RunnerName) -> None:
    """Test a bundle on this machine but without this station's calibration."""
    open_tested(folder, Placement(runner=runner, cache=station.cache)).close()


def open_kept(
    station: StationFolder,
    bundle_id: str,
    calibration_id: str | None,
    standard_id: str | None = None,
    runner: RunnerName = "auto",
) -> Inspector:
    """The inspector that gave a recorded verdict."""
    check_files(station.bundles / bundle_id)
    calibration = None
    if calibration_id:
        calibration = Calibration.open(station.calibrations / calibration_id)
    placement = Placement(calibration, runner, station.cache, _kept_standard(station, standard_id))
    return inspectors.load(station.bundles / bundle_id, placement)


def _keep_calibration(station: StationFolder, calibration: Calibration) -> None:
    kept = station.calibrations / calibration.id
    if not kept.exists():
        station.calibrations.mkdir(exist_ok=True)
        calibration.save(kept)
        sync_folder(station.root)


def _kept_standard(station: StationFolder, standard_id: str | None) -> Path | None:
    return station.standards / _KEPT / standard_id if standard_id else None


def _keep_standard(station: StationFolder, current: Path) -> str | None:
    """The next measurement overwrites `current`, so the copy is named after its contents."""
    if not current.is_dir():
        return None
    standard = store.read_manifest(current, Remeasured)
    standard_id = hashlib.sha256(standard.model_dump_json().encode()).hexdigest()[:16]
    kept = station.standards / _KEPT / standard_id
    if not kept.exists():
        store.save(kept, standard, store.read_arrays(current))
        sync_folder(station.standards)
    return standard_id
