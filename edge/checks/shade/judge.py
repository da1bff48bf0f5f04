"""From a measurement to a verdict on its shade."""

import math
from functools import cache, partial
from typing import Any

import numpy as np

from edge.calibration.model import Calibration
from edge.calibration.view import StationFaultError
from edge.checks.shade.cloth import ZONES, Cloth, find_cloth
from edge.checks.shade.evenness import Evenness, EvennessGauge
from edge.checks.shade.grader import Comparison, Grader
from edge.checks.shade.job import MAX_MASKED, OTHER_ILLUMINANT_FACTOR, REVIEW_BAND, FabricJob
from edge.checks.shade.meter import Meter
from edge.checks.shade.standard import Standard, belt_threshold
from edge.checks.verdict import Lab, Outcome, Verdict, Zone
from edge.colour.difference import (
    FORMULA_NAMES,
    FORMULAS,
    ciede2000,
    cmc_axes,
    grade_of,
    in_words,
    lch_differences,
)
from edge.core.arrays import Array, Arrays
from edge.core.errors import UnmeasuredError
from edge.imaging.frames import LAMPS
from edge.imaging.grid import cells_of


class Judge:
    def __init__(
        self,
        job: FabricJob,
        calibration: Calibration,
        standard: Standard,
        tables: Array,
        grader: Grader | None = None,
    ) -> None:
        self.job, self.calibration, self.standard, self.grader = job, calibration, standard, grader
        self.meter = Meter(calibration, job.viewing.illuminant, tables)
        self.standard_channels = channels = np.array(standard.channels)
        self.standard_labs = self.meter.labs(channels[None])
        self._one_count_de00 = cache(partial(self.meter.one_count_de00, channels))
        self._cmc_axes = cmc_axes(self.standard_labs[0, 0])
        self._gauge = EvennessGauge(self.meter.cell_to_xyz, channels[:3], job.tolerance)
        self._belt_threshold = belt_threshold(calibration, channels)

    def __call__(self, grids: Arrays) -> Verdict:
        drifts: dict[str, float] = {}
        try:
            cloth, evenness = self.survey(grids, drifts)
        except UnmeasuredError as error:
            fault = str(error) if isinstance(error, StationFaultError) else None
            return Verdict("uninspected", str(error), fault, drifts)
        if cloth.means is None or evenness is None:
            return Verdict("review", _masked(cloth.masked), None, drifts, masked=cloth.masked)

        formula, labs = FORMULAS[self.job.formula], self.meter.labs(cloth.means)
        differences = formula(self.standard_labs, labs)
        scores = differences[0]
        if self.grader is not None:
            scores = self.grader.score(self.comparison(cloth.means), formula)
        if not math.isfinite(scores.sum() + differences.sum()):
            return Verdict("uninspected", "the model gave a result that is not a number (NaN)")
        zones = tuple(map(Zone, ZONES, map(_lab, labs[0, 1:]), scores[1:].tolist()))
        worst = max(zones, key=lambda zone: zone.score)
        # Far from what it was taught, the network leaves the formula's scores as they are.
        corrected = self.grader if abs(scores - differences[0]).max() > 1e-9 else None
        return Verdict(
            *self._decide(worst, differences, cloth.masked, evenness, int(grids["full_scale"])),
            drift=drifts,
            score=worst.score,
            grade=int(grade_of(worst.score)),
            tolerance=self.job.tolerance,
            decided_by=corrected.method if corrected else self.job.formula,
            illuminants=dict(zip(LAMPS, differences[1:, 0].tolist(), strict=True)),
            zones=zones,
            masked=cloth.masked,
            **self._whole(labs[0, 0], float(differences[0, 0])),
        )

    def survey(self, grids: Arrays, drifts: dict[str, float]) -> tuple[Cloth, Evenness | None]:
        """The cloth, less glare and its halo. Evenness is None where glare hides a whole zone."""
        exposures = zip(grids["exif_exposure"].tolist(), self.standard.exif_exposure, strict=True)
        for own, taught in exposures:
            if own and taught and own != taught:
                raise UnmeasuredError(
                    f"the photograph's exposure ({own}) differs from the standard's ({taught}), so "
                    "they cannot be compared; take both with the same manual exposure"
                )
        cloth = find_cloth(self.calibration, grids, drifts, self._belt_threshold)
        if cloth.means is None:
            return cloth, None
        evenness = self._gauge(cloth, cells_of(*grids["frame_shape"].tolist()).size_px)
        return cloth.without(evenness.halo), evenness

    def comparison(self, channels: Array) -> Comparison:
        labs = self.meter.labs(channels)[0]
        return Comparison(self.standard_labs[0, 0], labs, self.standard_channels, channels)

    def _whole(self, lab: Array, by_job_formula: float) -> dict[str, Any]:
        """The verdict's figures for the whole sample."""
        standard = self.standard_labs[0, 0]
        parts = lch_differences(standard, lab)
        return {
            "lab": _lab(lab),
            "standard_lab": _lab(standard),
            "de00": by_job_formula
            if self.job.formula == "de00"
            else float(ciede2000(standard, lab)),
            "cmc": math.hypot(*(parts / self._cmc_axes)),
            "de76": math.hypot(*parts),
            "direction": in_words(standard, lab),
            **dict(zip(("dl", "dc", "dh"), parts.tolist(), strict=True)),
        }

    def _decide(
        self, worst: Zone, differences: Array, masked: float, evenness: Evenness, full_scale: int
    ) -> tuple[Outcome, str]:
        """`differences` is (the job's viewing and each illuminant, the whole and each zone)."""
        tolerance, unit = self.job.tolerance, FORMULA_NAMES[self.job.formula]
        if masked > MAX_MASKED:
            return "review", _masked(masked)
        if worst.score >= tolerance - REVIEW_BAND:
            words = in_words(self.standard_labs[0, 0], worst.lab)
            found = (
                f"the {worst.name} zone is {worst.score:.2f} {unit} off ({words or 'no one way'})"
            )
            if worst.score > tolerance + REVIEW_BAND:
                return "reject", f"{found}, past the tolerance of {tolerance:g}"
            return "review", f"{found}, within {REVIEW_BAND} of the tolerance of {tolerance:g}"
        if patch := evenness.patch:
            return "review", (
                f"an off-colour patch, about {patch.de00:.0f} dE00 off, covers {patch.share:.1%}"
            )
        if way := evenness.texture.unlike(self.standard.texture):
            return "review", f"the texture is unlike the standard's: {way}"
        for illuminant, elsewhere in zip(LAMPS, differences[1:, 1:].max(axis=1), strict=True):
            if (
                illuminant != self.job.viewing.illuminant
                and elsewhere > OTHER_ILLUMINANT_FACTOR * tolerance
            ):
                return (
                    "review",
                    f"metameric: {elsewhere:.2f} {unit} off under illuminant {illuminant}",
                )
        if (step := self._one_count_de00(min(full_scale, self.standard.full_scale))) > tolerance:
            return "review", _too_little_signal(step)
        return "pass", f"the worst zone is {worst.score:.2f} {unit} off, within {tolerance:g}"


def _too_little_signal(one_count_de00: float) -> str:
    return (
        f"too little signal for the tolerance: one count is {one_count_de00:.1f} dE00 on this "
        "shade; use more bits or more light"
    )


def _masked(share: float) -> str:
    return f"{share:.0%} of the sample is masked by glare or clipping"


def _lab(values: Array) -> Lab:
    lightness, red, yellow = values.tolist()
    return lightness, red, yellow
