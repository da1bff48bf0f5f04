"""Whether the light still lets the running shade be graded."""

import math
import time
from collections.abc import Sequence

from edge.calibration.model import Calibration
from edge.checks.check import Sensitivity
from edge.station.watch.frame import BeltFrame
from edge.station.watch.optics import Baseline, OpticalError, References
from edge.station.watch.verification import REMEDY, Verification

NO_ERROR = OpticalError(0.0, 0.0, "")
_WARN_AT = 0.7  # Of the limit
_RESUME_AT = 0.8
_NEW_MM = 20.0


class LightWatch:
    """The references and the last verification, judged for one product at a time."""

    def __init__(self, verify_every_h: float) -> None:
        self._verify_every_s = 3600 * verify_every_h
        self.references: References | None = None
        self._calibration_id: str | None = None
        self._sensitivity: Sensitivity | None = None
        self._verification: Verification | None = None
        self.error = NO_ERROR
        self._past_limit = self._near_limit = False
        self._seen_at_mm = math.inf

    def follow(self, calibration: Calibration | None, sensitivity: Sensitivity | None) -> None:
        """`calibration` is None where the belt is not watched."""
        if calibration is None:
            self._calibration_id = self.references = None
        elif calibration.id != self._calibration_id:
            self._calibration_id, self.references = (
                calibration.id,
                References(calibration, Baseline()),
            )
        self._sensitivity, self._seen_at_mm = sensitivity, math.inf
        self.verified(self._verification)

    def verified(self, verification: Verification | None) -> None:
        self._verification = verification
        if self.references and (last := self._last()):
            self.references.baseline = last.baseline
        self._assess()

    def see(self, frame: BeltFrame, position_mm: float) -> None:
        """One spot of a standing belt counts once, unless a person may be cleaning something."""
        if self.references and (self._near_limit or abs(position_mm - self._seen_at_mm) > _NEW_MM):
            self._seen_at_mm = position_mm
            self.references.see(frame)
            self._assess()

    def see_white(self, gains: Sequence[float]) -> None:
        if self.references:
            self.references.see_white(gains)
            self._assess()

    def _assess(self) -> None:
        self.error = self.references.error(self._sensitivity) if self.references else NO_ERROR
        share = self.error.share
        self._past_limit = share > (_RESUME_AT if self._past_limit else 1)
        self._near_limit = share > _WARN_AT * (_RESUME_AT if self._near_limit else 1)

    @property
    def fault(self) -> str | None:
        last = self._last()
        if last and not last.passed and self._sensitivity:
            return f"the standard of {last.product} read {last.error_de00:.2f} dE00 off; {REMEDY}"
        return self.error.cause if self._past_limit else None

    @property
    def warnings(self) -> dict[str, str]:
        found, last = {}, self._last()
        if self._near_limit:
            found["light"] = f"grading will soon stop: {self.error.cause}"
        if last and self._sensitivity and time.time() > last.time_s + self._verify_every_s:
            found["verify"] = (
                "a verification is due; run shadeline verify with the product's standard"
            )
        return found

    def _last(self) -> Verification | None:
        last = self._verification
        return last if last and last.calibration_id == self._calibration_id else None
