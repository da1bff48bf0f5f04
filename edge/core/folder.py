"""Where things are in a station's folder."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class StationFolder:
    root: Path

    @property
    def config(self) -> Path:
        return self.root / "station.toml"

    @property
    def trusted_keys(self) -> Path:
        return self.root / "trusted"

    @property
    def calibration(self) -> Path:
        """The current calibration, as `calibrate` writes it."""
        return self.root / "calibration"

    def is_calibrated(self) -> bool:
        return self.calibration.is_dir() and any(self.calibration.iterdir())

    @property
    def calibrations(self) -> Path:
        """Every calibration that has graded a part, by id."""
        return self.root / "calibrations"

    @property
    def bundles(self) -> Path:
        """Every installed bundle, unpacked, by id."""
        return self.root / "bundles"

    @property
    def standards(self) -> Path:
        """Fabric standards measured again here."""
        return self.root / "standards"

    @property
    def records(self) -> Path:
        return self.root / "records"

    @property
    def cache(self) -> Path:
        return self.root / "cache"

    @property
    def live(self) -> Path:
        """What means something only while the station runs."""
        return self.root / "live"

    @property
    def lock(self) -> Path:
        return self.live / "lock"

    @property
    def status(self) -> Path:
        return self.live / "status.json"

    @property
    def origin(self) -> Path:
        """The belt position at which the controller last started."""
        return self.live / "origin.json"
