"""A fabric model, its folder, and whether it fits a station."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np

from edge.calibration.model import Calibration
from edge.checks.check import Placement
from edge.checks.shade.grader import Grader
from edge.checks.shade.job import FabricJob
from edge.checks.shade.judge import Judge
from edge.checks.shade.meter import Meter
from edge.checks.shade.standard import Standard, read_remeasured
from edge.checks.verdict import Lab
from edge.colour.difference import ciede2000
from edge.core import store
from edge.core.arrays import Array, Arrays
from edge.core.errors import InputError

CALIBRATION = "calibration"
SAMPLE = "sample.npz"
_SAME_OPTICS_DE00 = 0.15


class FabricManifest(store.Manifest):
    kind: Literal["fabric"] = "fabric"
    job: FabricJob
    standard: Standard
    sample_lab: Lab  # What the stored sample must give
    sample_score: float


@dataclass(frozen=True, eq=False)
class FabricModel:
    manifest: FabricManifest
    calibration: Calibration  # The one that it was taught with
    tables: Array  # See Meter
    grader: Grader | None
    sample: Arrays

    def judge(self, placement: Placement | None = None) -> Judge:
        job, standard = self.manifest.job, self.manifest.standard
        station = placement.calibration if placement else None
        if placement and station and placement.standard:
            # The grader learnt the old camera's errors, so it does not come along.
            return Judge(job, station, read_remeasured(placement.standard, station), self.tables)
        if station is not None and not self._same_optics(station):
            raise InputError(
                "the standard was taught with another camera or lamps than this calibration's; "
                "measure it again with shadeline remeasure, or train with --calibration"
            )
        return Judge(job, station or self.calibration, standard, self.tables, self.grader)

    def _same_optics(self, station: Calibration) -> bool:
        """Whether the chart, as it was seen then, would read the same now."""
        taught = self.calibration
        if (taught.lamps, taught.camera_settings) != (station.lamps, station.camera_settings):
            return False
        meter = Meter(station, self.manifest.job.viewing.illuminant, self.tables)
        change = ciede2000(meter.labs(taught.chart), meter.labs(station.chart))
        return bool(np.quantile(change, 0.75, axis=1).max() < _SAME_OPTICS_DE00)

    def save(self, folder: Path, extra: Mapping[str, bytes] | None = None) -> None:
        arrays = {"tables": self.tables, **(self.grader.to_arrays() if self.grader else {})}
        files = {f"{CALIBRATION}/{name}": data for name, data in self.calibration.files().items()}
        files[SAMPLE] = store.pack_arrays(self.sample)
        store.save(folder, self.manifest, arrays, {**files, **(extra or {})})

    @classmethod
    def open(cls, folder: Path) -> "FabricModel":
        manifest, arrays = store.read_manifest(folder, FabricManifest), store.read_arrays(folder)
        grader = Grader.from_arrays(arrays) if "grader_method" in arrays else None
        calibration, sample = (
            Calibration.open(folder / CALIBRATION),
            store.read_arrays(folder, SAMPLE),
        )
        return cls(manifest, calibration, arrays["tables"], grader, sample)
