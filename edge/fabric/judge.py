"""From a measurement to a verdict on its shade."""

from dataclasses import replace
from functools import cache, partial

import numpy as np

from edge.arrays import Array, Arrays
from edge.calibration.model import Calibration
from edge.calibration.view import StationFaultError
from edge.colour.difference import FORMULA_NAMES, FORMULAS, grade_of, in_words, lch_differences
from edge.errors import UnmeasuredError
from edge.fabric.cloth import ZONES, Cloth, find_cloth
from edge.fabric.evenness import Evenness, EvennessGauge
from edge.fabric.grader import Comparison, Grader
from edge.fabric.job import MAX_MASKED, OTHER_ILLUMINANT_FACTOR, REVIEW_BAND, FabricJob
from edge.fabric.meter import Meter
from edge.fabric.standard import Standard, belt_threshold
from edge.imaging.frames import LAMPS
from edge.imaging.grid import Cells
from edge.verdict import Lab, Outcome, Verdict, Zone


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

        labs = self.meter.labs(cloth.means)
        differences = FORMULAS[self.job.formula](self.standard_labs, labs)
        scores = differences[0]
        if self.grader is not None:
            scores = self.grader.score(self.comparison(cloth.means), FORMULAS[self.job.formula])
        if not np.isfinite(scores.sum() + differences.sum()):
            return Verdict("uninspected", "the model gave a result that is not a number (NaN)")
        measured = replace(
            self._measured(labs[0], differences, scores), drift=drifts, masked=cloth.masked
        )
        outcome, reason = self._decide(measured, differences, evenness, int(grids["full_scale"]))
        return replace(measured, outcome=outcome, reason=reason)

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
        evenness = self._gauge(cloth, Cells(*grids["frame_shape"].tolist()).size_px)
        return cloth.without(evenness.halo), evenness

    def comparison(self, channels: Array) -> Comparison:
        labs = self.meter.labs(channels)[0]
        return Comparison(self.standard_labs[0, 0], labs, self.standard_channels, channels)

    def _measured(self, labs: Array, differences: Array, scores: Array) -> Verdict:
        """Its outcome is still to be decided. Rows are the whole sample, then each zone."""
        standard, whole = self.standard_labs[0, 0], labs[0]
        by_formula = {
            name: float(differences[0, 0] if name == self.job.formula else formula(standard, whole))
            for name, formula in FORMULAS.items()
        }
        dl, dc, dh = lch_differences(standard, whole).tolist()
        score = float(scores[1:].max())
        return Verdict(
            "uninspected",
            "",
            lab=_lab(whole),
            standard_lab=_lab(standard),
            de00=by_formula["de00"],
            cmc=by_formula["cmc"],
            de76=by_formula["de76"],
            score=score,
            grade=int(grade_of(score)),
            tolerance=self.job.tolerance,
            decided_by=self.grader.method if self.grader else self.job.formula,
            dl=dl,
            dc=dc,
            dh=dh,
            direction=in_words(standard, whole),
            illuminants=dict(zip(LAMPS, differences[1:, 0].tolist(), strict=True)),
            zones=tuple(map(Zone, ZONES, map(_lab, labs[1:]), scores[1:].tolist())),
        )

    def _decide(
        self, measured: Verdict, differences: Array, evenness: Evenness, full_scale: int
    ) -> tuple[Outcome, str]:
        tolerance, unit = self.job.tolerance, FORMULA_NAMES[self.job.formula]
        worst = max(measured.zones, key=lambda zone: zone.score)
        if (measured.masked or 0) > MAX_MASKED:
            return "review", _masked(measured.masked or 0)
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
