"""From a measurement to a finding on its shade."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np

from edge.calibration.model import Calibration
from edge.calibration.references import Drift
from edge.checks.part import Part
from edge.checks.shade.cloth import MAX_MASKED, Cloth, Glints, find_cloth
from edge.checks.shade.dither import dither_counts, undithered
from edge.checks.shade.evenness import LEAST_PATCH_DE00, Evenness, EvennessGauge
from edge.checks.shade.grader import Comparison, Grader
from edge.checks.shade.limits import Grading, Margin, Ruling, other_margins, tolerance_margin
from edge.checks.shade.meter import Meter
from edge.checks.shade.pattern import colour_means, region_means, regions_of, subcells_of
from edge.checks.shade.reference import Reference
from edge.checks.shade.standard import Standard, belt_threshold
from edge.checks.specification import Specification
from edge.checks.verdict import OK, WHITE_GAINS, ZONES, ZONES_ALONG, Finding, Lab, Zone
from edge.colour.difference import (
    Formula,
    ciede2000,
    cmc_axes,
    cmc_ratio,
    difference_of,
    grade_of,
    in_words,
    lch_differences,
    unit_of,
)
from edge.colour.spectra import Viewing, usual_name
from edge.core.arrays import Array, Arrays
from edge.core.errors import NOT_A_NUMBER, STATION_FAULT, UnmeasuredError
from edge.imaging.frames import LAMPS
from edge.imaging.grid import cells_of

OTHER_ILLUMINANT_FACTOR = 1.5
MOST_CARRIED_SHARE = 0.15  # Of the tolerance
DITHER, FROM_SWATCH = "dither_counts", "from_swatch_de00"
# A measurement without this is of format 1, and is judged by the rules that it was judged by then.
RIM = "rim_de00"
COLOURS, COLOUR_COUNTS = "colour_means", "colour_counts"
_LEAST_OF_COLOUR = 0.15  # Beside the share that the standard had
_ROUNDING = 6**-0.5  # The deviation, in steps, between two values that are each rounded
_RIM_ROOM = (1.5, 2.2)  # The least and the most, beyond the good samples' worst
_RIM_PER_GRAIN = (7.0, 3.2, 2.3)  # A clean rim's worst at each blur, where no sample showed it
_RIM_SCATTERS = 9.0  # Beyond the rim's own median: about six deviations


class Judge:
    """The rules of shade for one standard, as one calibration sees it."""

    def __init__(
        self,
        viewing: Viewing,
        calibration: Calibration,
        standard: Standard,
        graders: Mapping[Formula, Grader] | None = None,
    ) -> None:
        self.calibration, self.standard = calibration, standard
        self._illuminant, self._graders = usual_name(viewing.illuminant), graders or {}
        self.meter = Meter(calibration, viewing)
        self.standard_channels = channels = np.array(standard.channels)
        self._mean, *self._colours = standard.references(calibration, viewing)
        self._one_count_de00 = cache(partial(self.meter.one_count_de00, channels))
        self.gauge = EvennessGauge(
            self.meter.cell_to_xyz, channels[:3], bool(calibration.pixel_format.bayer)
        )
        # A pattern's dark threads may be far nearer the belt's colour than its mean is.
        self._belt_threshold = 0.0 if standard.pattern else belt_threshold(calibration, channels)

    def measure(self, part: Part) -> Arrays:
        pattern = self.standard.pattern
        rim = part.traced[1] if pattern is None and part.traced else None
        measurement = {**part.grids, RIM: self.gauge.rim_de00(rim)}
        measurement[DITHER] = np.array(dither_counts(part))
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

    def objection(self, specification: Specification) -> str | None:
        """Why this standard will not do for these limits."""
        carried, tolerance = self.standard.carried_de00, specification.shade_limits()[1]
        if carried <= MOST_CARRIED_SHARE * tolerance:
            return None
        return (
            f"the standard, carried from another calibration, may be {carried:.2f} dE00 out, too "
            f"much for a tolerance of {tolerance:g}; measure it again with shadeline remeasure"
        )

    def __call__(self, grids: Arrays, specification: Specification) -> Finding:
        formula, tolerance = specification.shade_limits()
        if objection := self.objection(specification):
            return Finding("uninspected", STATION_FAULT, objection)
        drifts: dict[str, Drift] = {}
        try:
            cloth, evenness = self.survey(grids, drifts, tolerance)
        except UnmeasuredError as error:
            return Finding("uninspected", error.code, str(error), _lamp_figures(drifts))
        figures = {**_lamp_figures(drifts), "masked": cloth.masked}
        if cloth.means is None:
            return Finding(*_glare(cloth.masked), figures)

        step = self._step_de00(grids)
        gradings = self._gradings(cloth, grids, specification, step)
        scores = np.array([each.scores for each in gradings])
        differences = np.max([each.differences for each in gradings], axis=0)
        if not math.isfinite(scores.sum() + differences.sum()):
            reason = "the model gave a result that is not a number (NaN)"
            return Finding("uninspected", NOT_A_NUMBER, reason)
        if self.standard.pattern is None:  # The whole cannot be worse than all its zones.
            scores[:, 0] = 0
        which, place = np.unravel_index(scores.argmax(), scores.shape)
        main, worst, score = gradings[0], gradings[which], float(scores[which, place])
        margin = tolerance_margin(worst, specification, int(place))
        by_zone, colours = scores.max(axis=0)[1:].tolist(), scores[:-1].max(axis=1).tolist()
        figures |= {
            "score": score,
            "grade": int(grade_of(score)),
            "tolerance": tolerance,
            "band": margin.band,
            "decided_by": worst.decided_by,
            "illuminants": dict(
                zip(main.illuminants[1:], differences[1:, 0].tolist(), strict=True)
            ),
            "zones": tuple(map(Zone, ZONES, map(_lab, main.labs[0, 1:]), by_zone)),
            "along": tuple(by_zone[len(ZONES) :][: len(ZONES_ALONG)]),
            **({"colours": tuple(colours)} if colours else {}),
            **self._whole(main, specification),
        }
        if cloth.masked > MAX_MASKED:
            return Finding(*_glare(cloth.masked), figures)
        others = [each for own in gradings for each in other_margins(own, specification)]
        near = _gravest([margin, *others])
        low_signal, unit = _low_signal(step, margin.band, tolerance), unit_of(formula)
        if low_signal and DITHER in grids and near and near[0] == "review":
            near = None  # The want of signal is the cause.
        metameric = not specification.illuminants and self._metameric(differences, tolerance, unit)
        ruling = (
            near
            or (self._uneven(evenness) if evenness else self._lacking(grids))
            or metameric
            or low_signal
            or (self._unseen(cloth, grids[RIM], evenness, tolerance) if RIM in grids else None)
            or ("pass", OK, f"the worst zone is {score:.2f} {unit} off, within {tolerance:g}")
        )
        return Finding(*ruling, figures)

    def _step_de00(self, grids: Arrays) -> float:
        """What is left of one count of the camera, in a mean."""
        full_scale = min(int(grids["full_scale"]), self.standard.full_scale)
        taught = math.inf if self.standard.dither_counts is None else self.standard.dither_counts
        return self._one_count_de00(full_scale) * undithered(
            min(float(grids.get(DITHER, 0)), taught)
        )

    def means(self, cloth: Cloth, quarters: bool = True) -> Array:
        """(places, channels)."""
        assert cloth.means is not None
        if pattern := self.standard.pattern:
            return region_means(cloth, pattern.tapered, regions_of(cloth))
        if not quarters:
            return cloth.means
        halves = [cloth.means_of_halves] if cloth.continuous else []
        return np.vstack([cloth.means, cloth.means_along, *halves])

    def _gradings(
        self, cloth: Cloth, grids: Arrays, specification: Specification, step_de00: float
    ) -> list[Grading]:
        """Each of a pattern's colours, and last the mean."""
        pattern, gradings = self.standard.pattern, []
        for number, colour in enumerate(pattern.colours if pattern else ()):
            if colour.share:
                # Where a zone holds too little of a colour, the whole stands for it.
                means, counts = grids[COLOURS][:, number], grids[COLOUR_COUNTS][:-1, number]
                whole = means[0] if counts[0] else colour.channels
                means = np.where(counts[:, None] >= colour.least_subcells, means, whole)
                own = self._grade(self._colours[number], means, specification, step_de00)
                name = "the colour L* {:.0f} a* {:.0f} b* {:.0f} in "
                gradings.append(replace(own, name=name.format(*own.standard_labs[0, 0])))
        means = self.means(cloth, RIM in grids)
        mean = self._grade(self._mean, means, specification, step_de00)
        formula = specification.shade_limits()[0]
        if (grader := self._graders.get(formula)) and mean.illuminants[0] == self._illuminant:
            scores = grader.score(self.comparison(means, zones=True), difference_of(formula))
            # Far from what it was taught, the network leaves the formula's scores as they are.
            if abs(scores - mean.scores).max() > 1e-9:
                mean = replace(mean, scores=scores, decided_by=grader.method)
        if pattern:
            allowed = pattern.allowed(len(means))
            scores, differences = (
                np.maximum(e - allowed, 0) for e in (mean.scores, mean.differences)
            )
            mean = replace(mean, scores=scores, differences=differences, allowances=allowed)
        return [*gradings, mean]

    def _grade(
        self, reference: Reference, means: Array, specification: Specification, step_de00: float
    ) -> Grading:
        formula = specification.shade_limits()[0]
        own, *named = specification.illuminants or (self._illuminant,)
        illuminants = own, *LAMPS, *(each for each in named if each not in LAMPS)
        standard_labs, labs = (
            reference.standard_labs(illuminants),
            reference.zone_labs(means, illuminants),
        )
        differences, doubts = difference_of(formula)(standard_labs, labs), None
        if self.standard.dither_counts is not None:
            added = math.hypot(_ROUNDING * step_de00, self.standard.carried_de00 / 2)
            known = map(reference.uncertainty, illuminants)
            doubts = np.array([(math.hypot(each.fixed, added), each.share) for each in known])
        return Grading(
            illuminants, standard_labs, labs, differences, differences[0], np.zeros(len(means)),
            formula, doubts, reference.swatch_de00,
        )  # fmt: skip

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

    def _metameric(self, differences: Array, tolerance: float, unit: str) -> Ruling | None:
        """For a specification that names no illuminants."""
        for illuminant, elsewhere in zip(LAMPS, differences[1:].max(axis=1), strict=True):
            if illuminant != self._illuminant and elsewhere > OTHER_ILLUMINANT_FACTOR * tolerance:
                reason = f"metameric: {elsewhere:.2f} {unit} off under illuminant {illuminant}"
                return "review", "metameric", reason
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

    def comparison(self, channels: Array, zones: bool = False) -> Comparison:
        own = (self._illuminant,)
        standard, labs = (
            self._mean.standard_labs(own)[0, 0],
            (self._mean.zone_labs if zones else self._mean.labs)(channels, own)[0],
        )
        return Comparison(standard, labs, self.standard_channels, channels)

    def _whole(self, main: Grading, specification: Specification) -> dict[str, Any]:
        """The figures for the whole sample."""
        standard, lab = main.standard_labs[0, 0], main.labs[0, 0]
        formula, parts = specification.shade_limits()[0], lch_differences(standard, lab)
        has_de00 = formula == "de00" and not main.allowances[0]
        figures = {
            "lab": _lab(lab),
            "standard_lab": _lab(standard),
            "de00": float(main.differences[0, 0] if has_de00 else ciede2000(standard, lab)),
            "cmc": math.hypot(*(parts / _cmc_axes(_lab(standard), formula))),
            "de76": math.hypot(*parts),
            "direction": in_words(standard, lab),
            **dict(zip(("dl", "dc", "dh"), parts.tolist(), strict=True)),
        }
        if self.standard.hitch or self.standard.first_piece or specification.illuminants:
            graded = [*map(main.illuminants.index, specification.illuminants or ())] or [0]
            swatch = main.standard_labs  # Of a pattern's main colour
            if not main.name:
                swatch = self._mean.labs(self.standard.swatch_channels[None], main.illuminants)
            figures[FROM_SWATCH] = float(ciede2000(swatch, main.labs[:, :1])[graded].max())
        return figures


