"""From a measurement to a finding on its shade."""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np

from edge.calibration.model import Calibration
from edge.calibration.references import Drift
from edge.checks.part import Part
from edge.checks.shade.cloth import MAX_MASKED, Cloth, Glints, find_cloth
from edge.checks.shade.evenness import LEAST_PATCH_DE00, Evenness, EvennessGauge
from edge.checks.shade.grader import Comparison, Grader
from edge.checks.shade.meter import Meter
from edge.checks.shade.pattern import colour_means, region_means, regions_of, subcells_of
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
COLOURS, COLOUR_COUNTS = "colour_means", "colour_counts"
_LEAST_OF_COLOUR = 0.15  # Beside the share that the standard had
_PLACES = (
    "whole",
    *(f"{name} zone" for name in ZONES),
    *(f"{name} quarter" for name in ZONES_ALONG),
    *(f"{half} half of the {name} zone" for half in ("first", "second") for name in ZONES),
)
_RIM_ROOM = (1.5, 2.2)  # The least and the most, beyond the good samples' worst
_RIM_PER_GRAIN = (7.0, 3.2, 2.3)  # A clean rim's worst at each blur, where no sample showed it
_RIM_SCATTERS = 9.0  # Beyond the rim's own median: about six deviations

Ruling = tuple[Outcome, str, str]  # With its code and reason


