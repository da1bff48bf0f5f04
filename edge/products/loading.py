"""Open an installed bundle with this station's calibration, now or as an old record names it."""

from dataclasses import dataclass
from pathlib import Path

from edge import inspector as inspectors
from edge.bundle.archive import check_files
from edge.calibration.model import Calibration, station_calibration, uncalibrated
from edge.checks.check import Placement
from edge.core.durable import sync_folder
from edge.core.errors import InputError
from edge.core.folder import StationFolder
from edge.core.settings import RunnerName
from edge.inspector import Inspector
from edge.products.standards import keep_standard, kept_standard, latest_standard
from edge.products.state import read_state

FAILURES_IN_A_ROW = 3


@dataclass(eq=False)
class Loaded:
    """A bundle that is open on this station, and how it has fared since."""

    inspector: Inspector
    calibration_id: str | None
    standard_id: str | None  # Set where the fabric standard was measured again on this station
    parts: int = 0  # That it has inspected
    failures_in_a_row: int = 0
    failure: str | None = None  # Set for good once it keeps failing

    def count(self, failure: str | None, is_part: bool = True) -> None:
        """After each inspection. The line calls this, so it does no I/O."""
        self.parts += is_part and failure is None
        self.failures_in_a_row = 0 if failure is None else self.failures_in_a_row + 1
        if self.failures_in_a_row >= FAILURES_IN_A_ROW:
            self.failure = failure


def load_for_station(
    station: StationFolder,
    bundle_id: str,
    runner: RunnerName,
    folder: Path | None = None,
    calibration: Calibration | None = None,
) -> Loaded:
    """Check and open a bundle, and keep a copy of all else that its verdicts will depend on.

    `calibration` is one to try in place of the station's.
    """
    folder, standard_id = folder or station.bundles / bundle_id, None
    name = check_files(folder).product
    if calibration is None and (calibration := station_calibration(station)):
        keep_calibration(station, calibration)
    if calibration and (standard := latest_standard(station, name, folder, calibration)):
        standard_id = keep_standard(station, standard)
    # A camera's depth is its calibration's, or the whole range; never that of the model's files.
    bits = (calibration.pixel_format.bits if calibration else None) or 16
    kept = kept_standard(station, standard_id)
    placement = Placement(calibration, runner, station.cache, kept, bits)
    inspector, product = _self_tested(folder, placement), read_state(station).products.get(name)
    held = [product.specification, *product.customers.values()] if product else []
    tightest = min(
        [each for each in held if each.tolerance] or [inspector.specification],
        key=lambda each: each.tolerance or 0,
    )
    if objection := inspector.objection(tightest):
        inspector.close()
        raise InputError(
            f"for {tightest.customer}, {objection}" if tightest.customer else objection
        )
    return Loaded(inspector, calibration.id if calibration else None, standard_id)


def check_calibrated(station: StationFolder, inspector: Inspector, real: bool) -> None:
    """A model's own calibration says nothing of the camera and lamps that are here now.

    Only a simulator that shows photographs to a model taught from photographs needs none.
    """
    taught = inspector.model.calibration
    needed = real or (taught is not None and taught.is_measured)
    if needed and inspector.calibration is taught:
        raise InputError(uncalibrated(station))
    if real and inspector.calibration is not None:
        inspector.calibration.check_references()


def _self_tested(folder: Path, placement: Placement) -> Inspector:
    inspector = inspectors.load(folder, placement)
    try:
        inspector.self_test()
    except Exception as error:  # Whatever a model does wrong here, it must not reach the line.
        inspector.close()
        raise InputError(f"the bundle failed its self-test: {error}") from error
    return inspector


def check_alone(station: StationFolder, folder: Path, runner: RunnerName) -> None:
    """Test a bundle on this machine but without this station's calibration."""
    check_files(folder)
    _self_tested(folder, Placement(runner=runner, cache=station.cache)).close()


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
    placement = Placement(calibration, runner, station.cache, kept_standard(station, standard_id))
    return inspectors.load(station.bundles / bundle_id, placement)


def keep_calibration(station: StationFolder, calibration: Calibration) -> None:
    kept = station.calibrations / calibration.id
    if not kept.exists():
        station.calibrations.mkdir(exist_ok=True)
        calibration.save(kept)
        sync_folder(station.root)
