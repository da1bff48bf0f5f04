"""Where things are in a station's folder. docs/architecture.md has the map."""

from pathlib import Path

from edge.core.errors import InputError


class StationFolder:
    """The paths of one station."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.config = root / "station.toml"
        self.trusted_keys = root / "trusted"
        self.state = root / "jobs.json"
        self.state_lock = root / ".jobs.lock"
        self.flash_lock = root / ".flash.lock"
        self.bundles = root / "bundles"  # Unpacked, by id
        self.calibration = root / "calibration"  # The present one
        self.calibrations = root / "calibrations"  # Each that has graded a part, by id
        self.standards = root / "standards"  # Measured again on this station
        self.verification = root / "verification.json"
        self.stop = root / "stop.json"  # Why the belt stands until a person resumes it
        self.pin = root / "pin.json"
        self.published = root / "mqtt.json"  # How far the broker has acknowledged the records
        self.restoring = root / ".restoring"  # There while a restore moves things in
        self.shots = root / "shots"
        self.records = root / "records"
        self.cache = root / "cache"
        self.live = root / "live"
        self.devices_lock = self.live / "lock"  # Held by whoever has the camera and controller
        self.line_lock = self.live / "line.lock"  # Held by the running line
        self.status = self.live / "status.bin"
        self.origin = self.live / "origin.json"  # Where on the belt the controller last started
        self.view = self.live / "view.png"

    @classmethod
    def existing(cls, root: Path) -> "StationFolder":
        """A station, or a copy of its records."""
        station = cls(root)
        if station.restoring.exists():
            raise InputError(f"a restore of {root} was cut short; run shadeline restore again")
        if not station.config.is_file() and not station.records.is_dir():
            raise InputError(
                f"there is no station at {root}; give its folder, or make one with: shadeline init"
            )
        return station

    def is_calibrated(self) -> bool:
        return self.calibration.is_dir() and any(self.calibration.iterdir())
