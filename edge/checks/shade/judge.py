"""From a measurement to a finding on its shade."""

import math
from collections.abc import Mapping
from functools import cache, partial
from typing import Any

import numpy as np

from edge.calibration.model import Calibration
from edge.calibration.references import Drift
from edge.checks.shade.cloth import MAX_MASKED, Cloth, Glints, find_cloth
from edge.checks.shade.evenness import LEAST_PATCH_DE00, Evenness, EvennessGauge
from edge.checks.shade.grader import Comparison, Grader
from edge.checks.shade.meter import Meter
from edge.checks.shade.standard import Standard, belt_threshold
from edge.checks.specification import REVIEW_BAND, Specification
from edge.checks.verdict import OK, WHITE_GAINS, ZONES, ZONES_ALONG, Finding, Lab, Outcome, Zone
from edge.colour.difference import (
    FORMULA_NAMES,
    FORMULAS,
    Formula,
    ciede2000,
    cmc_axes,
    grade_of,
    in_words,
    lch_differences,
)
from edge.colour.spectra import Viewing
from edge.core.arrays import Array, Arrays
from edge.core.errors import NOT_A_NUMBER, UnmeasuredError
from edge.imaging.frames import LAMPS
from edge.imaging.grid import cells_of

OTHER_ILLUMINANT_FACTOR = 1.5
# A measurement without this is of format 1, and is judged by the rules that it was judged by then.
RIM = "rim_de00"
_RIM_ROOM = (1.5, 2.2)  # The least and the most, beyond the good samples' worst
_RIM_PER_GRAIN = (7.0, 3.2, 2.3)  # A clean rim's worst at each blur, where no sample showed it
_RIM_SCATTERS = 9.0  # Beyond the rim's own median: about six deviations

Ruling = tuple[Outcome, str, str]  # With its code and reason


