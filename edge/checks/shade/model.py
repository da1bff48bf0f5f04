"""A fabric model, its folder, and whether it fits a station."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import model_validator

from edge.calibration.belt import view_belt
from edge.calibration.model import TAUGHT_WITH, Calibration
from edge.checks.check import Placement, TaughtManifest
from edge.checks.outline.taught import TaughtOutline, learn_outline
from edge.checks.shade.carried import carried_standard
from edge.checks.shade.cloth import find_cloth
from edge.checks.shade.grader import Grader
from edge.checks.shade.judge import Judge
from edge.checks.shade.meter import Meter
from edge.checks.shade.standard import Standard, read_remeasured
from edge.checks.silhouette import trace
from edge.checks.surface.limits import Limits
from edge.checks.surface.model import Surface
from edge.checks.verdict import Lab
from edge.colour.difference import Formula, ciede2000
from edge.colour.spectra import Viewing
from edge.core import store
from edge.core.arrays import Arrays
from edge.core.errors import InputError
from edge.imaging.frames import LAMPS
from edge.imaging.grid import Cells

SAMPLE = "sample.npz"
_SAME_OPTICS_DE00 = 0.15
_SAME_CHANNELS = 0.003


class FabricManifest(TaughtManifest):
    format_version: int = 2
    kind: Literal["fabric"] = "fabric"
    viewing: Viewing
    grader_formula: Formula  # A grader corrects this formula, and no other.
    standard: Standard
    outline: TaughtOutline | None = None  # Where its samples showed the belt; never in format 1
    sample_lab: Lab  # What the stored sample must give
    sample_score: float
    standard_lab: Lab | None = None  # None in format 1

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, values: Any) -> Any:
        if values.get("format_version") == 1:
            values = {**values, "format_version": 2}
            job = values.pop("job", {})
            values |= {"viewing": job.get("viewing"), "grader_formula": job.get("formula")}
        return values


@dataclass(frozen=True, eq=False)
class FabricModel:
    """What was learnt of a shade."""

    manifest: FabricManifest
    calibration: Calibration  # The one that it was taught with
    grader: Grader | None
    sample: Arrays
    surface: Surface | None = None

    def surface_limits(self, measured: Arrays) -> Limits:
        assert self.surface is not None
        return self.surface.limits[0]

    @cached_property
    def outline(self) -> TaughtOutline:
        """A model of format 1 has only its sample's grid: that shows a shape, but no size."""
        calibration, sample = self.calibration, self.sample
        if self.manifest.outline or calibration.belt is None:
            return self.manifest.outline or TaughtOutline(shape="varying")
        cells = Cells(*sample["frame_shape"].tolist())
        first = calibration.lamps[0], sample["mean"][0], sample["clipped"][0]
        channels, drift = calibration.normalise(*first)
        view = view_belt(calibration, channels, cells)
        if traced := trace(view, calibration, None, drift, cells.size_px):
            with suppress(InputError):  # It was cut off.
                seen = learn_outline([traced[0]])[0]
                shape = "varying" if seen.shape == "template" else seen.shape
                kept = {"least_area_mm2", "open_sides"}
                return TaughtOutline(shape=shape, **seen.model_dump(include=kept))
        return TaughtOutline(shape="varying")

    def judge(self, placement: Placement | None = None) -> Judge:
        viewing, standard = self.manifest.viewing, self.manifest.standard
        if standard.glints is None:
            cloth = find_cloth(self.calibration, self.sample, {})
            standard = standard.model_copy(update={"glints": cloth.glints})
        station = placement.calibration if placement else None
        if placement and station and placement.standard:
            # The grader learnt the old camera's errors, so it does not come along.
            return Judge(viewing, station, read_remeasured(placement.standard, station))
        graders = {self.manifest.grader_formula: self.grader} if self.grader else {}
        if station is None:
            return Judge(viewing, self.calibration, standard, graders)
        same_optics = self._same_optics(station)
        # Format 1 was then used as it was, and its records must replay.
        if not (same_optics and (standard.dither_counts is None or not station.is_measured)):
            standard = carried_standard(standard, self.calibration, station, viewing)
        if graders and not same_optics:
            change = np.subtract(standard.channels[:3], self.manifest.standard.channels[:3])
            alike = station.lamps == self.calibration.lamps and abs(change).max() < _SAME_CHANNELS
            graders = graders if alike else {}
        return Judge(viewing, station, standard, graders)

    def _same_optics(self, station: Calibration) -> bool:
        """Whether the chart, as it was seen then, would read the same now."""
        taught = self.calibration
        if (taught.lamps, taught.camera_settings) != (station.lamps, station.camera_settings):
            return False
        own = self.manifest.viewing
        viewings = [own, *(own.model_copy(update={"illuminant": lamp}) for lamp in LAMPS)]
        meters = [Meter(station, viewing) for viewing in viewings]
        change = [ciede2000(each.labs(taught.chart), each.labs(station.chart)) for each in meters]
        return bool(np.quantile(change, 0.75, axis=1).max() < _SAME_OPTICS_DE00)

    def save(self, folder: Path, files: Mapping[str, bytes]) -> None:
        arrays: Arrays = {}
        for learnt in (self.grader, self.surface):
            arrays |= learnt.to_arrays() if learnt else {}
        own = {**self.calibration.files(TAUGHT_WITH), SAMPLE: store.pack_arrays(self.sample)}
        store.save(folder, self.manifest, arrays, {**own, **files})

    @classmethod
    def open(cls, folder: Path) -> "FabricModel":
        manifest, arrays = store.read_manifest(folder, FabricManifest), store.read_arrays(folder)
        grader = Grader.from_arrays(arrays) if "grader_method" in arrays else None
        calibration = Calibration.open(folder / TAUGHT_WITH)
        sample = store.read_arrays(folder, SAMPLE)
        return cls(manifest, calibration, grader, sample, Surface.from_arrays(arrays))
