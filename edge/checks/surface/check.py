"""The surface check."""

from typing import Any, Protocol

import cv2
import numpy as np

from edge.calibration.model import Calibration
from edge.checks.check import Check, Placement
from edge.checks.part import Part, PartReader, Sensed
from edge.checks.specification import Specification
from edge.checks.surface import pictures
from edge.checks.surface.flaws import as_flaws, describe
from edge.checks.surface.limits import Limits
from edge.checks.surface.model import Surface, SurfaceModel, sample_peaks
from edge.checks.surface.search import search
from edge.checks.surface.window import window_of
from edge.checks.verdict import OK, Finding, Flaw, Verdict
from edge.core.arrays import Array, Arrays
from edge.core.errors import STATION_FAULT, InputError, UnmeasuredError

_FLAWS, _FIGURES, _ABSENT, _SMALL = (
    f"surface_{name}" for name in ("flaws", "figures", "absent", "small")
)
_SAME_SCALE = 0.1


class Surfaced(Protocol):
    surface: Surface
    calibration: Calibration | None

    def surface_limits(self, measured: Arrays) -> Limits: ...


class SurfaceCheck(Check):
    """Whether any place on a part stands out more than on the good ones."""

    name = "surface"
    takes_grey = True
    model: Surfaced

    @classmethod
    def applies_to(cls, model: Any) -> bool:
        return model.surface is not None

    def __init__(self, model: Surfaced, placement: Placement) -> None:
        super().__init__(model, placement)
        self._alone = isinstance(model, SurfaceModel)
        # Its limits are in each part's own scatter and suit any camera, but a contrast does not.
        self._knows_contrast = _same_camera(model.calibration, placement.calibration)
        if self._alone and not self._knows_contrast:
            raise InputError(
                "it was taught through another camera than this calibration's; take good parts "
                "with shadeline capture, and train from those"
            )

    def measure(self, part: Part) -> Arrays:
        surface, small = (
            self.model.surface,
            {_SMALL: pictures.small_picture(part)} if self._alone else {},
        )
        if part.grey and surface.in_colour:
            raise InputError(
                "the image is grey, and the good parts were in colour; give one like them"
            )
        try:
            # With no other check to mind the lamps, this one must.
            if self._alone and part.calibration and part.location.fault:
                raise UnmeasuredError(STATION_FAULT, str(part.location.absent))
            window = window_of(part)
            limits = self.model.surface_limits(part.measured)
            found = search(window.planes, part.frames[0].kernels, limits, surface.marks)
        except UnmeasuredError as error:
            return {**small, _ABSENT: np.array([error.code, str(error)])}
        responses, regions, rest = found.responses, found.regions, found.rest
        mm_per_px = part.scene.mm_per_px or surface.mm_per_px
        flaws = describe(regions, window, part.scene, mm_per_px)
        scale_known = bool(part.calibration and part.calibration.frame_shape)
        change = limits.contrast_change(responses, scale_known) if self._knows_contrast else 0.0
        across_px = np.diff(window.own_px.reshape(2, 2), axis=0)[0, 1 - part.scene.along]
        shown = pictures.flaw_pictures(part, flaws["box"][0]) if len(flaws) else {}
        return {
            **small,
            **shown,
            _FLAWS: flaws,
            _FIGURES: np.array([rest, change, mm_per_px, across_px]),
        }

    def judge(self, measurement: Arrays, specification: Specification) -> Finding:
        if _ABSENT in measurement:
            return Finding("uninspected", *measurement[_ABSENT].tolist())
        rest, change, mm_per_px, across_px = measurement[_FIGURES].tolist()
        limit, least_mm = specification.flaw_limit or 1.0, specification.smallest_flaw_mm or 0.0
        counted = [
            flaw
            for flaw in as_flaws(measurement[_FLAWS], limit, mm_per_px)
            if flaw.size_mm is None or flaw.size_mm[0] >= least_mm
        ]
        flaws = [flaw for flaw in counted if flaw.score > 1]
        score = float(np.max([rest / limit, change**2, *(flaw.score for flaw in counted)]))
        figures: dict[str, Any] = {"surface": score, "flaws": flaws}
        sensed = Sensed.from_arrays(measurement)
        if np.isfinite(mm_per_px) and sensed and sensed.continuous:
            figures["searched_width_mm"] = across_px * mm_per_px
        boxes = tuple(flaw.box for flaw in flaws)
        if change < -1 or (change > 1 and change**2 >= score):
            found = (
                "it is blank or blurred, or not the good parts' texture"
                if change < 0
                else "it is marked all over, or not the good parts' texture"
            )
            return Finding("review", "texture", found, figures, boxes)
        if flaws:
            return Finding("review", "flaw", _in_words(flaws), figures, boxes)
        if score > 1:
            return Finding("review", "many_marks", "it has too many small marks to count", figures)
        return Finding("pass", OK, "no flaw was found", figures)

    def picture(self, measurement: Arrays) -> Array | None:
        small = measurement.get(_SMALL)
        return None if small is None else cv2.resize(small, None, fx=4, fy=4)

    def marked(self, measurement: Arrays, verdict: Verdict) -> Array | None:
        return pictures.marked(measurement, verdict.flaws) if verdict.flaws else None

    def self_test(self, reader: PartReader, specification: Specification) -> None:
        surface, kernels = self.model.surface, reader.imager.kernels
        found = sample_peaks(surface.sample, surface.sample_format, kernels)
        if found.shape != surface.sample_peaks.shape or not np.allclose(
            found, surface.sample_peaks, rtol=0.05, atol=0.05
        ):
            raise InputError(
                f"its stored surface gives another result on {kernels.name}; "
                "train the model again, or choose the cpu runner"
            )
        for part in reader.plain_parts():  # The first flaw must not wait for a compiler.
            sample_peaks(part.frames[0].pixels[:32, :32].copy(), part.pixel_format, kernels)
            pictures.flaw_pictures(part, np.array([0, 0, 8, 8]))


def _same_camera(taught: Calibration | None, station: Calibration | None) -> bool:
    if station is None or taught is None:
        return station is None
    scales = taught.scene.mm_per_px or 1.0, station.scene.mm_per_px or 1.0
    alike = abs(np.log(scales[0] / scales[1])) < _SAME_SCALE
    return alike and (taught.frame_shape, taught.pixel_format) == (
        station.frame_shape,
        station.pixel_format,
    )


def _in_words(flaws: list[Flaw]) -> str:
    worst = flaws[0]
    size = f"{worst.size_mm[0]:.1f} mm" if worst.size_mm else f"{worst.size_px[0]:.0f} pixels"
    more = f", and {len(flaws) - 1} more" if len(flaws) > 1 else ""
    article = "an" if worst.kind == "area" else "a"
    return f"{article} {worst.kind} of {size}, at {worst.score:.2f} times the limit{more}"