@dataclass(frozen=True, eq=False)
class Grading:
    """The cloth's mean, or one of its colours, in the whole and then in each zone."""

    standard_lab: Array
    labs: Array  # (places, 3)
    differences: Array  # (the product's viewing and each illuminant, places)
    scores: Array
    decided_by: str
    name: str = ""  # Of a pattern's colour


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
        self._cmc_axes = cmc_axes(self.meter.labs(standard.main_channels[None])[0, 0])
        self.gauge = EvennessGauge(
            self.meter.cell_to_xyz, channels[:3], bool(calibration.pixel_format.bayer)
        )
        # A pattern's dark threads may be far nearer the belt's colour than its mean is.
        self._belt_threshold = 0.0 if standard.pattern else belt_threshold(calibration, channels)

    def measure(self, part: Part) -> Arrays:
        pattern = self.standard.pattern
        rim = part.traced[1] if pattern is None and part.traced else None
        measurement = {**part.grids, RIM: self.gauge.rim_de00(rim)}
        if pattern and pattern.colours:
            drifts: dict[str, Drift] = {}
            with suppress(UnmeasuredError):  # Judging will meet the same, and say so.
                cloth = find_cloth(self.calibration, part.measured | measurement, drifts)
                if cloth.means is not None:
                    subcells = subcells_of(part, cloth, drifts)
                    means, counts = colour_means(
                        subcells, pattern.channels, pattern.margin, regions_of(cloth)
                    )
                    shares = counts[0] / subcells.counted.sum()
                    measurement |= {COLOURS: means, COLOUR_COUNTS: np.vstack([counts, shares])}
        return measurement

    def __call__(self, grids: Arrays, specification: Specification) -> Finding:
        formula, tolerance = specification.shade_limits()
        drifts: dict[str, Drift] = {}
        try:
            cloth, evenness = self.survey(grids, drifts, tolerance)
        except UnmeasuredError as error:
            return Finding("uninspected", error.code, str(error), _lamp_figures(drifts))
        figures = {**_lamp_figures(drifts), "masked": cloth.masked}
        if cloth.means is None:
            return Finding(*_glare(cloth.masked), figures)

        colours = list(self._grade_colours(grids, formula))
        gradings = [*colours, self._grade_mean(cloth, formula, RIM in grids)]
        scores = np.array([each.scores for each in gradings])
        differences = np.max([each.differences for each in gradings], axis=0)
        if not math.isfinite(scores.sum() + differences.sum()):
            reason = "the model gave a result that is not a number (NaN)"
            return Finding("uninspected", NOT_A_NUMBER, reason)
        if self.standard.pattern is None:  # The whole cannot be worse than all its zones.
            scores[:, 0] = 0
        which, place = np.unravel_index(scores.argmax(), scores.shape)
        main, worst, score = gradings[0], gradings[which], float(scores[which, place])
        by_zone = scores.max(axis=0)[1:].tolist()
        figures |= {
            "score": score,
            "grade": int(grade_of(score)),
            "tolerance": tolerance,
            "decided_by": worst.decided_by,
            "illuminants": dict(zip(LAMPS, differences[1:, 0].tolist(), strict=True)),
            "zones": tuple(map(Zone, ZONES, map(_lab, main.labs[1:]), by_zone)),
            "along": tuple(by_zone[len(ZONES) :][: len(ZONES_ALONG)]),
            **({"colours": tuple(float(each.scores.max()) for each in colours)} if colours else {}),
            **self._whole(main, formula == "de00" and self.standard.pattern is None),
        }
        if cloth.masked > MAX_MASKED:
            return Finding(*_glare(cloth.masked), figures)
        unit = FORMULA_NAMES[formula]
        ruling = (
            _off_shade(worst, int(place), tolerance, unit)
            or (self._uneven(evenness) if evenness else self._lacking(grids))
            or self._doubt(differences, int(grids["full_scale"]), tolerance, unit)
            or (self._unseen(cloth, grids[RIM], evenness, tolerance) if RIM in grids else None)
            or ("pass", OK, f"the worst zone is {score:.2f} {unit} off, within {tolerance:g}")
        )
        return Finding(*ruling, figures)

    def means(self, cloth: Cloth, quarters: bool = True) -> Array:
        """(places, channels)."""
        assert cloth.means is not None
        if pattern := self.standard.pattern:
            return region_means(cloth, pattern.tapered, regions_of(cloth))
        if not quarters:
            return cloth.means
        halves = [cloth.means_of_halves] if cloth.continuous else []
        return np.vstack([cloth.means, cloth.means_along, *halves])

    def _grade_mean(self, cloth: Cloth, formula: Formula, quarters: bool) -> Grading:
        means, difference = self.means(cloth, quarters), FORMULAS[formula]
        labs = self.meter.labs(means)
        differences = difference(self.standard_labs, labs)
        scores, decided_by = differences[0], str(formula)
        if grader := self._graders.get(formula):
            scores = grader.score(self.comparison(means), difference)
            # Far from what it was taught, the network leaves the formula's scores as they are.
            if abs(scores - differences[0]).max() > 1e-9:
                decided_by = grader.method
        if pattern := self.standard.pattern:
            allowed = pattern.allowed(len(means))
            scores, differences = (np.maximum(each - allowed, 0) for each in (scores, differences))
        return Grading(self.standard_labs[0, 0], labs[0], differences, scores, decided_by)

    def _grade_colours(self, grids: Arrays, formula: Formula) -> Iterator[Grading]:
        """Where a zone holds too little of a colour, the whole stands for it."""
        pattern = self.standard.pattern
        for number, colour in enumerate(pattern.colours if pattern else ()):
            if not colour.share:
                continue
            means, counts = grids[COLOURS][:, number], grids[COLOUR_COUNTS][:-1, number]
            whole = means[0] if counts[0] else colour.channels
            means = np.where(counts[:, None] >= colour.least_subcells, means, whole)
            standard, labs = self.meter.labs(np.array([colour.channels])), self.meter.labs(means)
            differences = FORMULAS[formula](standard, labs)
            name = "the colour L* {:.0f} a* {:.0f} b* {:.0f} in ".format(*standard[0, 0])
            yield Grading(standard[0, 0], labs[0], differences, differences[0], formula, name)

    def _lacking(self, grids: Arrays) -> Ruling | None:
        taught = (
            [each.share for each in self.standard.pattern.colours] if self.standard.pattern else []
        )
        if taught and (grids[COLOUR_COUNTS][-1] < _LEAST_OF_COLOUR * np.array(taught)).any():
            return "review", "texture", "it lacks one of the pattern's colours"
        return None

    def _uneven(self, evenness: Evenness) -> Ruling | None:
        if patch := evenness.patch:
            found = f"about {patch.de00:.0f} dE00 off, covers {patch.share:.1%}"
            return "review", "patch", f"an off-colour patch, {found}"
        if way := evenness.texture.unlike(self.standard.texture):
            return "review", "texture", f"the texture is unlike the standard's: {way}"
        return None

    def _doubt(
        self, differences: Array, full_scale: int, tolerance: float, unit: str
    ) -> Ruling | None:
        for illuminant, elsewhere in zip(LAMPS, differences[1:].max(axis=1), strict=True):
            if illuminant != self._illuminant and elsewhere > OTHER_ILLUMINANT_FACTOR * tolerance:
                reason = f"metameric: {elsewhere:.2f} {unit} off under illuminant {illuminant}"
                return "review", "metameric", reason
        if (step := self._one_count_de00(min(full_scale, self.standard.full_scale))) > tolerance:
            reason = (
                f"too little signal for the tolerance: one count is {step:.1f} dE00 on this "
                "shade; use more bits or more light"
            )
            return "review", "low_signal", reason
        return None

    def _unseen(
        self, cloth: Cloth, rim: Array, evenness: Evenness | None, tolerance: float
    ) -> Ruling | None:
        """What the grid's means leave out: clipped cloth, and the rim."""
        if cloth.glints.exceed(self.standard.glints or Glints(), float(cloth.view.area_px[0, 0])):
            reason = f"{cloth.masked:.1%} of it is clipped or beside that, as the standard is not"
            return "review", "glare", reason
        worst, usual = rim.T
        taught = np.array(self.standard.rim_de00)
        if not taught.any():
            taught = np.array(_RIM_PER_GRAIN) * self.standard.texture.grain
        if evenness and evenness.texture.brightness is not None:  # Moiré roughens the rim too.
            taught *= np.clip(evenness.texture.grain / (self.standard.texture.grain + 0.1), 1, 4)
        # Bounded, or a stain that runs all round would pass for the rim's own scatter.
        limits = np.clip(_RIM_SCATTERS * usual, *np.outer(_RIM_ROOM, taught))
        if (worst > np.maximum(limits, max(LEAST_PATCH_DE00, 2 * tolerance))).any():
            reason = f"an off-colour patch at its edge, about {worst.max():.0f} dE00 off"
            return "review", "patch", reason
        return None

    def survey(
        self, grids: Arrays, drifts: dict[str, Drift], tolerance: float
    ) -> tuple[Cloth, Evenness | None]:
        """The cloth, less glare and its halo. Evenness is None for a pattern, and under glare."""
        exposures = zip(grids["exif_exposure"].tolist(), self.standard.exif_exposure, strict=True)
        for own, taught in exposures:
            if own and taught and own != taught:
                raise UnmeasuredError(
                    "other_exposure",
                    f"the photograph's exposure ({own}) differs from the standard's ({taught}), so "
                    "they cannot be compared; take both with the same manual exposure",
                )
        cloth = find_cloth(self.calibration, grids, drifts, self._belt_threshold)
        if cloth.means is None or self.standard.pattern:
            return cloth, None
        evenness = self.gauge(cloth, cells_of(*grids["frame_shape"].tolist()).size_px, tolerance)
        return cloth.without(evenness.halo), evenness

    def comparison(self, channels: Array) -> Comparison:
        labs = self.meter.labs(channels)[0]
        return Comparison(self.standard_labs[0, 0], labs, self.standard_channels, channels)

    def _whole(self, main: Grading, has_de00: bool) -> dict[str, Any]:
        """The figures for the whole sample."""
        standard, lab = main.standard_lab, main.labs[0]
        parts = lch_differences(standard, lab)
        return {
            "lab": _lab(lab),
            "standard_lab": _lab(standard),
            "de00": float(main.differences[0, 0] if has_de00 else ciede2000(standard, lab)),
            "cmc": math.hypot(*(parts / self._cmc_axes)),
            "de76": math.hypot(*parts),
            "direction": in_words(standard, lab),
            **dict(zip(("dl", "dc", "dh"), parts.tolist(), strict=True)),
        }


def _off_shade(worst: Grading, place: int, tolerance: float, unit: str) -> Ruling | None:
    score = worst.scores[place]
    if score < tolerance - REVIEW_BAND:
        return None
    words = in_words(worst.standard_lab, worst.labs[place]) or "no one way"
    found = f"{worst.name}the {_PLACES[place]} is {score:.2f} {unit} off ({words})"
    if score > tolerance + REVIEW_BAND:
        return "reject", "off_shade", f"{found}, past the tolerance of {tolerance:g}"
    return (
        "review",
        "borderline",
        f"{found}, within {REVIEW_BAND} of the tolerance of {tolerance:g}",
    )


def _lamp_figures(drifts: dict[str, Drift]) -> dict[str, Any]:
    shares = {lamp: drift.share for lamp, drift in drifts.items()}
    gains = tuple(gain for drift in drifts.values() for gain in drift.gain.tolist())
    return {"drift": shares, WHITE_GAINS: gains} if gains else {"drift": shares}


def _glare(share: float) -> Ruling:
    return "review", "glare", f"{share:.0%} of the sample is masked by glare or clipping"


def _lab(values: Array) -> Lab:
    lightness, red, yellow = values.tolist()
    return lightness, red, yellow
