"""What every check offers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from edge.calibration.model import Calibration
from edge.checks.part import Part, PartReader
from edge.checks.specification import Specification
from edge.checks.verdict import Finding, Verdict
from edge.core import store
from edge.core.arrays import Array, Arrays
from edge.core.settings import RunnerName


class TaughtManifest(store.Manifest):
    """What every model that inspects says of its teaching. Earlier ones say neither."""

    seed: int | None = None
    bits: int | None = Field(default=None, ge=8, le=16)  # Of 16-bit files that do not state theirs


@dataclass(frozen=True)
class Placement:
    """Where a model runs. The default is a workstation that inspects image files."""

    calibration: Calibration | None = None  # The station's; None: the model's own
    runner: RunnerName = "auto"
    cache: Path | None = None  # For compiled engines; None: the user's cache folder
    standard: Path | None = None  # A fabric standard measured again on this station
    bits: int | None = None  # Of 16-bit frames that do not state their own; None: as taught


@dataclass(frozen=True)
class Sensitivity:
    """How far, in dE00, the running shade moves for each unit of a change in the light."""

    gain: float  # A share of all light
    offset: float  # A reflectance that is added
    shift: float  # A nanometre along the spectrum
    limit: float  # The error at which grading must stop


class Check(ABC):
    """One question about a part. It has two steps, so that a record can keep the middle."""

    name: ClassVar[str]
    measures_colour: ClassVar[bool] = False  # It needs every lamp, and the calibrated camera.
    takes_grey: ClassVar[bool] = False
    runner: str | None = None  # What runs its network, in words

    @classmethod
    def applies_to(cls, model: Any) -> bool:
        return True

    def __init__(self, model: Any, placement: Placement) -> None:
        self.model = model

    @abstractmethod
    def measure(self, part: Part) -> Arrays:
        """A few small arrays. All of a product's checks share one set of names."""

    @abstractmethod
    def judge(self, measurement: Arrays, specification: Specification) -> Finding:
        """From the measurement alone, so that `replay` can repeat it."""

    def objection(self, specification: Specification) -> str | None:
        """Why it cannot judge to these limits here."""
        return None

    def sensitivity(self, specification: Specification) -> Sensitivity | None:
        return None

    def picture(self, measurement: Arrays) -> Array | None:
        """A small uint8 sRGB picture of what was judged. Called from any thread."""
        return None

    def marked(self, measurement: Arrays, verdict: Verdict) -> Array | None:
        """The same, with what it found drawn on it; None if it found nothing."""
        return None

    def self_test(self, reader: PartReader, specification: Specification) -> None:  # noqa: B027
        """Run the model's stored sample; raise InputError unless it gives the stored result."""

    def close(self) -> None: ...  # noqa: B027