class Judge:
    """The rules of shade for one standard, as one calibration sees it."""

    def __init__(
        self,
        viewing: Viewing,
        calibration: Calibration,
        standard: Standard,
        tables: Array,
        graders: Mapping[Formula, Grader] | None = None,
    ) -> None:
        self.calibration, self.standard = calibration, standard
        self._illuminant, self._graders = viewing.illuminant, graders or {}
        self.meter = Meter(calibration, viewing.illuminant, tables)
        self.standard_channels = channels = np.array(standard.channels)
        self.standard_labs = self.meter.labs(channels[None])
        self._one_count_de00 = cache(partial(self.meter.one_count_de00, channels))
        self._cmc_axes = cmc_axes(self.standard_labs[0, 0])
        self.gauge = EvennessGauge(self.meter.cell_to_xyz, channels[:3])
        self._belt_threshold = belt_threshold(calibration, channels)

    def __call__(self, grids: Arrays, specification: Specification) -> Finding:
        formula, tolerance = specification.shade_limits()
        drifts: dict[str, Drift] = {}
        try:
            cloth, evenness = self.survey(grids, drifts, tolerance)
        except UnmeasuredError as error:
            return Finding("uninspected", error.code, str(error), _lamp_figures(drifts))
        figures = {**_lamp_figures(drifts), "masked": cloth.masked}
        if cloth.means is None or evenness is None:
            return Finding(*_glare(cloth.masked), figures)

        means = np.vstack([cloth.means, cloth.means_along]) if RIM in grids else cloth.means
        difference, labs = FORMULAS[formula], self.meter.labs(means)
        differences = difference(self.standard_labs, labs)
        scores, decided_by = differences[0], str(formula)
        if grader := self._graders.get(formula):
            scores = grader.score(self.comparison(means), difference)
            # Far from what it was taught, the network leaves the formula's scores as they are.
            if abs(scores - differences[0]).max() > 1e-9:
                decided_by = grader.method
        if not math.isfinite(scores.sum() + differences.sum()):
            reason = "the model gave a result that is not a number (NaN)"
            return Finding("uninspected", NOT_A_NUMBER, reason)

        zones = tuple(map(Zone, ZONES + ZONES_ALONG, map(_lab, labs[0, 1:]), scores[1:].tolist()))
        worst = max(zones, key=lambda zone: zone.score)
        figures |= {
            "score": worst.score,
            "grade": int(grade_of(worst.score)),
            "tolerance": tolerance,
            "decided_by": decided_by,
            "illuminants": dict(zip(LAMPS, differences[1:, 0].tolist(), strict=True)),
            "zones": zones[: len(ZONES)],
            "along": tuple(zone.score for zone in zones[len(ZONES) :]),
            **self._whole(labs[0, 0], float(differences[0, 0]) if formula == "de00" else None),
        }
        if cloth.masked > MAX_MASKED:
            return Finding(*_glare(cloth.masked), figures)
        full_scale = min(int(grids["full_scale"]), self.standard.full_scale)
        ruling = self._rule(
            worst, differences, evenness, full_scale, tolerance, FORMULA_NAMES[formula]
        )
        if ruling[0] == "pass" and RIM in grids:
            ruling = self._unseen(cloth, grids[RIM], tolerance) or ruling
        return Finding(*ruling, figures)

    def _unseen(self, cloth: Cloth, rim: Array, tolerance: float) -> Ruling | None:
        """What the grid's means leave out: clipped cloth, and the rim."""
        if cloth.glints.exceed(self.standard.glints or Glints(), float(cloth.view.area_px[0, 0])):
            reason = f"{cloth.masked:.1%} of it is clipped or beside that, as the standard is not"
            return "review", "glare", reason
        worst, usual = rim.T
        taught = np.array(self.standard.rim_de00)
        if not taught.any():
            taught = np.array(_RIM_PER_GRAIN) * self.standard.texture.grain
        # Bounded, or a stain that runs all round would pass for the rim's own scatter.
        limits = np.clip(_RIM_SCATTERS * usual, *np.outer(_RIM_ROOM, taught))
        if (worst > np.maximum(limits, max(LEAST_PATCH_DE00, 2 * tolerance))).any():
            reason = f"an off-colour patch at its edge, about {worst.max():.0f} dE00 off"
            return "review", "patch", reason
        return None

    def survey(
        self, grids: Arrays, drifts: dict[str, Drift], tolerance: float
    ) -> tuple[Cloth, Evenness | None]:
        """The cloth, less glare and its halo. Evenness is None where glare hides a whole zone."""
        exposures = zip(grids["exif_exposure"].tolist(), self.standard.exif_exposure, strict=True)
        for own, taught in exposures:
            if own and taught and own != taught:
                raise UnmeasuredError(
                    "other_exposure",
                    f"the photograph's exposure ({own}) differs from the standard's ({taught}), so "
                    "they cannot be compared; take both with the same manual exposure",
                )
        cloth = find_cloth(self.calibration, grids, drifts, self._belt_threshold)
        if cloth.means is None:
            return cloth, None
        evenness = self.gauge(cloth, cells_of(*grids["frame_shape"].tolist()).size_px, tolerance)
        return cloth.without(evenness.halo), evenness

    def comparison(self, channels: Array) -> Comparison:
        labs = self.meter.labs(channels)[0]
        return Comparison(self.standard_labs[0, 0], labs, self.standard_channels, channels)

    def _whole(self, lab: Array, de00: float | None) -> dict[str, Any]:
        """The figures for the whole sample. `de00` is given where it is known already."""
        standard = self.standard_labs[0, 0]
        parts = lch_differences(standard, lab)
        return {
            "lab": _lab(lab),
            "standard_lab": _lab(standard),
            "de00": float(ciede2000(standard, lab)) if de00 is None else de00,
            "cmc": math.hypot(*(parts / self._cmc_axes)),
            "de76": math.hypot(*parts),
            "direction": in_words(standard, lab),
            **dict(zip(("dl", "dc", "dh"), parts.tolist(), strict=True)),
        }

    def _rule(
        self,
        worst: Zone,
        differences: Array,
        evenness: Evenness,
        full_scale: int,
        tolerance: float,
        unit: str,
    ) -> Ruling:
        """`differences` is (the product's viewing and each illuminant, the whole and each zone)."""
        if worst.score >= tolerance - REVIEW_BAND:
            words = in_words(self.standard_labs[0, 0], worst.lab) or "no one way"
            zone = "zone" if worst.name in ZONES else "quarter"
            found = f"the {worst.name} {zone} is {worst.score:.2f} {unit} off ({words})"
            if worst.score > tolerance + REVIEW_BAND:
                return "reject", "off_shade", f"{found}, past the tolerance of {tolerance:g}"
            near = f"within {REVIEW_BAND} of the tolerance of {tolerance:g}"
            return "review", "borderline", f"{found}, {near}"
        if patch := evenness.patch:
            found = f"about {patch.de00:.0f} dE00 off, covers {patch.share:.1%}"
            return "review", "patch", f"an off-colour patch, {found}"
        if way := evenness.texture.unlike(self.standard.texture):
            return "review", "texture", f"the texture is unlike the standard's: {way}"
        for illuminant, elsewhere in zip(LAMPS, differences[1:, 1:].max(axis=1), strict=True):
            if illuminant != self._illuminant and elsewhere > OTHER_ILLUMINANT_FACTOR * tolerance:
                reason = f"metameric: {elsewhere:.2f} {unit} off under illuminant {illuminant}"
                return "review", "metameric", reason
        if (step := self._one_count_de00(full_scale)) > tolerance:
            reason = (
                f"too little signal for the tolerance: one count is {step:.1f} dE00 on this "
                "shade; use more bits or more light"
            )
            return "review", "low_signal", reason
        return "pass", OK, f"the worst zone is {worst.score:.2f} {unit} off, within {tolerance:g}"


def _lamp_figures(drifts: dict[str, Drift]) -> dict[str, Any]:
    shares = {lamp: drift.share for lamp, drift in drifts.items()}
    gains = tuple(gain for drift in drifts.values() for gain in drift.gain.tolist())
    return {"drift": shares, WHITE_GAINS: gains} if gains else {"drift": shares}


def _glare(share: float) -> Ruling:
    return "review", "glare", f"{share:.0%} of the sample is masked by glare or clipping"


def _lab(values: Array) -> Lab:
    lightness, red, yellow = values.tolist()
    return lightness, red, yellow