@lru_cache(maxsize=16)
def _cmc_axes(standard: Lab, formula: Formula) -> Array:
    return cmc_axes(standard, *cmc_ratio(formula))


def _gravest(margins: list[Margin]) -> Ruling | None:
    """The first that rejects, or else the first that is too close to call."""
    rulings = [ruling for margin in margins if (ruling := margin.ruling())]
    return min(rulings, key=lambda ruling: ruling[0] != "reject", default=None)


def _low_signal(step_de00: float, band: float, tolerance: float) -> Ruling | None:
    if step_de00 > tolerance:
        cause = f"one count is {step_de00:.1f} dE00 on this shade, and no noise dithers it"
    elif band >= tolerance:
        cause = f"this station measures this shade to {band:.2f}"
    else:
        return None
    reason = f"too little signal for the tolerance: {cause}; use more bits or more light"
    return "review", "low_signal", reason


def _lamp_figures(drifts: dict[str, Drift]) -> dict[str, Any]:
    shares = {lamp: drift.share for lamp, drift in drifts.items()}
    gains = tuple(gain for drift in drifts.values() for gain in drift.gain.tolist())
    return {"drift": shares, WHITE_GAINS: gains} if gains else {"drift": shares}


def _glare(share: float) -> Ruling:
    return "review", "glare", f"{share:.0%} of the sample is masked by glare or clipping"


def _lab(values: Array) -> Lab:
    lightness, red, yellow = values.tolist()
    return lightness, red, yellow
