"""The last time that the product's standard swatch was measured, to prove the station."""

from edge.calibration.model import station_calibration
from edge.core.documents import Document, parse
from edge.core.durable import replace_file
from edge.core.folder import StationFolder
from edge.core.store import MANIFEST
from edge.station.watch.optics import Baseline

REMEDY = "clean the lens and the references and run shadeline verify again, or calibrate again"


class Verification(Document):
    """A station's verification.json. It counts only for the calibration that it names."""

    calibration_id: str
    time_s: float
    product: str = ""
    error_de00: float = 0.0
    passed: bool = True
    baseline: Baseline = Baseline()

    def save(self, station: StationFolder) -> None:
        replace_file(station.verification, self.model_dump_json(indent=1).encode())


def read_verification(station: StationFolder) -> Verification | None:
    """A calibration counts as the first. None without one."""
    calibration = station_calibration(station)
    if calibration is None:
        return None
    if station.verification.exists():
        path = station.verification
        last = parse(path.read_bytes(), Verification, path, "delete it, and run shadeline verify")
        if last.calibration_id == calibration.id:
            return last
    made_s = (station.calibration / MANIFEST).stat().st_mtime
    return Verification(calibration_id=calibration.id, time_s=made_s)
